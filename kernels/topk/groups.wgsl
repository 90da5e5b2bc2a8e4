// Step 2 of threshold.wgsl: a row's threshold is the k-th best of the maxima of GROUPS groups of threads.
// The maxima are ranked in the row's list, after the CAPACITY places for candidates.
// Needs lists.wgsl, tiles.wgsl, common/workgroup.wgsl, and THREADS_PER_GROUP_RANK: how many count for one maximum.

# from "common/reduce.wgsl" import reduction with context
{{ reduction("sum_group_counts", "u32", "add", threads=THREADS_PER_GROUP_RANK) }}

var<workgroup> thresholds: array<Entry, ROWS>;

// Groups interleave, so that a sorted row's best vectors are all in different groups.
const GROUP_SIZE = THREADS_PER_ROW / GROUPS;
var<workgroup> thread_maxima: array<array<array<Entry, GROUPS>, GROUP_SIZE>, ROWS>;

fn best_of_group(row: u32, group: u32) -> Entry {
    var maxima = array<Entry, GROUP_SIZE>();
    @unroll for (var member = 0u; member < GROUP_SIZE; member++) {
        maxima[member] = thread_maxima[row][member][group];
    }
    @unroll for (var half = GROUP_SIZE / 2u; half > 0u; half /= 2u) {
        @unroll for (var member = 0u; member < half; member++) {
            maxima[member] = better(maxima[member], maxima[half + member]);
        }
    }
    return maxima[0];
}

fn list_group_maxima(thread: u32, tiles: Tiles) {
    var best = tiles[0].best;
    @unroll for (var tile = 1u; tile < TILES; tile++) {
        // Tiles of one vector are in the order of their positions, which allows the cheaper test.
        let later = tiles[tile].best;
        best = select(best, later, select(overtakes(later, best), beats(later, best), LONG_TILES));
    }
    let turn = turn_of(thread);
    if GROUP_SIZE == 1u {
        set_listed(row_loaded_by(thread), CAPACITY + turn, best);
    } else {
        thread_maxima[row_loaded_by(thread)][turn / GROUPS][turn % GROUPS] = best;
        workgroupBarrier();
        if thread < ROWS * GROUPS {
            let row = thread / GROUPS % ROWS;
            set_listed(row, CAPACITY + thread % GROUPS, best_of_group(row, thread % GROUPS));
        }
    }
}

fn find_thresholds(thread: u32, lanes: u32, tiles: Tiles) {
    // Writing the thresholds first spares the workgroup a prologue that zeroes them.
    if thread < ROWS {
        thresholds[thread] = NO_ENTRY;
    }
    list_group_maxima(thread, tiles);
    workgroupBarrier();

    const THREADS = GROUPS * THREADS_PER_GROUP_RANK;
    let takes_part = thread < ROWS * THREADS;
    let row = thread / THREADS % ROWS;
    var own = Listed();
    var count = 0u;
    if takes_part {
        own = get_listed(row, CAPACITY + thread % THREADS / THREADS_PER_GROUP_RANK);
        @unroll for (var block = 0u; block < GROUPS / BLOCK; block += THREADS_PER_GROUP_RANK) {
            count += count_above(row, CAPACITY / BLOCK + block + thread % THREADS_PER_GROUP_RANK, own);
        }
    }
    let rank = sum_group_counts(count, thread, lanes);
    if takes_part && rank == sizes.k - 1u && thread % THREADS_PER_GROUP_RANK == 0u {
        thresholds[row] = unlisted(own);
    }
    workgroupBarrier();
}
