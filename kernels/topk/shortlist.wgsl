// The vectors of a row that are read again to find their candidates. Of most tiles that reach the threshold that is
// only the best vector. Those whose runner-up reaches it too are read whole. Needs tiles.wgsl, groups.wgsl, SHORTLISTS,
// and LONG_TILES: whether a tile has sizes.tile_length vectors, and not one.

// A row has one shortlist for single vectors and one for whole tiles, which it names by their first positions.
// All hold a candidate but for a ragged row's two ends. So a full shortlist has more than CAPACITY candidates, and its
// overflow needs no test of its own.
const SHORTLIST = select(1u, CAPACITY + 3u, SHORTLISTS);
const SHORTLIST_PLACES = select(1u, 2u, LONG_TILES) * SHORTLIST;
var<workgroup> shortlists: array<array<u32, SHORTLIST_PLACES>, ROWS>;
// The whole tiles count in the upper half of the word, so that one atomic serves both.
var<workgroup> shortlist_counts: array<atomic<u32>, ROWS>;

fn halves_of(counts: u32) -> vec2<u32> {
    return select(vec2(counts, 0u), vec2(counts & 0xffffu, counts >> 16u), LONG_TILES);
}

fn clear_shortlists(thread: u32) {
    @unroll for (var first = 0u; first < SHORTLIST_PLACES; first += THREADS_PER_ROW) {
        let place = first + thread % THREADS_PER_ROW;
        if SHORTLISTS && place < SHORTLIST_PLACES {
            shortlists[row_counted_by(thread)][place] = 0u;
        }
    }
    if thread < ROWS {
        atomicStore(&shortlist_counts[thread], 0u);
    }
}

// No other vector of the tile beats this. One that ties with the best comes after it.
fn bound_of_others(tile: Tile) -> Entry {
    return entry_of(tile.runner_up, select(0u, index_in(tile.best) + ROW_TILES, tile.runner_up == key_in(tile.best)));
}

// `hits` has a bit for each of the thread's tiles that reaches the threshold.
fn shortlist_tiles(slice: Slice, row: u32, tiles: Tiles, hits: u32) {
    // A ragged row's ends were left out of the maxima.
    var ends = 0u;
    if IS_RAGGED {
        let last_tile = slice.last % ROW_TILES;
        ends = u32(slice.turn == 0u);
        ends |= u32(slice.turn == last_tile % THREADS_PER_ROW) << (last_tile / THREADS_PER_ROW);
    }
    if (hits | ends) == 0u {
        return;
    }
    var wholes = 0u;
    if LONG_TILES {
        wholes = ends;
        @unroll for (var tile = 0u; tile < TILES; tile++) {
            wholes |= select(1u << tile, 0u, beats(thresholds[row], bound_of_others(tiles[tile])));
        }
    }
    let singles = (hits | ends) & ~wholes;
    var places = halves_of(atomicAdd(&shortlist_counts[row], countOneBits(singles) + (countOneBits(wholes) << 16u)));
    @unroll for (var tile = 0u; tile < TILES; tile++) {
        let first = tile * THREADS_PER_ROW + slice.turn;
        if (singles & (1u << tile)) != 0u && places.x < SHORTLIST {
            shortlists[row][places.x] = select(first, index_in(tiles[tile].best), LONG_TILES);
            places.x++;
        }
        if (wholes & (1u << tile)) != 0u && places.y < SHORTLIST {
            shortlists[row][SHORTLIST + places.y] = first;
            places.y++;
        }
    }
}

// How many single vectors, and how many whole tiles.
fn shortlist_lengths(row: u32) -> vec2<u32> {
    return min(halves_of(atomicLoad(&shortlist_counts[row])), vec2(SHORTLIST));
}

// The position of one of those vectors. The single ones come first.
fn shortlisted(row: u32, lengths: vec2<u32>, number: u32) -> u32 {
    let is_single = !LONG_TILES || number < lengths.x;
    let in_wholes = number - lengths.x;
    let position = shortlists[row][select(SHORTLIST + in_wholes / sizes.tile_length, number, is_single)];
    return position + select(in_wholes % sizes.tile_length * ROW_TILES, 0u, is_single);
}
