// What sort.wgsl and filter.wgsl share: a chunk of one row, and the workgroup's entries from it. These have an offset
// for an index, which counts from the start of the chunk's first vector.
// Needs elements.wgsl, entry.wgsl without IS_NARROW, CHUNK_LENGTH, and CAPACITY: the most entries that are sorted.

const OFFSET_BITS = 20u;
const OFFSET_MASK = (1u << OFFSET_BITS) - 1u;
const TOP_KEY = select(0xffffffffu >> SPARE_BITS, NAN_KEY, IS_FLOAT && !SMALLEST);
const LAST_OFFSET = CHUNK_LENGTH - 1u;

// Counting reads this many entries at a time, also past the last.
const COUNTED_AT_ONCE = 8u;
const ROOM = max(CAPACITY + COUNTED_AT_ONCE, WORKGROUP_SIZE);
var<workgroup> entries: array<Entry, ROOM>;

fn index_at(slice: Slice, chunk: u32, offset: u32) -> u32 {
    return chunk * CHUNK_LENGTH + offset - slice.head;
}

fn entry_at(slice: Slice, chunk: u32, offset: u32) -> Entry {
    return Entry(key_of(element_in_row(slice, index_at(slice, chunk, offset))), offset);
}
