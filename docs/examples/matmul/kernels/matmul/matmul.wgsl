// c = a * b. A workgroup stages tiles of a and b in workgroup memory, and each thread sums ROWS by VECTORS of c.
// Columns and depth are counted in vectors of four.

struct Shape {
    rows: u32,
    depth: u32,
    columns: u32,
}

@group(0) @binding(0) var<storage, read> a: array<vec4f>;
@group(0) @binding(1) var<storage, read> b: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> c: array<vec4f>;
@group(0) @binding(3) var<uniform> shape: Shape;

const THREADS = THREADS_X * THREADS_Y;
const TILE_ROWS = THREADS_Y * ROWS;
const TILE_COLUMNS = THREADS_X * VECTORS;
const TILE_DEPTH = TILE_K / 4u;
// Padding moves neighbouring rows to other banks.
const A_STRIDE = TILE_DEPTH + u32(PADDED);

var<workgroup> a_tile: array<vec4f, TILE_ROWS * A_STRIDE>;
var<workgroup> b_tile: array<vec4f, TILE_K * TILE_COLUMNS>;

// Past the matrices' edges the tiles hold zeros.
fn load_tiles(corner: vec2u, depth: u32, thread: u32) {
    for (var item = thread; item < TILE_ROWS * TILE_DEPTH; item += THREADS) {
        let row = item / TILE_DEPTH;
        let k = item % TILE_DEPTH;
        var value = vec4f();
        if corner.y + row < shape.rows && depth + k < shape.depth {
            value = a[(corner.y + row) * shape.depth + depth + k];
        }
        a_tile[row * A_STRIDE + k] = value;
    }
    for (var item = thread; item < TILE_K * TILE_COLUMNS; item += THREADS) {
        let row = 4u * depth + item / TILE_COLUMNS;
        let column = corner.x + item % TILE_COLUMNS;
        var value = vec4f();
        if row < 4u * shape.depth && column < shape.columns {
            value = b[row * shape.columns + column];
        }
        b_tile[item] = value;
    }
}

// Where in the tile a thread's sum lies.
fn place(thread: vec3u, row: u32, vector: u32) -> vec2u {
    return vec2(vector * THREADS_X + thread.x, select(thread.y * ROWS + row, row * THREADS_Y + thread.y, INTERLEAVED));
}

fn product(at: vec2u, k: u32) -> vec4f {
    let top = 4u * k * TILE_COLUMNS + at.x;
    let block = mat4x4f(
        b_tile[top], b_tile[top + TILE_COLUMNS], b_tile[top + 2u * TILE_COLUMNS], b_tile[top + 3u * TILE_COLUMNS],
    );
    return block * a_tile[at.y * A_STRIDE + k];
}

fn store(at: vec2u, sum: vec4f) {
    if at.y < shape.rows && at.x < shape.columns {
        c[at.y * shape.columns + at.x] = sum;
    }
}

@compute @workgroup_size(THREADS_X, THREADS_Y)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let corner = group.xy * vec2(TILE_COLUMNS, TILE_ROWS);
    // The template unrolls the loops over the sums, which stay in registers only under constant indices.
    var sums = array<array<vec4f, VECTORS>, ROWS>();
    for (var depth = 0u; depth < shape.depth; depth += TILE_DEPTH) {
        load_tiles(corner, depth, index);
        workgroupBarrier();
        for (var k = 0u; k < TILE_DEPTH; k++) {
# for vector in range(VECTORS)
#   for row in range(ROWS)
            sums[{{ row }}][{{ vector }}] += product(place(thread, {{ row }}, {{ vector }}), k);
#   endfor
# endfor
        }
        workgroupBarrier();
    }
# for vector in range(VECTORS)
#   for row in range(ROWS)
    store(corner + place(thread, {{ row }}, {{ vector }}), sums[{{ row }}][{{ vector }}]);
#   endfor
# endfor
}
