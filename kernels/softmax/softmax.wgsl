// Softmax. A row's threads agree on its peak, then on the sum of exp(x - peak), and each stores its share of y.
// The last step's elements stay in registers, and so are read once. Those of earlier steps are read again to normalise.
//
// `whole` does it all. Where rows are split, `summarise` writes each chunk's statistics to `partials`, and
// `normalise` merges them and writes y. The arithmetic is in statistics.wgsl.
// Needs what the includes need, and PARTIALS_AT_ONCE: how many partials of a row a thread merges without a loop.

# include "scan.wgsl"
# include "store.wgsl"
# if JOINS_ROWS
#   include "joined.wgsl"
# endif

struct Partial {
    @align(8) peak: u32,
    sum: f32,
}

@group(0) @binding(2) var<storage, read_write> partials: array<Partial>;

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
    @unroll for (var row = 0u; row < ROWS; row++) {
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
    return row_statistics(own, thread, lanes);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn whole(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let slice = slice_of(cell_of(group.id), thread);
    let scanned = scan(slice, thread, lanes_of(group));
# if JOINS_ROWS
    store_joined(slice, scanned.weights, scanned.statistics, thread);
# else
    if slice.exists {
        store_items(slice, last_step(slice), scanned.weights, scanned.statistics);
        store_earlier_steps(slice, scanned.statistics);
    }
# endif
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
        @unroll for (var row = 0u; row < ROWS; row++) {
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
