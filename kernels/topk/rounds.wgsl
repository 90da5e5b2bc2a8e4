// Short rows and small K. Each thread sorts its best elements in registers. Then, in each of K rounds, the row's
// threads take the best of all their heads. A thread that has a row to itself is done after sorting.
// A thread stores STORE_VECTOR results at once.

# from "common/buffers.wgsl" import output with context
# from "common/reduce.wgsl" import reduction with context
# include "common/workgroup.wgsl"
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "entry.wgsl"
# include "elements.wgsl"
{{ output("values", binding=1, width=STORE_VECTOR) }}
{{ output("indices", binding=2, width=STORE_VECTOR) }}
{{ reduction("max_of_threads", "u32", "max", threads=THREADS_PER_ROW, stride=COLUMNS) }}

const KEPT = min(K, ITEMS * VECTOR);
// The thread's best entries, the best first.
var<private> kept: array<Entry, KEPT>;

// `number` counts the thread's elements.
fn entry_among(items: Items, turn: u32, number: u32) -> Entry {
    if number >= ITEMS * VECTOR {
        return NO_ENTRY;
    }
    let key = key_of(element_at(items[number / VECTOR], number % VECTOR, KEY_BITS));
    return entry_of(key, (turn + number / VECTOR * THREADS_PER_ROW) * VECTOR + number % VECTOR);
}

fn max_in_row(value: u32, thread: u32, lanes: u32) -> u32 {
    // Where shuffles cannot serve, the last call may still be reading workgroup memory.
    if THREADS_PER_ROW * COLUMNS > lanes || countOneBits(COLUMNS) > 1u {
        workgroupBarrier();
    }
    return max_of_threads(value, thread, lanes);
}

# if IS_NARROW
#   include "network.wgsl"

fn best_head(thread: u32, lanes: u32) -> Entry {
    return max_in_row(kept[0], thread, lanes);
}
# else
// By insertion. Elements come in the order of their indices, so one that only ties stays behind.
fn keep_best(items: Items, turn: u32) {
    @unroll for (var number = 0u; number < ITEMS * VECTOR; number++) {
        let entry = entry_among(items, turn, number);
        var carried = entry;
        @unroll for (var slot = 0u; slot < min(number + 1u, KEPT); slot++) {
            let held = kept[slot];
            let moves = slot == number || overtakes(entry, held);
            kept[slot] = select(held, carried, moves);
            carried = select(carried, held, moves);
        }
    }
}

fn best_head(thread: u32, lanes: u32) -> Entry {
    let key = max_in_row(key_in(kept[0]), thread, lanes);
    let least_index = ~max_in_row(select(0u, ~index_in(kept[0]), key_in(kept[0]) == key), thread, lanes);
    return entry_of(key, least_index);
}
# endif

fn take_best(thread: u32, lanes: u32) -> Entry {
    let best = best_head(thread, lanes);
    let was_own = select(index_in(kept[0]) == index_in(best), all(kept[0] == best), IS_NARROW);
    @unroll for (var slot = 1u; slot < KEPT; slot++) {
        kept[slot - 1u] = select(kept[slot - 1u], kept[slot], was_own);
    }
    kept[KEPT - 1u] = select(kept[KEPT - 1u], NO_ENTRY, was_own);
    return best;
}

fn store(slice: Slice, rank: u32, entries: array<Entry, STORE_VECTOR>) {
    var elements = vec4(0u);
    var numbers = vec4(0u);
    @unroll for (var part = 0u; part < STORE_VECTOR; part++) {
        numbers[part] = index_in(entries[part]);
        elements |= placed(element_with(slice, key_in(entries[part]), numbers[part]), part, KEY_BITS);
    }
    if slice.exists {
        let place = ((slice.outer * K + rank) * inner() + slice.column) / STORE_VECTOR;
        store_values_vector(place, elements);
        store_indices_vector(place, numbers);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let slice = slice_of(cell_of(group.id), thread);
    keep_best(load_items(slice, slice.turn), slice.turn);

    // The threads hold on to the results in turn, so that they store side by side.
    const AT_ONCE = THREADS_PER_ROW * STORE_VECTOR;
    @unroll for (var first = 0u; first < K; first += AT_ONCE) {
        var results = array<Entry, STORE_VECTOR>();
        @unroll for (var rank = first; rank < min(first + AT_ONCE, K); rank++) {
            var best = kept[min(rank, KEPT - 1u)];
            if THREADS_PER_ROW > 1u {
                best = take_best(thread, lanes_of(group));
            }
            if slice.turn == (rank - first) / STORE_VECTOR {
                results[rank % STORE_VECTOR] = best;
            }
        }
        if first + slice.turn * STORE_VECTOR < K {
            store(slice, first + slice.turn * STORE_VECTOR, results);
        }
    }
}
