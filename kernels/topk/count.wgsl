// Few or short rows. An element's rank is the number of elements that beat it, and THREADS_PER_RANK threads count them.
// That needs no word from other workgroups, so several may load one row and each rank a share of it.
// A workgroup's share is TURNS times as many elements as it can rank at once.

# from "common/reduce.wgsl" import reduction with context
# include "common/workgroup.wgsl"
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "entry.wgsl"
# include "elements.wgsl"
# include "results.wgsl"
# include "lists.wgsl"
{{ reduction("sum_counts", "u32", "add", threads=THREADS_PER_RANK) }}

// A long list is counted in a loop.
const BLOCKS_PER_THREAD = (LIST_BLOCKS + THREADS_PER_RANK - 1u) / THREADS_PER_RANK;
const BLOCKS_AT_ONCE = select(4u, BLOCKS_PER_THREAD, BLOCKS_PER_THREAD <= 8u);

fn count_from(row: u32, first: u32, own: Listed) -> u32 {
    var count = 0u;
    @unroll for (var step = 0u; step < BLOCKS_AT_ONCE; step++) {
        let block = first + step * THREADS_PER_RANK;
        if block < LIST_BLOCKS {
            count += count_above(row, block, own);
        }
    }
    return count;
}

fn rank_one(group: Workgroup, thread: u32, turn: u32) {
    let cell = cell_of(group.id);
    let row = row_counted_by(thread);
    let index = ((cell.share * TURNS + turn) * THREADS_PER_ROW + thread % THREADS_PER_ROW) / THREADS_PER_RANK;
    let own = get_listed(row, min(index, LIST_BLOCKS * BLOCK - 1u));
    var count = 0u;
    if BLOCKS_AT_ONCE == BLOCKS_PER_THREAD {
        count = count_from(row, thread % THREADS_PER_RANK, own);
    } else {
        for (var first = thread % THREADS_PER_RANK; first < LIST_BLOCKS; first += BLOCKS_AT_ONCE * THREADS_PER_RANK) {
            count += count_from(row, first, own);
        }
    }
    let rank = sum_counts(count, thread, lanes_of(group));
    if rank < sizes.k && index < sizes.length && thread % THREADS_PER_RANK == 0u {
        store_result(slice_of_row(cell, row), rank, unlisted(own));
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let slice = slice_of(cell_of(group.id), thread);
    let items = load_items(slice, slice.turn);
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let index = item * THREADS_PER_ROW + turn_of(thread);
        if index < LIST_BLOCKS * BLOCK {
            set_listed(row_loaded_by(thread), index, entry_of(best_key_in(items[item]), index));
        }
    }
    workgroupBarrier();

    rank_one(group, thread, 0u);
    for (var turn = 1u; turn < TURNS; turn++) {
        if THREADS_PER_RANK > lanes_of(group) {
            workgroupBarrier();
        }
        rank_one(group, thread, turn);
    }
}
