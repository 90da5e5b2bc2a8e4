// The tile of the output that a workgroup owns, with its states in workgroup memory. It is ROWS rows of a segment
// of the axis by a strip of COLUMNS columns. A place counts its elements in that order.
// The includer calls `load_originals` for its elements of `data`, and `clear_tile`. It then applies updates to the
// states, and calls `store_tile`.
//
// Needs cells.wgsl, common/packed.wgsl, reduction.wgsl, and what `Tile.constants` in tiles.py gives:
//   SEGMENT, sizes.segment   the room for a segment, and its length
//   PLANES, PLANE, REPLICAS  see `states`
//   IS_ONE_RUN               whether a tile is contiguous in the output. If not, it is a run of COLUMNS at each offset
//   DATA_VECTOR              the elements that a thread stores at once. A run takes up to RUN_VECTORS of those
//   IS_RAGGED                whether runs may begin and end inside a word. Then a vector is one word
//   PIECES, AHEAD            the vectors that a thread stores, and how many of them it loads at a time
//   IS_SPLIT                 whether the states go to `partials`, for merge.wgsl to finish

# from "common/buffers.wgsl" import input, output with context
# if IS_SPLIT
{{ output("partials", binding=2, width=DATA_VECTOR) }}
# else
{{ input("data", binding=2, width=DATA_VECTOR) }}
{{ output("output", binding=3, width=DATA_VECTOR, shared=IS_RAGGED) }}
# endif

# include "finish.wgsl"

// Consecutive places lie in different planes, and a small tile is kept REPLICAS times over, side by side in a plane.
// Both let neighbouring threads use different banks. Each word of a state has its own PLANES planes.
var<workgroup> states: array<atomic<u32>, WORDS * PLANES * PLANE>;

fn slot_of(place: u32, replica: u32) -> u32 {
    if REPLICAS == 1u {
        return place;
    }
    return (place / PLANES * REPLICAS + replica) * PLANES + place % PLANES;
}

# macro word_at(slot, word)
states[(({{ word }}) * PLANES + {{ slot }} % PLANES) * PLANE + {{ slot }} / PLANES]{{ "" -}}
# endmacro
# include "states.wgsl"

fn clear_tile(thread: u32) {
    @unroll for (var first = 0u; first < PLANE; first += WORKGROUP_SIZE) {
        if first + WORKGROUP_SIZE <= PLANE || first + thread < PLANE {
            @unroll for (var plane = 0u; plane < WORDS * PLANES; plane++) {
                atomicStore(&states[plane * PLANE + (first + thread)], EMPTY[plane / PLANES]);
            }
        }
    }
    workgroupBarrier();
}

fn state_at(plane: u32, index: u32) -> State {
    var state = EMPTY;
    @unroll for (var word = 0u; word < WORDS; word++) {
        state[word] = atomicLoad(&states[(word * PLANES + plane) * PLANE + index]);
    }
    return state;
}

// The state of one element of the vector at `place`, over all replicas.
fn total_at(place: u32, part: u32) -> State {
    // A ragged vector's elements may lie outside the tile, and then any state will do.
    let own = min(place + part, ROWS * SEGMENT * COLUMNS - 1u);
    // Drivers miss that the plane is a constant where vectors begin in the first.
    const IS_IN_STEP = !IS_RAGGED && DATA_VECTOR % PLANES == 0u;
    let plane = select(own, part, IS_IN_STEP) % PLANES;
    let first = select(own / PLANES, place / PLANES + part / PLANES, IS_IN_STEP) * REPLICAS;
    // Threads whose replicas begin in one bank take them in different orders.
    let rotation = first / BANKS;
    var total = state_at(plane, first + rotation % REPLICAS);
    @unroll for (var replica = 1u; replica < REPLICAS; replica++) {
        total = combine(total, state_at(plane, first + (rotation + replica) % REPLICAS));
    }
    return total;
}

// The part of a tile that lies inside the output.
struct Tile {
    start: u32,  // the index of its first element
    runs: u32,
    run_length: u32,
    chunk: u32,
}

fn tile_of(cell: Coordinates) -> Tile {
    let row = cell.block * ROWS;
    let along = cell.segment * sizes.segment;
    let column = cell.strip * COLUMNS;
    let start = (row * sizes.length + along) * sizes.inner + column;
    let lines = min(ROWS, sizes.outer - row) * min(sizes.segment, sizes.length - along);
    if IS_ONE_RUN {
        return Tile(start, 1u, lines * COLUMNS, cell.chunk);
    }
    return Tile(start, lines, min(COLUMNS, sizes.inner - column), cell.chunk);
}

// A vector of the output that the tile covers, if ragged only in part.
struct Piece {
    exists: bool,
    index: u32,  // among the output's vectors
    place: u32,  // of its first element
    offset: u32,  // of that element in its run. Like the place, it wraps below zero if that is another tile's
}

fn piece_of(tile: Tile, number: u32) -> Piece {
    let run = select(number / RUN_VECTORS, 0u, IS_ONE_RUN);
    let start = tile.start + run * sizes.inner;
    let lead = select(0u, start % DATA_VECTOR, IS_RAGGED);
    let vector = number - run * RUN_VECTORS;
    let offset = vector * DATA_VECTOR - lead;
    let exists = run < tile.runs && vector * DATA_VECTOR < lead + tile.run_length;
    return Piece(exists, start / DATA_VECTOR + vector, run * COLUMNS + offset, offset);
}

// The vectors of `data` that a thread has in flight, from the tile's piece number `first` on.
alias Originals = array<vec4<u32>, AHEAD>;

fn load_originals(tile: Tile, first: u32) -> Originals {
    var originals = Originals();
# if not IS_SPLIT
    @unroll for (var turn = 0u; turn < AHEAD; turn++) {
        let piece = piece_of(tile, first + turn * WORKGROUP_SIZE);
        if piece.exists {
            originals[turn] = load_data_vector(piece.index);
        }
    }
# endif
    return originals;
}

fn store_piece(tile: Tile, piece: Piece, originals: vec4<u32>) {
    var totals = Totals();
    @unroll for (var part = 0u; part < DATA_VECTOR; part++) {
        totals[part] = total_at(piece.place, part);
    }
# if IS_SPLIT
    // `partials` is (word, chunk, element).
    let vectors = sizes.outer * sizes.length * sizes.inner / DATA_VECTOR;
    @unroll for (var word = 0u; word < WORDS; word++) {
        var words = vec4(0u);
        @unroll for (var part = 0u; part < DATA_VECTOR; part++) {
            words[part] = totals[part][word];
        }
        store_partials_vector((word * sizes.chunks + tile.chunk) * vectors + piece.index, words);
    }
# elif IS_RAGGED
    var mask = 0u;
    @unroll for (var part = 0u; part < DATA_VECTOR; part++) {
        mask |= select(0u, (0xffffffffu >> SPARE_BITS) << (part * BITS), piece.offset + part < tile.run_length);
    }
    store_output_bits(piece.index, finish_vector(originals, totals).x, mask);
# else
    store_output_vector(piece.index, finish_vector(originals, totals));
# endif
}

// `loaded` is what `load_originals` gave for `thread`.
fn store_tile(tile: Tile, thread: u32, loaded: Originals) {
    workgroupBarrier();
    var next = loaded;
    var first = thread;
    loop {
        let originals = next;
        let following = first + AHEAD * WORKGROUP_SIZE;
        if PIECES > AHEAD {
            next = load_originals(tile, following);
        }
        @unroll for (var turn = 0u; turn < AHEAD; turn++) {
            let piece = piece_of(tile, first + turn * WORKGROUP_SIZE);
            if piece.exists {
                store_piece(tile, piece, originals[turn]);
            }
        }
        if PIECES == AHEAD || following >= PIECES * WORKGROUP_SIZE {
            break;
        }
        first = following;
    }
}
