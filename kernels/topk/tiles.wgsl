// Step 1 of threshold.wgsl: the best vector in each of a thread's TILES tiles, as an entry of its key and position,
// and the runner-up's key.
// A tile is every ROW_TILES-th vector of the row. Vectors that are not interior have the least key.
// So padding cannot raise the threshold: past the row's end it has the highest positions, and loses its ties.
// A ragged row's first and last vector may still hold candidates, so shortlist.wgsl always lists their tiles.
// Needs entry.wgsl, elements.wgsl, and IS_SPLIT: whether maxima.wgsl has done this already.

struct Tile {
    best: Entry,
    runner_up: u32,  // the greatest key among the other vectors
}

alias Tiles = array<Tile, TILES>;
const ROW_TILES = TILES * THREADS_PER_ROW;

# if IS_SPLIT
# from "common/buffers.wgsl" import input with context
{{ input("maxima", binding=3, width=4) }}

fn best_of_tiles(slice: Slice) -> Tiles {
    var tiles = Tiles();
    @unroll for (var tile = 0u; tile < TILES; tile++) {
        let best = load_maxima_vector(row_number(slice) * ROW_TILES + tile * THREADS_PER_ROW + slice.turn);
        tiles[tile] = Tile(entry_of(best.x, best.y), best.z);
    }
    return tiles;
}
# else
fn read_step(slice: Slice, step: u32, earlier: Tiles) -> Tiles {
    let first = step * STEP + slice.turn;
    var vectors = Items();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let position = first + item * THREADS_PER_ROW;
        let loaded = select(min(position, slice.last), position, is_inside(item));
        vectors[item] = load_x_vector(vector_index(slice, loaded));
    }
    // To save registers, NVIDIA's compiler would wait for the first of so many loads before it issues the last.
    if !LOOPS && VECTOR == 1u && ITEMS > 16u {
        workgroupBarrier();
    }
    var tiles = earlier;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let position = first + item * THREADS_PER_ROW;
        let key = select(0u, best_key_in(vectors[item]), is_inside(item) || is_interior(slice, position));
        let entry = entry_of(key, position);
        let held = tiles[item % TILES];
        let is_first = step == 0u && item < TILES;
        tiles[item % TILES].best = select(held.best, entry, is_first || overtakes(entry, held.best));
        tiles[item % TILES].runner_up = max(held.runner_up, min(key, key_in(held.best)));
    }
    return tiles;
}

fn best_of_tiles(slice: Slice) -> Tiles {
    var tiles = read_step(slice, 0u, Tiles());
    for (var step = 1u; LOOPS && step < sizes.steps; step++) {
        tiles = read_step(slice, step, tiles);
    }
    return tiles;
}
# endif
