// An entry is an element's key and its index. No two are equal, and the better has the greater key or the lower index.
// Needs KEY_BITS, and IS_NARROW: whether key and index fit in 31 bits together.
// Other code relies on the lower index winning too: see "Ties" in docs/routes/topk.md.

# if IS_NARROW
// The index is complemented, so that one comparison of words orders by both.
alias Entry = u32;
const INDEX_BITS = 31u - KEY_BITS;
const INDEX_MASK = (1u << INDEX_BITS) - 1u;
const NO_ENTRY = 0u;

fn entry_of(key: u32, index: u32) -> Entry {
    return (key << INDEX_BITS) + (INDEX_MASK - index);
}

fn key_in(entry: Entry) -> u32 {
    return entry >> INDEX_BITS;
}

fn index_in(entry: Entry) -> u32 {
    return ~entry & INDEX_MASK;
}

fn beats(a: Entry, b: Entry) -> bool {
    return a > b;
}

fn overtakes(later: Entry, earlier: Entry) -> bool {
    return later > earlier;
}
# else
alias Entry = vec2<u32>;
// 30 bits, so that blocks.wgsl can repack an entry as two words of 31.
const INDEX_MASK = 0x3fffffffu;
const NO_ENTRY = Entry(0u, INDEX_MASK);

fn entry_of(key: u32, index: u32) -> Entry {
    return Entry(key, index);
}

fn key_in(entry: Entry) -> u32 {
    return entry.x;
}

fn index_in(entry: Entry) -> u32 {
    return entry.y;
}

fn beats(a: Entry, b: Entry) -> bool {
    return (a.x > b.x) | ((a.x == b.x) & (a.y < b.y));
}

// `beats`, where `later` is known to have the higher index, and so loses a tie.
fn overtakes(later: Entry, earlier: Entry) -> bool {
    return later.x > earlier.x;
}
# endif

fn better(a: Entry, b: Entry) -> Entry {
    return select(b, a, beats(a, b));
}
