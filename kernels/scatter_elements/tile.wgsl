// The tile of the output that a workgroup owns, ROWS x SEGMENT x COLUMNS, with its states in workgroup memory.
// The includer calls `load_originals` and `clear_tile`, applies updates to the states, and calls `store_tile`.
// With CHUNKS above 1, workgroups share out the updates and write their states for sweep.wgsl to combine.

# import "common/tensor.wgsl" as tensor with context
# if CHUNKS == 1
{{ tensor.input("data", 2, DATA_VECTOR) }}
{{ tensor.output("output", 3, DATA_VECTOR, shared=ragged) }}
# else
{{ tensor.output("partials", 2, DATA_VECTOR) }}
# endif

const TILE = ROWS * SEGMENT * COLUMNS;
// The elements of a vector lie in separate planes, and a small tile is kept REPLICAS times over, side by side.
// Both let neighbouring threads use different banks.
const PLANE = (TILE + PLANES - 1u) / PLANES * REPLICAS;
const SLOT_COUNT = PLANES * PLANE;
var<workgroup> states: array<atomic<u32>, WORDS * SLOT_COUNT>;
# include "states.wgsl"

fn slot_in_plane(plane: u32, line: u32, replica: u32, across: u32) -> u32 {
    return plane * PLANE + line * (REPLICAS * ACROSS) + (replica * ACROSS + across);
}

fn clear_tile(thread: u32) {
# for slot in range(0, PLANES * ((ROWS * SEGMENT * COLUMNS - 1) // PLANES + 1) * REPLICAS, WORKGROUP_SIZE)
    {{ "if %du + thread < SLOT_COUNT" % slot if loop.last }} {
        set_state({{ slot }}u + thread, EMPTY);
    }
# endfor
    workgroupBarrier();
}

// The state of the tile's element number `first + part`, where `first` begins a data vector.
fn total_at(first: u32, part: u32) -> State {
# if DATA_VECTOR % PLANES == 0 and not ragged
    let plane = part % PLANES;
    let cell = first / PLANES + part / PLANES;
# else
    let plane = (first + part) % PLANES;
    let cell = (first + part) / PLANES;
# endif
    let line = cell / ACROSS;
    var total = get_state(slot_in_plane(plane, line, line % REPLICAS, cell % ACROSS));
# for replica in range(1, REPLICAS)
    total = combine(total, get_state(slot_in_plane(plane, line, (line + {{ replica }}u) % REPLICAS, cell % ACROSS)));
# endfor
    return total;
}

// Where the place'th element of the tile lies in the output, or NOWHERE.
fn output_index(cell: Cell, place: u32) -> u32 {
# if is_contiguous
    let index = cell.block * TILE + place;
    return select(NOWHERE, index, place < TILE && index < OUTER * LENGTH * INNER);
# else
    let outer = cell.block * ROWS + place / (SEGMENT * COLUMNS);
    let along = cell.segment * SEGMENT + place / COLUMNS % SEGMENT;
    let column = cell.tile * COLUMNS + place % COLUMNS;
    let exists = place < TILE && outer < OUTER && along < LENGTH && column < INNER;
    return select(NOWHERE, (outer * LENGTH + along) * INNER + column, exists);
# endif
}

// One vector of the output that the tile covers.
struct Piece {
    index: u32,  // among the vectors, or NOWHERE
    first: u32,  // the place of its first element in the tile
    mask: u32,  // of the bits that are the tile's, if ragged
}

// A ragged tile's runs of RUN neighbouring elements may begin and end inside a word.
fn piece_of(cell: Cell, number: u32) -> Piece {
# if ragged
    let run = number / RUN_VECTORS * RUN;
    let start = output_index(cell, run);
    let first = number % RUN_VECTORS * DATA_VECTOR - start % DATA_VECTOR;
    var mask = vec4(0u);
#   for part in range(DATA_VECTOR)
    if first + {{ part }}u < RUN && output_index(cell, run + first + {{ part }}u) != NOWHERE {
        {{ tensor.put("output", "mask", part, "0xffffffffu >> SPARE_BITS") }}
    }
#   endfor
    return Piece(select(NOWHERE, (start + first) / DATA_VECTOR, mask.x != 0u), run + first, mask.x);
# else
    let index = output_index(cell, number * DATA_VECTOR);
    return Piece(select(NOWHERE, index / DATA_VECTOR, index != NOWHERE), number * DATA_VECTOR, 0u);
# endif
}

// The loads that a thread has in flight, from the tile's piece number `first` on.
alias Originals = array<vec4<u32>, AHEAD>;

fn load_originals(cell: Cell, first: u32) -> Originals {
    var originals = Originals();
# for turn in range(AHEAD) if CHUNKS == 1
    let piece{{ turn }} = piece_of(cell, first + {{ turn * WORKGROUP_SIZE }}u);
    if piece{{ turn }}.index != NOWHERE {
        originals[{{ turn }}] = data_vector(piece{{ turn }}.index);
    }
# endfor
    return originals;
}

fn store_piece(cell: Cell, piece: Piece, originals: vec4<u32>) {
    if piece.index == NOWHERE {
        return;
    }
    var totals = array<State, DATA_VECTOR>();
# for part in range(DATA_VECTOR)
    totals[{{ part }}] = total_at({{ ("min(piece.first + %du, TILE - 1u), 0u" if ragged else "piece.first, %du") % part }});
# endfor
# if CHUNKS == 1
    var results = vec4(0u);
#   for part in range(DATA_VECTOR)
    {{ tensor.put("output", "results", part, "finish(%s, totals[%d])" % (tensor.low("data", "originals", part), part)) }}
#   endfor
    {{ "store_output_bits(piece.index, results.x, piece.mask);" if ragged else "store_output(piece.index, results);" }}
# else
#   for word in range(WORDS)
    let start{{ word }} = ({{ word }}u * CHUNKS + cell.chunk) * (OUTER * LENGTH * INNER / DATA_VECTOR);
    store_partials(start{{ word }} + piece.index, vec4({% for part in range(4) %}totals[{{ part % DATA_VECTOR }}][{{ word }}], {% endfor %}));
#   endfor
# endif
}

// `loaded` is what `load_originals` gave for `thread`.
fn store_tile(cell: Cell, thread: u32, loaded: Originals) {
    workgroupBarrier();
    var originals = loaded;
    {{ "for (var turn = 0u; turn < TURNS; turn += AHEAD)" if TURNS > AHEAD else "let turn = 0u;" }} {
        let first = turn * WORKGROUP_SIZE + thread;
        let current = originals;
        {{ "originals = load_originals(cell, first + AHEAD * WORKGROUP_SIZE);" if TURNS > AHEAD }}
# for item in range(AHEAD)
        store_piece(cell, piece_of(cell, first + {{ item * WORKGROUP_SIZE }}u), current[{{ item }}]);
# endfor
    }
}
