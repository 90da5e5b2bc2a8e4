// Step 3 of threshold.wgsl: list the elements that reach their row's threshold, up to CAPACITY of them.
// Needs tiles.wgsl, groups.wgsl, shortlist.wgsl, and
//   SHORTLISTS  whether the tiles that hold candidates are read again. If not, a tile is one element
//   PIECE       how much of such a vector a thread searches: all VECTOR elements, or one if there are threads enough
//   SEARCHED    how many pieces it reads at once
//   SHARES      how many workgroups list the same candidates. Each ranks those of every SHARES-th piece

// A tally counts all candidates and, in the bits below, those that this workgroup ranks. One atomic then serves both.
const OWN_BITS = select(0u, 10u, SHARES > 1u);
const OWN_MASK = (1u << OWN_BITS) - 1u;
var<workgroup> tallies: array<atomic<u32>, ROWS>;
var<workgroup> own_places: array<u32, select(1u, CAPACITY, SHARES > 1u)>;
// The greatest tally among the rows that overflow, or have more candidates than their threads can rank at once.
// It stays 0 if there are none, which spares most rows an atomic. Only for ROWS > 1, where SHARES is 1.
var<workgroup> greatest_tally: atomic<u32>;

fn all_in(tally: u32) -> u32 {
    return tally >> OWN_BITS;
}

fn own_in(tally: u32) -> u32 {
    return select(tally, tally & OWN_MASK, SHARES > 1u);
}

fn clear_candidates(thread: u32) {
    let row = row_counted_by(thread);
    @unroll for (var first = 0u; first < CAPACITY; first += THREADS_PER_ROW) {
        let place = first + thread % THREADS_PER_ROW;
        if place < CAPACITY {
            set_listed(row, place, NO_ENTRY);
            if SHARES > 1u {
                own_places[place] = 0u;
            }
        }
    }
    if thread < ROWS {
        atomicStore(&tallies[thread], 0u);
        atomicStore(&greatest_tally, 0u);
    }
    clear_shortlists(thread);
}

// Counts `count` more candidates, and returns the tally before. That goes on past CAPACITY, which shows an overflow.
fn reserve(row: u32, count: u32, is_own: bool) -> u32 {
    let before = atomicAdd(&tallies[row], count * ((1u << OWN_BITS) + u32(is_own)));
    if ROWS > 1u && before + count > min(THREADS_PER_ROW / THREADS_PER_RANK, CAPACITY) {
        atomicMax(&greatest_tally, before + count);
    }
    return before;
}

// `tally` is what `reserve` gave for it, and the result is that for the next.
fn append(row: u32, tally: u32, is_own: bool, entry: Entry) -> u32 {
    if all_in(tally) < CAPACITY {
        set_listed(row, all_in(tally), entry);
        if is_own {
            own_places[own_in(tally)] = all_in(tally);
        }
    }
    return tally + (1u << OWN_BITS) + u32(is_own);
}

fn is_own_piece(cell: Cell, piece: u32) -> bool {
    return SHARES > 1u && piece % SHARES == cell.share;
}

// For several tiles of one element, without shares. Branches would take longer than storing what is not listed too,
// for which each thread has a place after the list.
fn append_tiles(row: u32, turn: u32, tiles: Tiles, hits: u32) {
    let first = reserve(row, countOneBits(hits), false);
    @unroll for (var tile = 0u; tile < TILES; tile++) {
        let place = first + countOneBits(hits % (1u << tile));
        let is_listed = ((hits & (1u << tile)) != 0u) & (place < CAPACITY);
        set_listed(row, select(CAPACITY + turn, place, is_listed), tiles[tile].best);
    }
}

// Of the PIECE elements from part `first` of the vector at `position` on.
fn search_piece(cell: Cell, row: u32, position: u32, first: u32, piece: vec4<u32>) {
    let slice = slice_of_row(cell, row);
    var keys = array<u32, PIECE>();
    var hits = 0u;
    @unroll for (var part = 0u; part < PIECE; part++) {
        keys[part] = key_of(element_at(piece, part, KEY_BITS));
        let exists = index_in_row(slice, position, select(0u, first + part, IS_RAGGED)) < sizes.length;
        if exists & !beats(thresholds[row], entry_of(keys[part], position)) {
            hits |= 1u << part;
        }
    }
    if hits != 0u {
        let is_own = is_own_piece(cell, position + first);
        var tally = reserve(row, countOneBits(hits), is_own);
        @unroll for (var part = 0u; part < PIECE; part++) {
            if (hits & (1u << part)) != 0u {
                tally = append(row, tally, is_own, entry_of(keys[part], index_in_row(slice, position, first + part)));
            }
        }
    }
}

// Looking into a vector takes many instructions, so the few that matter are shared out: a thread for each piece.
fn search_shortlist(cell: Cell, thread: u32) {
    const PIECES = VECTOR / PIECE;
    let row = row_counted_by(thread);
    let slice = slice_of_row(cell, row);
    let lengths = shortlist_lengths(row);
    let count = (lengths.x + lengths.y * sizes.tile_length) * PIECES;
    let part = thread % PIECES * PIECE;
    for (var first = thread % THREADS_PER_ROW; first < count; first += SEARCHED * THREADS_PER_ROW) {
        var positions = array<u32, SEARCHED>();
        var pieces = array<vec4<u32>, SEARCHED>();
        @unroll for (var turn = 0u; turn < SEARCHED; turn++) {
            let number = first + turn * THREADS_PER_ROW;
            if number < count {
                positions[turn] = shortlisted(row, lengths, number / PIECES);
                let vector = vector_index(slice, min(positions[turn], slice.last));
                pieces[turn] = select(load_x_vector(vector), vec4(load_x(vector * VECTOR + part)), PIECE == 1u);
            }
        }
        @unroll for (var turn = 0u; turn < SEARCHED; turn++) {
            if first + turn * THREADS_PER_ROW < count {
                search_piece(cell, row, positions[turn], part, pieces[turn]);
            }
        }
    }
}

// Returns the row's tally or, with several rows, `greatest_tally`.
// Either is uniform, so a loop on it may hold barriers.
fn list_candidates(cell: Cell, thread: u32, tiles: Tiles) -> u32 {
    let row = row_loaded_by(thread);
    var hits = 0u;
    @unroll for (var tile = 0u; tile < TILES; tile++) {
        if !beats(thresholds[row], tiles[tile].best) {
            hits |= 1u << tile;
        }
    }
    if SHORTLISTS {
        shortlist_tiles(slice_of(cell, thread), row, tiles, hits);
        workgroupBarrier();
        search_shortlist(cell, thread);
    } else if hits != 0u && TILES == 1u {
        let is_own = is_own_piece(cell, turn_of(thread));
        _ = append(row, reserve(row, 1u, is_own), is_own, tiles[0].best);
    } else if hits != 0u {
        append_tiles(row, turn_of(thread), tiles, hits);
    }
    if ROWS == 1u {
        return workgroupUniformLoad(&tallies[0]);
    }
    return workgroupUniformLoad(&greatest_tally);
}
