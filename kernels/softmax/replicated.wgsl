// Softmax on a few long rows in one dispatch. Several workgroups each find the statistics of the whole row, which needs
// no partials, and each stores only its share of y. The shares take turns along the row, a vector to each thread.
//
// Needs what the includes need, `share` as a further axis of the grid, with an extent of sizes.shares, and
//   MOST_STEPS   the steps that cover the row. They are unrolled, so that the loads of all can be in flight
//   SHARE_ITEMS  the vectors that a thread stores

# include "scan.wgsl"
# include "store.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn replicated(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);
    var own = Statistics();
    @unroll for (var step = 0u; step < MOST_STEPS; step++) {
        own = with_items(own, load_items(slice, slice.first + step * STEP));
    }
    var positions = array<u32, SHARE_ITEMS>();
    var share = array<vec4<u32>, SHARE_ITEMS>();
    @unroll for (var item = 0u; item < SHARE_ITEMS; item++) {
        positions[item] = (item * sizes.shares + cell.share) * THREADS_PER_ROW + slice.turn;
        share[item] = load_x_vector(vector_index(slice, min(positions[item], slice.last)));
    }

    let rows = row_statistics(own, thread, lanes_of(group));
    let scaling = scaling_of(rows);
    @unroll for (var item = 0u; item < SHARE_ITEMS; item++) {
        let weights = weights_in(padded(slice, positions[item], share[item]), rows.peaks);
        if slice.exists && positions[item] <= slice.last {
            store_vector(slice, positions[item], weights, scaling, false);
        }
    }
}
