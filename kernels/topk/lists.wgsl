// A list of entries for each row of the workgroup.
// Needs common/rows.wgsl, entry.wgsl, and LIST_BLOCKS: the length of a list, in blocks.

# include "blocks.wgsl"

const ROWS = DEPTH * COLUMNS;
var<workgroup> lists: array<array<Block, LIST_BLOCKS>, ROWS>;

fn set_listed(row: u32, place: u32, entry: Entry) {
    lists[row][place / BLOCK].entries[place % BLOCK] = listed(entry);
}

fn get_listed(row: u32, place: u32) -> Listed {
    return lists[row][place / BLOCK].entries[place % BLOCK];
}

fn count_above(row: u32, block: u32, own: Listed) -> u32 {
    return count_in(lists[row][block], own);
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
