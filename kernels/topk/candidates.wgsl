// Step 3 of threshold.wgsl: list the elements that reach their row's threshold, up to CAPACITY of them.
// Needs tiles.wgsl, groups.wgsl, shortlist.wgsl, and
//   SHORTLISTS  whether the tiles that hold candidates are read again. If not, a tile is one element
//   SEARCHED    how many of their vectors a thread reads at once
//   SHARES      how many workgroups list the same candidates. Each ranks those at every SHARES-th position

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

// A thread's next place in a list, as a tally, and what each of its candidates adds to that.
struct Cursor {
    tally: u32,
    step: u32,
}

// The tally counts on past CAPACITY, which is how an overflow shows.
fn reserve(cell: Cell, row: u32, position: u32, count: u32) -> Cursor {
    let step = (1u << OWN_BITS) + u32(SHARES > 1u && position % SHARES == cell.share);
    let before = atomicAdd(&tallies[row], count * step);
    if ROWS > 1u && before + count > min(THREADS_PER_ROW / THREADS_PER_RANK, CAPACITY) {
        atomicMax(&greatest_tally, before + count);
    }
    return Cursor(before, step);
}

fn append(row: u32, cursor: ptr<function, Cursor>, entry: Entry) {
    let place = all_in((*cursor).tally);
    if place < CAPACITY {
        set_listed(row, place, entry);
        if ((*cursor).step & OWN_MASK) != 0u {
            own_places[own_in((*cursor).tally)] = place;
        }
    }
    (*cursor).tally += (*cursor).step;
}

fn search_vector(cell: Cell, row: u32, position: u32, vector: vec4<u32>) {
    let slice = slice_of_row(cell, row);
    var keys = array<u32, VECTOR>();
    var hits = 0u;
    @unroll for (var part = 0u; part < VECTOR; part++) {
        keys[part] = key_of(element_at(vector, part, KEY_BITS));
        let exists = index_in_row(slice, position, select(0u, part, IS_RAGGED)) < sizes.length;
        hits |= select(0u, 1u << part, exists & !beats(thresholds[row], entry_of(keys[part], position)));
    }
    if hits != 0u {
        var cursor = reserve(cell, row, position, countOneBits(hits));
        @unroll for (var part = 0u; part < VECTOR; part++) {
            if (hits & (1u << part)) != 0u {
                append(row, &cursor, entry_of(keys[part], index_in_row(slice, position, part)));
            }
        }
    }
}

// Looking into a vector takes many instructions, so the few that matter are shared out: a thread for each.
fn search_shortlist(cell: Cell, thread: u32) {
    let row = row_counted_by(thread);
    let lengths = shortlist_lengths(row);
    let count = lengths.x + lengths.y * sizes.tile_length;
    for (var first = thread % THREADS_PER_ROW; first < count; first += SEARCHED * THREADS_PER_ROW) {
        var positions = array<u32, SEARCHED>();
        var vectors = array<vec4<u32>, SEARCHED>();
        @unroll for (var turn = 0u; turn < SEARCHED; turn++) {
            let number = first + turn * THREADS_PER_ROW;
            if number < count {
                positions[turn] = shortlisted(row, lengths, number);
                vectors[turn] = vector_at(slice_of_row(cell, row), positions[turn]);
            }
        }
        @unroll for (var turn = 0u; turn < SEARCHED; turn++) {
            if first + turn * THREADS_PER_ROW < count {
                search_vector(cell, row, positions[turn], vectors[turn]);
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
        hits |= select(1u << tile, 0u, beats(thresholds[row], tiles[tile].best));
    }
    if SHORTLISTS {
        shortlist_tiles(slice_of(cell, thread), row, tiles, hits);
        workgroupBarrier();
        search_shortlist(cell, thread);
    } else if hits != 0u {
        var cursor = reserve(cell, row, turn_of(thread), countOneBits(hits));
        @unroll for (var tile = 0u; tile < TILES; tile++) {
            if (hits & (1u << tile)) != 0u {
                append(row, &cursor, tiles[tile].best);
            }
        }
    }
    if ROWS == 1u {
        return workgroupUniformLoad(&tallies[0]);
    }
    return workgroupUniformLoad(&greatest_tally);
}
