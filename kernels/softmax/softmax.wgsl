// Softmax. A row's threads agree on its peak, then on the sum of exp(x - peak), and each stores its share of y.
// The last step's elements stay in registers, and so are read once. Those of earlier steps are read again to normalise.
//
// `whole` does it all. Where rows are split, `summarise` writes each chunk's statistics to `partials`, and
// `normalise` merges them and writes y. The arithmetic is in statistics.wgsl.
// Needs what the includes need, and PARTIALS_AT_ONCE: how many partials of a row a thread merges without a loop.

# from "common/reduce.wgsl" import row_reduction with context
# include "common/keys.wgsl"
# include "common/rows.wgsl"
# include "common/workgroup.wgsl"
# include "statistics.wgsl"
# include "store.wgsl"
{{ row_reduction("row_max", "u32", "max") }}
{{ row_reduction("row_sum", "f32", "add") }}

struct Partial {
    @align(8) peak: u32,
    sum: f32,
}

@group(0) @binding(2) var<storage, read_write> partials: array<Partial>;

// Where the thread's last step begins.
fn last_step(slice: Slice) -> u32 {
    return slice.first + select(0u, sizes.steps - 1u, LOOPS) * STEP;
}

struct Scanned {
    statistics: Statistics,  // of the workgroup's chunk of each row
    weights: Weights,  // of the thread's last step
}

// Threads past the tensor must call it too, since the reductions may hold barriers.
fn scan(slice: Slice, thread: u32, lanes: u32) -> Scanned {
    var earlier = Statistics();
    for (var first = slice.first; LOOPS && first < last_step(slice); first += STEP) {
        let items = load_items(slice, first);
        let peaks = peaks_of(items, earlier.peaks);
        earlier = Statistics(peaks, added(sums_from(peaks, earlier), sums_of(weights_of(items, peaks))));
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

// Backwards, to begin with what is likeliest still in the cache.
fn store_earlier_steps(slice: Slice, rows: Statistics) {
    for (var step = 1u; LOOPS && step < sizes.steps; step++) {
        let first = last_step(slice) - step * STEP;
        store_items(slice, first, weights_of(load_items(slice, first), rows.peaks), rows);
    }
}

// Past the last chunk, its peak again, with no weight. The loads are not in a branch, so that several can be in flight.
fn load_partials(slice: Slice, chunk: u32) -> Statistics {
    var statistics = Statistics();
    @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
        let loaded = partials[partial_index(slice, min(chunk, sizes.chunks - 1u)) + row];
        statistics.peaks[row] = loaded.peak;
        statistics.sums[row] = select(0.0, loaded.sum, chunk < sizes.chunks);
    }
    return statistics;
}

// The statistics of whole rows, whose threads take turns along the chunks.
fn merge_partials(slice: Slice, thread: u32, lanes: u32) -> Statistics {
    var own = load_partials(slice, slice.turn);
    @unroll for (var round = 1u; round < PARTIALS_AT_ONCE; round++) {
        own = merged(own, load_partials(slice, round * THREADS_PER_ROW + slice.turn));
    }
    // PARTIALS_AT_ONCE is capped, and the CHUNKS tunable or a row larger than a binding can ask for more.
    for (var start = PARTIALS_AT_ONCE * THREADS_PER_ROW; start < sizes.chunks; start += THREADS_PER_ROW) {
        own = merged(own, load_partials(slice, start + slice.turn));
    }
    let peaks = row_max(own.peaks, thread, lanes);
    return Statistics(peaks, row_sum(sums_from(peaks, own), thread, lanes));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn whole(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let slice = slice_of(cell_of(group.id), thread);
    let scanned = scan(slice, thread, lanes_of(group));
    if slice.exists {
        store_items(slice, last_step(slice), scanned.weights, scanned.statistics);
        store_earlier_steps(slice, scanned.statistics);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn summarise(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);
    let chunk = scan(slice, thread, lanes_of(group)).statistics;
    if slice.exists && slice.turn == 0u {
        @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
            partials[partial_index(slice, cell.chunk) + row] = Partial(chunk.peaks[row], chunk.sums[row]);
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn normalise(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    // Backwards, to begin with the part of x that `summarise` left in the cache.
    let slice = slice_of(numbered_cell(sizes.grid_count - 1u - group_number(group.id)), thread);
    let items = load_items(slice, last_step(slice));
    let rows = merge_partials(slice, thread, lanes_of(group));
    if slice.exists {
        store_items(slice, last_step(slice), weights_of(items, rows.peaks), rows);
        store_earlier_steps(slice, rows);
    }
}
