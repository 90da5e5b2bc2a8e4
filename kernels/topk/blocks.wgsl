// Ranking an entry by counting those that beat it, a block of them at a time. Needs entry.wgsl.

// An entry as a block holds it. Its words have 31 bits, so that the sign of a difference compares them. That takes half
// the instructions of `beats`.
alias Listed = Entry;

# if IS_NARROW
fn listed(entry: Entry) -> Listed {
    return entry;
}

fn unlisted(entry: Listed) -> Entry {
    return entry;
}

fn one_if_above(other: Listed, own: Listed) -> u32 {
    return (own - other) >> 31u;
}
# else
// The key's lowest bit moves to the second word, above the index. That is complemented, so that the lower wins a tie.
fn listed(entry: Entry) -> Listed {
    return Listed(entry.x >> 1u, ((entry.x & 1u) << 30u) | (~entry.y & INDEX_MASK));
}

fn unlisted(entry: Listed) -> Entry {
    return Entry((entry.x << 1u) | (entry.y >> 30u), ~entry.y & INDEX_MASK);
}

fn one_if_above(other: Listed, own: Listed) -> u32 {
    let borrow = bitcast<i32>(own.y - other.y) >> 31u;
    return (own.x + u32(borrow) - other.x) >> 31u;
}
# endif

// Each index that is not a constant costs a bounds check, and a block is read with one.
const BLOCK = 8u;
struct Block {
    entries: array<Listed, BLOCK>,
    gap: vec4<u32>,  // puts the blocks that neighbouring threads read into different banks
}

// A block is counted whole, so its unused places must hold entries that beat nothing.
fn count_in(block: Block, own: Listed) -> u32 {
    var count = 0u;
    @unroll for (var other = 0u; other < BLOCK; other++) {
        count += one_if_above(block.entries[other], own);
    }
    return count;
}
