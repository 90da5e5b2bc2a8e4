// BINS ordered bins that seldom hold many entries, whatever the data. Splitters cut the entries into intervals,
// and each interval is cut evenly. Needs chunk.wgsl and splitters.wgsl.

// More would take longer to search than they save in counting.
const INTERVALS = max(GROUPS / 4u, 16u);
const SPLITTERS_PER_INTERVAL = GROUPS / INTERVALS;
const BINS_PER_INTERVAL = BINS / INTERVALS;

// With more draws, even the worst splitters lie among the best elements, which are seldom around zero.
const REACHES_ZERO = IS_FLOAT && DRAWS < 3u;
const ZERO = ZERO_KEY ^ (REVERSAL >> SPARE_BITS);

// Nearly all keys of an interval around zero belong to floats that are tiny beside its ends, and so are rare.
// They count as one. `keys` are distances from the interval's lower end, and it reaches `below` and `above` zero.
fn without_tiny_floats(keys: vec2<u32>, below: u32, above: u32) -> vec2<u32> {
    const FOUR_BINADES = 4u << FRACTION_BITS;
    let tiny = max(max(below, above), FOUR_BINADES) - FOUR_BINADES;
    let first = below - min(tiny, below);
    return keys - (clamp(keys, vec2(first), vec2(below + min(tiny, above))) - first);
}

fn bin_of(entry: Entry) -> u32 {
    var first = 0u;
    @unroll for (var step = GROUPS / 2u; step >= SPLITTERS_PER_INTERVAL; step /= 2u) {
        first = select(first, first + step, beats(splitters[first + step], entry));
    }
    let high = splitters[first];
    let low = splitters[first + SPLITTERS_PER_INTERVAL];
    let within = select(select(entry, high, entry.x > high.x), low, entry.x < low.x);
    // An interval of few keys is cut by offsets too.
    let scale = select(vec2(1u, 0u), vec2(CHUNK_LENGTH, 1u), high.x - low.x < 0xffffffffu / CHUNK_LENGTH - 1u);
    var keys = vec2(high.x, within.x) - low.x;
    if REACHES_ZERO && ZERO - low.x <= keys.x && scale.y == 0u {
        keys = without_tiny_floats(keys, ZERO - low.x, high.x - ZERO);
    }
    let width = keys.x * scale.x + (low.y - high.y) * scale.y;
    let height = keys.y * scale.x + (low.y - within.y) * scale.y;
    // A bin's width is a power of two. That leaves some bins unused, but dividing would take longer.
    let shift = firstLeadingBit((width / (BINS_PER_INTERVAL / 2u)) | 1u);
    return (first + SPLITTERS_PER_INTERVAL) * (BINS / GROUPS) - 1u - (height >> shift);
}

// An element's entry, with its bin in the bits above its offset.
fn binned_entry_at(slice: Slice, chunk: u32, offset: u32) -> Entry {
    // The padding before a row must lose its ties.
    if IS_RAGGED && chunk == 0u && offset < slice.head {
        return Entry(0u, (BINS << OFFSET_BITS) - 1u);
    }
    let entry = entry_at(slice, chunk, offset);
    return Entry(entry.x, (bin_of(entry) << OFFSET_BITS) | offset);
}

fn bin_in(entry: Entry) -> u32 {
    return entry.y >> OFFSET_BITS;
}
