// Moderate k on rows of any length, which are never sorted.
//   1. The row is cut into tiles, and a thread finds the best vector in each of its own.
//   2. The row's threads form groups. The k-th best of the groups' maxima is a threshold that at least k elements
//      reach, and seldom more than twice as many.
//   3. Those are the candidates, which are listed.
//   4. Each is ranked by counting those that beat it, for which THREADS_PER_RANK threads work together.
// If there are more than CAPACITY, the k-th best of those listed is a tighter threshold, and step 3 repeats.
//
// A threshold has a vector's position in place of an index: elements that tie with it count up to that vector.
// So it compares with tiles as it stands, and may let VECTOR - 1 more elements through than an index would.
//
// Needs the constants that `_dispatch` in threshold.py gives. The includes explain theirs, and
//   CAPACITY          the places for a row's candidates. It is at least k + VECTOR, so tightening always drops some
//   THREADS_PER_RANK  how many consecutive threads count for one candidate
//   USUAL_BLOCKS      how many blocks of the list they count without asking whether those hold any

# from "common/reduce.wgsl" import reduction with context
# include "common/workgroup.wgsl"
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "entry.wgsl"
# include "elements.wgsl"
# include "results.wgsl"
# include "lists.wgsl"
# include "tiles.wgsl"
# include "groups.wgsl"
# include "shortlist.wgsl"
# include "candidates.wgsl"
{{ reduction("sum_counts", "u32", "add", threads=THREADS_PER_RANK) }}

const RANKED_AT_ONCE = THREADS_PER_ROW / THREADS_PER_RANK;

// Among the first `length` of the row's list, in every THREADS_PER_RANK-th block.
fn count_candidates_above(row: u32, length: u32, own: Listed, thread: u32) -> u32 {
    var count = 0u;
    @unroll for (var first = 0u; first < USUAL_BLOCKS; first += THREADS_PER_RANK) {
        count += count_above(row, first + thread % THREADS_PER_RANK, own);
    }
    var block = USUAL_BLOCKS + thread % THREADS_PER_RANK;
    while USUAL_BLOCKS * BLOCK < CAPACITY && block * BLOCK < length {
        count += count_above(row, block, own);
        block += THREADS_PER_RANK;
    }
    return count;
}

// Ranks and stores RANKED_AT_ONCE of the workgroup's own candidates in each row, from number `first` on.
// `greatest` is what list_candidates returned.
fn store_candidates(group: Workgroup, thread: u32, first: u32, greatest: u32) {
    let row = row_counted_by(thread);
    let tally = select(greatest, atomicLoad(&tallies[row]), ROWS > 1u);
    let number = first + thread % THREADS_PER_ROW / THREADS_PER_RANK;
    let takes_part = number < own_in(tally);
    var own = Listed();
    var count = 0u;
    if takes_part {
        var place = number;
        if SHARES > 1u {
            place = own_places[number];
        }
        own = get_listed(row, place);
        count = count_candidates_above(row, all_in(tally), own, thread);
    }
    let rank = sum_counts(count, thread, lanes_of(group));
    if takes_part && rank < sizes.k && thread % THREADS_PER_RANK == 0u {
        store_result(slice_of_row(cell_of(group.id), row), rank, unlisted(own));
    }
}

// Makes the k-th best of the listed candidates the threshold. This is rare, so it is kept simple.
fn tighten_thresholds(cell: Cell, thread: u32) {
    let row = row_counted_by(thread);
    let length = min(all_in(atomicLoad(&tallies[row])), CAPACITY);
    for (var place = thread % THREADS_PER_ROW; place < length; place += THREADS_PER_ROW) {
        let own = get_listed(row, place);
        var rank = 0u;
        for (var block = 0u; block * BLOCK < length; block++) {
            rank += count_above(row, block, own);
        }
        if rank == sizes.k - 1u {
            let entry = unlisted(own);
            // From an index back to a position.
            thresholds[row] = entry_of(key_in(entry), (index_in(entry) + slice_of_row(cell, row).head) / VECTOR);
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let tiles = best_of_tiles(slice_of(cell, thread));
    // The barriers in find_thresholds serve this too.
    clear_candidates(thread);
    find_thresholds(thread, lanes_of(group), tiles);

    var greatest = 0u;
    loop {
        greatest = list_candidates(cell, thread, tiles);
        if all_in(greatest) <= CAPACITY {
            break;
        }
        tighten_thresholds(cell, thread);
        workgroupBarrier();
        clear_candidates(thread);
        workgroupBarrier();
    }

    for (var first = 0u;; first += RANKED_AT_ONCE) {
        store_candidates(group, thread, first, greatest);
        if first + RANKED_AT_ONCE >= own_in(greatest) {
            break;
        }
        // Where shuffles cannot serve, sum_counts may still be reading workgroup memory.
        if THREADS_PER_RANK > lanes_of(group) {
            workgroupBarrier();
        }
    }
}
