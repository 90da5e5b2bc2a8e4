// Load a thread's slice of x, and agree with the row's other threads on its statistics.
// Threads past the tensor must call `scan` and `row_statistics` too, since the reductions may hold barriers.
// Needs what the includes need.

# from "common/reduce.wgsl" import row_reduction with context
# include "common/keys.wgsl"
# include "common/extremes.wgsl"
# include "common/rows.wgsl"
# include "common/workgroup.wgsl"
# include "statistics.wgsl"
# if INTERLEAVED > 1
#   include "interleaved.wgsl"
# else
{{ row_reduction("row_max", "u32", "max") }}
{{ row_reduction("row_sum", "f32", "add") }}
# endif

// Where the thread's last step begins.
fn last_step(slice: Slice) -> u32 {
    return slice.first + select(0u, sizes.steps - 1u, LOOPS) * STEP;
}

// A thread's own statistics, after one more step.
fn with_items(own: Statistics, items: Items) -> Statistics {
    let peaks = peaks_of(items, own.peaks);
    return Statistics(peaks, added(sums_from(peaks, own), sums_of(weights_of(items, peaks))));
}

// Those of all the row's threads together.
fn row_statistics(own: Statistics, thread: u32, lanes: u32) -> Statistics {
    let peaks = row_max(own.peaks, thread, lanes);
    return Statistics(peaks, row_sum(sums_from(peaks, own), thread, lanes));
}

struct Scanned {
    statistics: Statistics,  // of the workgroup's chunk of each row
    weights: Weights,  // of the thread's last step
}

fn scan(slice: Slice, thread: u32, lanes: u32) -> Scanned {
    var earlier = Statistics();
    for (var first = slice.first; LOOPS && first < last_step(slice); first += STEP) {
        earlier = with_items(earlier, load_items(slice, first));
    }
    let items = load_items(slice, last_step(slice));
    let peaks = row_max(peaks_of(items, earlier.peaks), thread, lanes);
    let weights = weights_of(items, peaks);
    var sums = sums_of(weights);
    if LOOPS {
        sums = added(sums, sums_from(peaks, earlier));
    }
    return Scanned(Statistics(peaks, row_sum(sums, thread, lanes)), weights);
}
