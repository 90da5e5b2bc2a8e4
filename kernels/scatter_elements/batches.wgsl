// A thread's share of the updates for one tile's rows and columns.
// Threads lie ACROSS the columns, then DOWN the updates of a row, then over the ROWS.
// A vector lies along the axis if there is only one column, and else across the columns.

# import "common/tensor.wgsl" as tensor with context
{{ tensor.input("indices", 0, VECTOR) }}
{{ tensor.input("updates", 1, VECTOR) }}

const POSITIONS = COUNT / (VECTOR / SLOTS);

// A row or column of `data` as numbered in `indices`, which may be smaller. `axes` lists both extents.
# macro counterpart(name, axes)
fn {{ name }}(in_data: u32) -> u32 {
    var rest = in_data;
    var number = 0u;
    var exists = true;
#   set stride = namespace(value=1)
#   for ours, theirs in axes
    exists &= rest{{ " %% %du" % theirs if not loop.last }} < {{ ours }}u;
    number += rest{{ " %% %du" % theirs if not loop.last }} * {{ stride.value }}u;
    rest /= {{ theirs }}u;
#     set stride.value = stride.value * ours
#   endfor
    return select(NOWHERE, number, exists);
}
# endmacro
{{ counterpart("update_row", outer_axes) }}
{{ counterpart("update_column", inner_axes) }}

struct Seat {
    row: u32,  // in the tile
    origin: u32,  // the vector at position 0
    first: u32,  // the position of this thread's first item
    end: u32,  // 0 for a thread that has no updates
}

fn seat_of(cell: Cell, thread: u32) -> Seat {
    let row = thread / (ACROSS * DOWN);
    let outer = update_row(cell.block * ROWS + row);
    let inner = update_column(cell.tile * COLUMNS + thread % ACROSS * SLOTS);
    return Seat(
        row,
        (outer * COUNT * UPDATE_INNER + inner) / VECTOR,
        cell.chunk * STEPS * ITEMS * DOWN + thread / ACROSS % DOWN,
        select(0u, POSITIONS, row < ROWS && outer != NOWHERE && inner != NOWHERE),
    );
}

fn vector_index(seat: Seat, position: u32) -> u32 {
    return seat.origin + position * (UPDATE_INNER / SLOTS);
}

// One step's updates. An index of NOWHERE_ALONG stands where there is none.
struct Batch {
    indices: array<vec4<u32>, ITEMS>,
    updates: array<vec4<u32>, ITEMS>,
}
const NOWHERE_ALONG = 0x7fffffffu;

fn load_batch(seat: Seat, first: u32) -> Batch {
    var batch = Batch();
# for item in range(ITEMS)
    batch.indices[{{ item }}] = vec4(NOWHERE_ALONG);
    if IS_EVEN || first + {{ item * DOWN }}u < seat.end {
        batch.indices[{{ item }}] = indices_vector(vector_index(seat, first + {{ item * DOWN }}u));
#   if not seldom_hits
        batch.updates[{{ item }}] = updates_vector(vector_index(seat, first + {{ item * DOWN }}u));
#   endif
    }
# endfor
    return batch;
}
