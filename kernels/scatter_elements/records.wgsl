// What partition.wgsl leaves for collect.wgsl.
//
// The updates of each strip are cut into sizes.chunks chunks. A chunk has room for CHUNK records, among which those for
// one segment lie together. A span says where: their start is in its low half, and their count above.
//
// Needs cells.wgsl, RECORD_WORDS, sizes.strips, sizes.segments, sizes.chunks and sizes.bundles (see lines.wgsl).

// An update with its place in a tile. The payload is its bits, or for NONE its number.
// One that `is_combined` stands for several, and its payload says which of the chunk's states in `combined` has them.
struct Record {
    place: u32,
    is_combined: bool,
    payload: u32,
}

const COMBINED_BIT = 0x8000u;

// A payload of 16 bits shares a word with the rest.
# if RECORD_WORDS == 1
alias PackedRecord = u32;

fn pack_record(record: Record) -> PackedRecord {
    return record.place | select(0u, COMBINED_BIT, record.is_combined) | (record.payload << 16u);
}

fn unpack_record(packed: PackedRecord) -> Record {
    return Record(packed % COMBINED_BIT, (packed & COMBINED_BIT) != 0u, packed >> 16u);
}
# else
alias PackedRecord = vec2<u32>;

fn pack_record(record: Record) -> PackedRecord {
    return vec2(record.place | select(0u, COMBINED_BIT, record.is_combined), record.payload);
}

fn unpack_record(packed: PackedRecord) -> Record {
    return Record(packed.x % COMBINED_BIT, (packed.x & COMBINED_BIT) != 0u, packed.y);
}
# endif

// Among the chunks of all strips.
fn chunk_number(cell: Coordinates, chunk: u32) -> u32 {
    return (cell.block * sizes.strips + cell.strip) * sizes.chunks + chunk;
}

fn span_index(cell: Coordinates, segment: u32, chunk: u32) -> u32 {
    let strip = cell.block * sizes.strips + cell.strip;
    return (strip * sizes.segments + segment) * (sizes.chunks + sizes.bundles) + chunk;
}
