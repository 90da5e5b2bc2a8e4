// The first dispatch of `threshold_split`: finds each tile's best vector and runner-up, as tiles.wgsl would.
// Tile t is the vectors at positions t, t + ROW_TILES, t + 2 * ROW_TILES and so on, sizes.steps in all.
// THREADS_PER_TILE threads take turns along it, and each reads AT_ONCE at a time. Consecutive threads take
// SIDE_BY_SIDE neighbouring tiles, so that they share sectors.

# from "common/buffers.wgsl" import output with context
# from "common/reduce.wgsl" import reduction with context
# include "common/workgroup.wgsl"
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "elements.wgsl"
{{ output("maxima", binding=1, width=4) }}

{{ reduction("join_threads", "vec3<u32>", "joined", threads=THREADS_PER_TILE, stride=SIDE_BY_SIDE * COLUMNS) }}

const STRIDE = THREADS_PER_TILE * ROW_TILES;

// Of two parts of a tile, each as its best key, that key's position, and its runner-up.
fn joined(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> {
    let is_better = (b.x > a.x) | ((b.x == a.x) & (b.y < a.y));
    return vec3(select(a.xy, b.xy, is_better), max(max(a.z, b.z), min(a.x, b.x)));
}

fn with_vectors(slice: Slice, first: u32, earlier: vec3<u32>) -> vec3<u32> {
    var vectors = array<vec4<u32>, AT_ONCE>();
    @unroll for (var step = 0u; step < AT_ONCE; step++) {
        vectors[step] = vector_at(slice, first + step * STRIDE);
    }
    var best = earlier;
    @unroll for (var step = 0u; step < AT_ONCE; step++) {
        let position = first + step * STRIDE;
        let key = select(0u, best_key_in(vectors[step]), is_interior(slice, position));
        best = vec3(select(best.xy, vec2(key, position), key > best.x), max(best.z, min(key, best.x)));
    }
    return best;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);
    let turn = cell.part * THREADS_PER_ROW + slice.turn;
    let tile = turn / (SIDE_BY_SIDE * THREADS_PER_TILE) * SIDE_BY_SIDE + turn % SIDE_BY_SIDE;
    let member = turn / SIDE_BY_SIDE % THREADS_PER_TILE;
    let first = member * ROW_TILES + tile;
    var best = with_vectors(slice, first, vec3(0u, first, 0u));
    for (var step = AT_ONCE; step * THREADS_PER_TILE < sizes.steps; step += AT_ONCE) {
        best = with_vectors(slice, first + step * STRIDE, best);
    }
    best = join_threads(best, thread, lanes_of(group));
    if slice.exists && member == 0u {
        store_maxima_vector(row_number(slice) * ROW_TILES + tile, vec4(best, 0u));
    }
}
