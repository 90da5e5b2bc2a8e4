// BINS ordered bins that seldom hold many entries, whatever the data. Splitters cut the entries into intervals,
// and each interval is cut evenly. Needs chunk.wgsl and splitters.wgsl.

// More would take longer to search than they save in counting.
const INTERVALS = max(GROUPS / 4u, 16u);
const SPLITTERS_PER_INTERVAL = GROUPS / INTERVALS;
const BINS_PER_INTERVAL = BINS / INTERVALS;

fn bin_of(entry: Entry) -> u32 {
    var first = 0u;
    @unroll for (var step = GROUPS / 2u; step >= SPLITTERS_PER_INTERVAL; step /= 2u) {
        first += select(0u, step, beats(splitters[first + step], entry));
    }
    let high = splitters[first];
    let low = splitters[first + SPLITTERS_PER_INTERVAL];
    let within = select(select(entry, high, entry.x > high.x), low, entry.x < low.x);
    // An interval of few keys is cut by offsets too.
    let scale = select(vec2(1u, 0u), vec2(CHUNK_LENGTH, 1u), high.x - low.x < 0xffffffffu / CHUNK_LENGTH - 1u);
    let width = (high.x - low.x) * scale.x + (low.y - high.y) * scale.y;
    let height = (within.x - low.x) * scale.x + (low.y - within.y) * scale.y;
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
