// A thread's slice of the rows of `x`. A row is the elements along the op's axis, and the tensor is seen as
// (outer, length, inner). THREADS_PER_ROW threads take turns along a row, each loading ITEMS vectors in a step.
//
// Contiguous rows (inner = 1): a vector lies along the row. Loads are aligned, so on a ragged row the first and last
// vector also hold elements of its neighbours. Those, and all past the row's end, are replaced by padding.
// Strided rows: a vector lies across neighbouring rows, and so do COLUMNS threads, so that loads coalesce.
//
// Needs a dispatch from `Layout.dispatch` in rows.py, which gives the grid (tile, chunk, block) and
//   THREADS_PER_ROW, COLUMNS see above. The first is a power of two
//   ELEMENT_BITS, VECTOR     the size of an element of x, and the elements in a vector
//   ROWS_PER_THREAD          VECTOR on strided rows, and otherwise 1
//   WORKGROUP_SIZE           DEPTH * THREADS_PER_ROW * COLUMNS, where DEPTH counts along `outer`
//   ITEMS, INSIDE_ITEMS      a thread's vectors in a step, and how many of them never reach the row's end
//   LOOPS                    whether sizes.steps may be more than 1
//   IS_CONTIGUOUS, IS_RAGGED whether inner is 1, and whether a row may begin or end inside a vector
//   PADDING                  a word full of the element that ranks last
//   sizes.outer, .length, .inner, .chunks, and .steps in a chunk
// The harness declares them. A member of `sizes` is a constant for a fixed shape, and may be a uniform for a range.

# from "buffers.wgsl" import input with context
# include "grid.wgsl"
# include "packed.wgsl"
{{ input("x", binding=0, width=VECTOR) }}

// The elements of one row in a vector. A position counts such runs along the row.
const RUN = VECTOR / ROWS_PER_THREAD;
// The positions in a step.
const STEP = THREADS_PER_ROW * ITEMS;

alias Items = array<vec4<u32>, ITEMS>;

struct Slice {
    outer: u32,
    column: u32,  // along `inner`, of the thread's first row
    exists: bool,  // false past the tensor's edge, where a thread repeats the last row and must store nothing
    turn: u32,  // among the row's threads
    first: u32,  // the position of the thread's first item
    last: u32,  // the row's last position
    origin: u32,  // the vector at position 0
    head: u32,  // the elements in that vector before the row begins
}

fn inner() -> u32 {
    return select(sizes.inner, 1u, IS_CONTIGUOUS);
}

fn slice_of(cell: Cell, thread: u32) -> Slice {
    const WIDTH = COLUMNS * ROWS_PER_THREAD;
    let outer = cell.block * DEPTH + thread / (THREADS_PER_ROW * COLUMNS) % DEPTH;
    let column = cell.tile * WIDTH + thread % COLUMNS * ROWS_PER_THREAD;
    var slice = Slice();
    // The tests on sizes alone let the driver drop the others where workgroups fit exactly.
    slice.exists = (sizes.outer % DEPTH == 0u || outer < sizes.outer) && (inner() % WIDTH == 0u || column < inner());
    slice.outer = min(outer, sizes.outer - 1u);
    slice.column = min(column, inner() - ROWS_PER_THREAD);
    slice.turn = thread / COLUMNS % THREADS_PER_ROW;
    slice.first = cell.chunk * sizes.steps * STEP + slice.turn;
    let start = slice.outer * sizes.length * inner() + slice.column;
    slice.origin = start / VECTOR;
    slice.head = select(0u, start % VECTOR, IS_RAGGED);
    slice.last = (slice.head + sizes.length - 1u) / RUN;
    return slice;
}

// Where the vector at a position lies in the tensor, counted in vectors.
fn vector_index(slice: Slice, position: u32) -> u32 {
    return slice.origin + position * (inner() / ROWS_PER_THREAD);
}

// Along the row. For padding, at either end, it is sizes.length or more.
fn index_in_row(slice: Slice, position: u32, part: u32) -> u32 {
    return position * RUN + part / ROWS_PER_THREAD - slice.head;
}

// Where a chunk's result for the thread's first row lies in a tensor of (outer, chunks, inner).
fn partial_index(slice: Slice, chunk: u32) -> u32 {
    return (slice.outer * sizes.chunks + chunk) * inner() + slice.column;
}

// Whether that item holds no padding, in any thread or step.
fn is_inside(item: u32) -> bool {
    return item < INSIDE_ITEMS && !(IS_RAGGED && item == 0u);
}

// Ones in the elements of a vector that belong to the row.
fn row_mask(slice: Slice, position: u32) -> vec4<u32> {
    var mask = vec4(0u);
    @unroll for (var part = 0u; part < VECTOR; part++) {
        let belongs = index_in_row(slice, position, part) < sizes.length;
        mask |= placed(select(0u, 0xffffffffu >> (32u - ELEMENT_BITS), belongs), part, ELEMENT_BITS);
    }
    return mask;
}

fn padded(slice: Slice, position: u32, vector: vec4<u32>) -> vec4<u32> {
    if !IS_RAGGED {
        return select(vector, vec4(PADDING), position > slice.last);
    }
    // Where a subgroup has several rows, some thread is at an end anyway, and a branch would only delay later loads.
    if THREADS_PER_ROW <= 16u || position == 0u || position >= slice.last {
        let mask = row_mask(slice, position);
        return (vector & mask) | (vec4(PADDING) & ~mask);
    }
    return vector;
}

// The thread's items of the step in which it begins at position `first`. All loads are issued before any is used.
fn load_items(slice: Slice, first: u32) -> Items {
    var items = Items();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let position = first + item * THREADS_PER_ROW;
        items[item] = load_x_vector(vector_index(slice, select(min(position, slice.last), position, is_inside(item))));
    }
    @unroll for (var item = 0u; item < ITEMS; item++) {
        if !is_inside(item) {
            items[item] = padded(slice, first + item * THREADS_PER_ROW, items[item]);
        }
    }
    return items;
}
