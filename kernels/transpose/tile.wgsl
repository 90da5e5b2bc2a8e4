// A workgroup moves one box of the tensor through a tile in workgroup memory. It loads the box's rows in x and stores
// its rows in y, so that both run along memory, in whole, aligned vectors wherever a row begins.
//
// For that, y is cut into units of one or two vectors, and a box stores the units that begin in it. A row's last unit
// may end in the next box, so the tile also holds a halo of that box. Where the axis itself ends inside a unit, the
// rest of the unit lies far off in x. Such a unit is a seam, and is gathered from x.
//
//   elements of y      |     box 0     |     box 1     |  box 2  | the axis begins again ...
//   units, by owner      | 0 | 0 | 0 | 0 | 1 | 1 | 1 | 1 | 2 | seam |
//
// So elements reach y by two paths: through the tile in `store_bundle`, and around it in `store_seams`.
//
// From tile.py, besides what the includes need:
//   WORKGROUP_SIZE   the threads that share a box
//   X_ALIGNMENT      the elements, up to LOAD_WIDTH, at whose multiples all rows in x begin
//   IS_RAGGED        whether rows in y may begin or end inside a unit; if not, there is no halo and no seam
//   UNIT             the elements in a unit
//   EDGE_AXIS        the slowest axis of a row in y, along which the next box follows
//   THREADS_PER_ROW  the threads that store side by side in a row of y; it divides RUN_VECTORS
//   BUNDLE           the neighbouring rows of y that one thread stores, because they share the tile's words
//   PAD_EVERY        the vectors of the tile between two of padding

# from "common/buffers.wgsl" import input, output with context
# include "common/grid.wgsl"
# include "common/packed.wgsl"
# include "axes.wgsl"
# include "box.wgsl"
# include "elements.wgsl"
{{ input("x", binding=0, width=16 // tensors.x.itemsize) }}
{{ output("y", binding=1, width=STORE_BYTES // tensors.y.itemsize) }}

const LOAD_WIDTH = 16u / ELEMENT_BYTES;
const ROW_VECTORS = (X_RUN.count + LOAD_WIDTH - 1u) / LOAD_WIDTH;
const TILE_VECTORS = X_ROWS.count * ROW_VECTORS;
const LOAD_ITEMS = (TILE_VECTORS + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;

const UNIT_VECTORS = UNIT / STORE_WIDTH;
// The elements in a row of the box in y. Y_RUN.count also has the halo.
const RUN_LENGTH = BOX[EDGE_AXIS] * Y_RUN.steps[EDGE_AXIS];
const RUN_VECTORS = (RUN_LENGTH + UNIT - 1u) / UNIT * UNIT_VECTORS;
// A task stores one vector in each row of a bundle.
const BUNDLES = (Y_ROWS.count + BUNDLE - 1u) / BUNDLE;
const TASKS = BUNDLES * RUN_VECTORS;

// The rows in x, with a spare vector after every PAD_EVERY, which spreads the rows over the memory's banks.
const PADS = (TILE_VECTORS - 1u) / PAD_EVERY;
var<workgroup> tile: array<vec4<u32>, TILE_VECTORS + PADS>;

// Where a vector lies in the tile.
fn padded(vector: u32) -> u32 {
    return vector + select(vector / PAD_EVERY, 0u, PADS == 0u);
}

// The 16 bytes of x from element `first` on, which is a multiple of X_ALIGNMENT.
// A box that sticks out of the tensor loads elements that are never stored.
fn load_from(first: u32) -> vec4<u32> {
    let last = (sizes.elements - 1u) / LOAD_WIDTH;
    var low = load_x_vector(min(first / LOAD_WIDTH, last));
    if X_ALIGNMENT == LOAD_WIDTH {
        return low;
    }
    // Shift two vectors down to `first`: by two words, by one, and by part of one.
    var high = load_x_vector(min(first / LOAD_WIDTH + 1u, last));
    if first / PER_WORD % 4u >= 2u {
        low = vec4(low.zw, high.xy);
        high = high.zwzw;
    }
    if X_ALIGNMENT < 2u * PER_WORD && first / PER_WORD % 2u == 1u {
        low = vec4(low.yzw, high.x);
        high = high.yyyy;
    }
    if X_ALIGNMENT < PER_WORD {
        let shift = first % PER_WORD * BITS;
        // Two steps to the left, because WGSL would take a shift by 32 for one by 0.
        low = (low >> vec4(shift)) | ((vec4(low.yzw, high.x) << vec4(1u)) << vec4(31u - shift));
    }
    return low;
}

// The elements from `place` on of a row in y.
fn tile_vector(y_row: u32, place: u32) -> vec4<u32> {
    let of_row = coordinates_of(y_row, Y_ROWS);
    var vector = vec4(0u);
    @unroll for (var part = 0u; part < STORE_WIDTH; part++) {
        let of_place = coordinates_of(place + part, Y_RUN);
        let x_row = offset_of(of_row, X_ROWS.steps) + offset_of(of_place, X_ROWS.steps);
        let column = offset_of(of_row, X_RUN.steps) + offset_of(of_place, X_RUN.steps);
        let word = tile[padded(x_row * ROW_VECTORS + column / LOAD_WIDTH)][column / PER_WORD % 4u];
        vector |= placed((word >> (column % PER_WORD * BITS)) & (0xffffffffu >> (32u - BITS)), part, BITS);
    }
    return vector;
}

// A row of the box, as indices of y.
struct Run {
    start: u32,
    edge: u32,  // where EDGE_AXIS ends, which may be far past the box; `start` if the row is outside the tensor
}

fn run_of(corner: ByAxis, row: u32) -> Run {
    let coordinates = coordinates_of(row, Y_ROWS);
    var is_inside = Y_ROWS.count % BUNDLE == 0u || row < Y_ROWS.count;
    @unroll for (var axis = 0u; axis < RANK; axis++) {
        if Y_ROWS.steps[axis] != 0u && extents()[axis] % BOX[axis] != 0u {
            is_inside &= corner[axis] + coordinates[axis] < extents()[axis];
        }
    }
    let start = offset_of(corner, y_strides()) + offset_of(coordinates, y_strides());
    // For a fixed shape, the `select` shows the driver that no box sticks out.
    let is_even = !IS_RAGGED && extents()[EDGE_AXIS] % BOX[EDGE_AXIS] == 0u;
    let length = select((extents()[EDGE_AXIS] - corner[EDGE_AXIS]) * Y_RUN.steps[EDGE_AXIS], RUN_LENGTH, is_even);
    return Run(start, start + select(0u, length, is_inside));
}

// Each row has at most one seam.
fn store_seams(corner: ByAxis, thread: u32) {
    @unroll for (var first = 0u; first < Y_ROWS.count * UNIT_VECTORS; first += WORKGROUP_SIZE) {
        let row = (first + thread) / UNIT_VECTORS;
        let run = run_of(corner, row);
        let seam = run.edge / UNIT * UNIT;
        let index = seam / STORE_WIDTH + thread % UNIT_VECTORS;
        let is_own = row < Y_ROWS.count && seam >= run.start && seam < min(run.start + RUN_LENGTH, run.edge);
        if is_own && index * STORE_WIDTH < sizes.elements {
            store_up_to_end(index, gather(index));
        }
    }
}

// Vector `number` of each of a bundle's rows, counted from the row's first unit.
fn store_bundle(corner: ByAxis, bundle: u32, number: u32) {
    var vectors = array<vec4<u32>, BUNDLE>();
    var indices = array<u32, BUNDLE>();
    var is_own = array<bool, BUNDLE>();
    // All reads come before any branch, so that the driver reads a shared word once.
    @unroll for (var member = 0u; member < BUNDLE; member++) {
        let row = bundle * BUNDLE + member;
        let run = run_of(corner, row);
        // The elements before the first unit are the previous box's to store.
        let skipped = select(0u, (0u - run.start) % UNIT, IS_RAGGED);
        let place = skipped + number * STORE_WIDTH;
        let unit_start = place - number % UNIT_VECTORS * STORE_WIDTH;
        // The clamps keep reads inside the tile. They change only vectors that are not stored.
        vectors[member] = tile_vector(min(row, Y_ROWS.count - 1u), min(place, Y_RUN.count - STORE_WIDTH));
        indices[member] = (run.start + place) / STORE_WIDTH;
        // A unit must begin in this box, and end by the edge. One that crosses the edge is left to `store_seams`.
        is_own[member] = unit_start < RUN_LENGTH && unit_start + UNIT <= run.edge - run.start;
    }
    @unroll for (var member = 0u; member < BUNDLE; member++) {
        if is_own[member] {
            store_y_vector(indices[member], vectors[member]);
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let corner = corner_of(cell_of(group));

    // All loads are under way before any is waited for.
    var loaded = array<vec4<u32>, LOAD_ITEMS>();
    @unroll for (var item = 0u; item < LOAD_ITEMS; item++) {
        let vector = item * WORKGROUP_SIZE + thread;
        if (item + 1u) * WORKGROUP_SIZE <= TILE_VECTORS || vector < TILE_VECTORS {
            let row = offset_of(coordinates_of(vector / ROW_VECTORS, X_ROWS), x_strides());
            loaded[item] = load_from(offset_of(corner, x_strides()) + row + vector % ROW_VECTORS * LOAD_WIDTH);
        }
    }
    // Only a box that reaches the axis's end, with its halo, has seams. They need no tile, so no barrier either.
    if IS_RAGGED && corner[EDGE_AXIS] + Y_RUN.extents[EDGE_AXIS] >= extents()[EDGE_AXIS] {
        store_seams(corner, thread);
    }
    @unroll for (var item = 0u; item < LOAD_ITEMS; item++) {
        let vector = item * WORKGROUP_SIZE + thread;
        if (item + 1u) * WORKGROUP_SIZE <= TILE_VECTORS || vector < TILE_VECTORS {
            tile[padded(vector)] = loaded[item];
        }
    }
    // With the padding written too, the tile needs no zeroing beforehand.
    @unroll for (var first = 0u; first < PADS; first += WORKGROUP_SIZE) {
        if first + thread < PADS {
            tile[padded((first + thread + 1u) * PAD_EVERY) - 1u] = vec4(0u);
        }
    }
    workgroupBarrier();

    @unroll for (var first = 0u; first < TASKS; first += WORKGROUP_SIZE) {
        let task = first + thread;
        if first + WORKGROUP_SIZE <= TASKS || task < TASKS {
            // Tasks go THREADS_PER_ROW vectors along a row, then through the bundles, then further along the rows.
            // padding.py assumes this order when it chooses PAD_EVERY.
            let number = task / (THREADS_PER_ROW * BUNDLES) * THREADS_PER_ROW + task % THREADS_PER_ROW;
            store_bundle(corner, task / THREADS_PER_ROW % BUNDLES, number);
        }
    }
}
