// A thread's share of the updates that may aim at its workgroup's rows and columns.
//
// Threads lie ACROSS the COLUMNS, then DOWN the axis, then over the ROWS. At each step, each loads ITEMS vectors of
// VECTOR updates. A vector lies across the columns if IS_STRIDED, and else along the axis. A position counts the
// vectors along the axis, and a turn the updates of one step. A workgroup takes one chunk, of sizes.steps steps.
//
// Needs cells.wgsl, reduction.wgsl, and what `Layout` in layout.py gives, which is the constants above and:
//   IS_ALIGNED    whether all rows of updates begin and end with a vector
//   IS_EVEN       whether every thread has all its vectors at every step
//   SELDOM_HITS   whether so few updates are wanted that a batch holds only the indices
//   sizes.count   the length of `updates` along the axis
//   sizes.pitch   its inner extent

# from "common/buffers.wgsl" import input with context
# include "common/packed.wgsl"
# include "indices.wgsl"
# from "indices.wgsl" import renumbering
{{ input("indices", binding=0, width=VECTOR) }}
{{ input("updates", binding=1, width=VECTOR) }}
{{ renumbering("update_row", update_row_rank) }}
{{ renumbering("update_column", update_column_rank) }}

// The columns and the positions along the axis that one vector covers.
const VECTOR_COLUMNS = select(1u, VECTOR, IS_STRIDED);
const VECTOR_LENGTH = VECTOR / VECTOR_COLUMNS;
const STEP = ITEMS * DOWN;
// The updates of a thread's batch.
const TURNS = ITEMS * VECTOR;
// The first turn that is sure not to lie before its row, which may begin inside a vector.
const LEADING_TURN = select(VECTOR - 1u, 0u, IS_ALIGNED);

struct Share {
    row: u32,  // in the tile
    column: u32,  // the first, in the tile
    origin: u32,  // the index in `updates` at which its row and column begin
    first: u32,  // the position of its first vector
    end: u32,  // of all positions; 0 for a thread that has no updates
}

fn share_of(cell: Coordinates, thread: u32) -> Share {
    let row = thread / (ACROSS * DOWN);
    let column = thread % ACROSS * VECTOR_COLUMNS;
    let outer = update_row(cell.block * ROWS + row);
    let inner = select(0u, update_column(cell.strip * COLUMNS + column), IS_STRIDED);
    let origin = outer * sizes.count * sizes.pitch + inner;
    let first = cell.chunk * sizes.steps * STEP + thread / ACROSS % DOWN;
    let end = (select(origin % VECTOR, 0u, IS_ALIGNED) + sizes.count + VECTOR_LENGTH - 1u) / VECTOR_LENGTH;
    return Share(row, column, origin, first, select(0u, end, row < ROWS && outer != NOWHERE && inner != NOWHERE));
}

fn vector_index(share: Share, position: u32) -> u32 {
    return share.origin / VECTOR + position * select(1u, sizes.pitch / VECTOR, IS_STRIDED);
}

// One step's updates.
struct Batch {
    first: u32,  // position
    indices: array<vec4<u32>, ITEMS>,
    updates: array<vec4<u32>, ITEMS>,
}

fn load_batch(share: Share, first: u32) -> Batch {
    var batch = Batch();
    batch.first = first;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let position = first + item * DOWN;
        batch.indices[item] = vec4(NO_INDEX);
        if IS_EVEN || position < share.end {
            batch.indices[item] = load_indices_vector(vector_index(share, position));
            if !SELDOM_HITS {
                batch.updates[item] = load_updates_vector(vector_index(share, position));
            }
        }
    }
    return batch;
}

struct Update {
    along: u32,  // where it aims on the axis; sizes.length or more if there is no such update
    bits: u32,
    number: u32,  // its index in `updates`
}

fn number_in(share: Share, first: u32, turn: u32) -> u32 {
    return vector_index(share, first + turn / VECTOR * DOWN) * VECTOR + turn % VECTOR;
}

fn update_in(share: Share, batch: Batch, turn: u32) -> Update {
    let number = number_in(share, batch.first, turn);
    let is_in_row = IS_ALIGNED || number - share.origin < sizes.count;
    let along = select(NOWHERE, wrapped(batch.indices[turn / VECTOR][turn % VECTOR]), is_in_row);
    return Update(along, element_at(batch.updates[turn / VECTOR], turn % VECTOR, BITS), number);
}

// A cheap sign that the batch's updates collide: the first and the last of its first column aim at one place.
fn repeats(batch: Batch) -> bool {
    return batch.indices[0][0] == batch.indices[ITEMS - 1u][VECTOR_LENGTH - 1u];
}
