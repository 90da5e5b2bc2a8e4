// The best element of each row, or of each chunk of it: ArgMax, and TopK with k = 1.
// Each thread finds its own best. The row's threads agree on the greatest key, and then on the index that wins the tie.
// Where rows are split, a second dispatch runs this over the chunks' winners. Its `x` and `origins` are the `values`
// and `indices` of the first, so its rows have one element for each chunk, and its sizes.length counts chunks.
//
// Needs what rows.wgsl and keys.wgsl need, and
//   LAST_WINS    whether the last of equal elements wins, or the first: ArgMax's select_last_index
//   TAGS         whether to search narrow elements by `search_tagged`, or else by `search_vectors`
//   HAS_VALUES   whether the winning elements go to `values`, beside their `indices`
//   HAS_ORIGINS  whether this is that second dispatch. Its x holds one element of KEY_BITS in each word
//   CONTENDS     whether the chunks' winners meet in contest.wgsl instead of a second dispatch

# from "buffers.wgsl" import input, output with context
# from "reduce.wgsl" import row_reduction with context
# include "keys.wgsl"
# include "extremes.wgsl"
# include "rows.wgsl"
# include "workgroup.wgsl"
{{ row_reduction("row_max_key", "u32", "max") }}
{{ row_reduction("row_max_priority", "u32", "max") }}

# if CONTENDS
#   include "contest.wgsl"
# else
{{ output("indices", binding=1) }}
# endif

# if HAS_VALUES
{{ output("values", binding=2) }}
# else
fn store_values(index: u32, element: u32) {}
# endif

# if HAS_ORIGINS
{{ input("origins", binding=3) }}
# else
fn load_origins(index: u32) -> u32 { return 0u; }
# endif

const KEY_MASK = ~((1u << SPARE_BITS) - 1u);

alias PerRow = array<u32, ROWS_PER_THREAD>;

// For each of a thread's rows, its best element so far.
struct Best {
    keys: PerRow,
    // A place is an index in the row plus slice.head, since a ragged row may begin inside its first vector.
    places: PerRow,  // along the row, counted from the start of its first vector
}

// Of two equal elements, the one of higher priority wins. This turns a place into its priority, and back.
fn priority(place: u32) -> u32 {
    return select(~place, place, LAST_WINS);
}

// The key of an element in the top bits of a word, with `tag` in the bits below it. It takes fewer instructions than
// `key_of` and a shift, since a constant tag joins the other constants.
fn tagged_key(top: u32, tag: u32) -> u32 {
    const ZERO = select(0u, ZERO_KEY, IS_FLOAT) << SPARE_BITS;
    let element = top & KEY_MASK;
    let flip = REVERSAL & KEY_MASK;
    if IS_FLOAT {
        let key = select(element + (ZERO + tag), (SIGN + ZERO + tag) - element, element >= SIGN);
        return min(key, (NAN_KEY << SPARE_BITS) + tag) ^ flip;
    }
    return element ^ (select(0u, SIGN, IS_SIGNED) ^ flip ^ tag);
}

fn keep_better(best: ptr<function, Best>, row: u32, key: u32, place: u32) {
    let wins = select(key > (*best).keys[row], key >= (*best).keys[row], LAST_WINS);
    (*best).places[row] = select((*best).places[row], place, wins);
    (*best).keys[row] = max((*best).keys[row], key);
}

// Notes only where the best vector begins. `place_in_vector` looks into that one at the end.
fn search_vectors(best: ptr<function, Best>, items: Items, first: u32) {
    @unroll for (var item = 0u; item < ITEMS; item++) {
        @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
            // In the second dispatch, where RUN is 1, an element may be narrower than its word.
            let element = element_at(items[item], row, ELEMENT_BITS) & (KEY_MASK >> SPARE_BITS);
            let key = select(best_key_in(items[item]), key_of(element), RUN == 1u);
            keep_better(best, row, key, (first + item * THREADS_PER_ROW) * RUN);
        }
    }
}

// The place of the element that has `key` and wins the tie, in the vector that begins at the place `start`.
fn place_in_vector(slice: Slice, start: u32, key: u32) -> u32 {
    let position = start / RUN;
    let vector = padded(slice, position, load_x_vector(vector_index(slice, min(position, slice.last))));
    var highest = 0u;
    @unroll for (var part = 0u; part < RUN; part++) {
        let matches = key_of(element_at(vector, part, ELEMENT_BITS)) == key;
        highest = max(highest, select(0u, priority(start + part), matches));
    }
    return priority(highest);
}

// Below a narrow key there is room for a tag, the priority of the element's number in the step. One `max` finds both.
// Tags order only one step of one thread, so each step's winner trades its tag for a place.
fn search_tagged(best: ptr<function, Best>, items: Items, first: u32) {
    var tagged = PerRow();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        @unroll for (var part = 0u; part < VECTOR; part++) {
            const row = part % ROWS_PER_THREAD;
            let tag = priority(item * RUN + part / ROWS_PER_THREAD) & ~KEY_MASK;
            tagged[row] = max(tagged[row], tagged_key(top_element(items[item], part, ELEMENT_BITS), tag));
        }
    }
    @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
        let number = priority(tagged[row]) & ~KEY_MASK;
        let place = (first + number / RUN * THREADS_PER_ROW) * RUN + number % RUN;
        keep_better(best, row, tagged[row] >> SPARE_BITS, place);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);

    var own = Best();
    // A key of 0 never beats the initial one if the first wins, so the place must start as the thread's first.
    @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
        own.places[row] = slice.first * RUN;
    }
    for (var step = 0u; step < sizes.steps; step++) {
        let first = slice.first + step * STEP;
        if TAGS {
            search_tagged(&own, load_items(slice, first), first);
        } else {
            search_vectors(&own, load_items(slice, first), first);
        }
        // This shows the driver that there is no loop, which wgpu's loop guard would hide.
        if !LOOPS {
            break;
        }
    }

    let keys = row_max_key(own.keys, thread, lanes_of(group));
    var priorities = PerRow();
    @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
        priorities[row] = select(0u, priority(own.places[row]), own.keys[row] == keys[row]);
    }
    priorities = row_max_priority(priorities, thread, lanes_of(group));

    if slice.turn == 0u && slice.exists {
        @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
            var place = priority(priorities[row]);
            if !TAGS && RUN > 1u {
                place = place_in_vector(slice, place, keys[row]);
            }
            // Padding wins only where the whole chunk ranks last, and then the nearest end of the row is the answer.
            let index = min(max(place, slice.head) - slice.head, sizes.length - 1u);
# if CONTENDS
            contend(slice.outer, index);
# else
            let element = (slice.outer * sizes.length + index) * inner() + slice.column + row;
            let result = partial_index(slice, cell.chunk) + row;
            // `index` counts from the row's start, not the chunk's, so the second dispatch stores origins unchanged.
            // There `index` is only the number of the winning chunk.
            store_indices(result, select(index, load_origins(element), HAS_ORIGINS));
            store_values(result, load_x(element));
# endif
        }
    }
}
