// A list of entries for each row of the workgroup, and ranking by counting those that beat an entry.
// Needs common/rows.wgsl, entry.wgsl, and LIST_BLOCKS: the length of a list, in blocks.

// An entry as a list holds it. Its words have 31 bits, so that the sign of a difference compares them. That takes half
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

const ROWS = DEPTH * COLUMNS;
var<workgroup> lists: array<array<Block, LIST_BLOCKS>, ROWS>;

fn set_listed(row: u32, place: u32, entry: Entry) {
    lists[row][place / BLOCK].entries[place % BLOCK] = listed(entry);
}

fn get_listed(row: u32, place: u32) -> Listed {
    return lists[row][place / BLOCK].entries[place % BLOCK];
}

// A block is counted whole, so its unused places must hold entries that beat nothing.
fn count_above(row: u32, block: u32, own: Listed) -> u32 {
    var count = 0u;
    @unroll for (var other = 0u; other < BLOCK; other++) {
        count += one_if_above(lists[row][block].entries[other], own);
    }
    return count;
}

// While loading, a row's threads lie COLUMNS apart. To count, they are consecutive, so that they read a list together.
fn row_loaded_by(thread: u32) -> u32 {
    return (thread / (THREADS_PER_ROW * COLUMNS) * COLUMNS + thread % COLUMNS) % ROWS;
}

fn turn_of(thread: u32) -> u32 {
    return thread / COLUMNS % THREADS_PER_ROW;
}

fn row_counted_by(thread: u32) -> u32 {
    return thread / THREADS_PER_ROW % ROWS;
}

fn slice_of_row(cell: Cell, row: u32) -> Slice {
    return slice_of(cell, row / COLUMNS * THREADS_PER_ROW * COLUMNS + row % COLUMNS);
}
