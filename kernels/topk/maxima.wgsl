// The first dispatch of `threshold_split`: a thread finds the best vector of one tile, as tiles.wgsl would.
// Tile t is the vectors at positions t, t + ROW_TILES, t + 2 * ROW_TILES and so on, sizes.steps in all. They are
// read AT_ONCE at a time.

# from "common/buffers.wgsl" import output with context
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "elements.wgsl"
{{ output("maxima", binding=1, width=2) }}

// A key and a position.
fn best_from(slice: Slice, first: u32) -> vec2<u32> {
    var vectors = array<vec4<u32>, AT_ONCE>();
    @unroll for (var step = 0u; step < AT_ONCE; step++) {
        vectors[step] = vector_at(slice, first + step * ROW_TILES);
    }
    var best = vec2(0u, first);
    @unroll for (var step = 0u; step < AT_ONCE; step++) {
        let position = first + step * ROW_TILES;
        let key = best_key(vectors[step]);
        best = select(best, vec2(key, position), (key > best.x) & is_interior(slice, position));
    }
    return best;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let slice = slice_of(cell, thread);
    let tile = cell.part * THREADS_PER_ROW + slice.turn;
    var best = best_from(slice, tile);
    for (var step = AT_ONCE; step < sizes.steps; step += AT_ONCE) {
        let later = best_from(slice, tile + step * ROW_TILES);
        best = select(best, later, later.x > best.x);
    }
    if slice.exists {
        store_maxima_vector(row_number(slice) * ROW_TILES + tile, vec4(best, 0u, 0u));
    }
}
