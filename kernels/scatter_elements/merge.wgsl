// Combines the partial states of sizes.chunks chunks, and finishes the output with them.
// Threads lie ACROSS vectors of DATA_VECTOR elements and DOWN the chunks, of which each takes up to ITEMS.

# from "common/buffers.wgsl" import input, output with context
# include "common/grid.wgsl"
# include "common/packed.wgsl"
# include "reduction.wgsl"
{{ input("partials", binding=0, width=DATA_VECTOR) }}
{{ input("data", binding=1, width=DATA_VECTOR) }}
{{ output("output", binding=2, width=DATA_VECTOR) }}
{{ input("updates", binding=3) }}
# include "finish.wgsl"

const WORKGROUP_SIZE = ACROSS * DOWN;
var<workgroup> subtotals: array<u32, DATA_VECTOR * WORDS * WORKGROUP_SIZE>;

// `partials` is (word, chunk, element).
fn with_chunk(totals: Totals, chunk: u32, index: u32) -> Totals {
    var words = array<vec4<u32>, 3>();
    // Loads that no branch guards can all be in flight at once.
    let loaded = min(chunk, sizes.chunks - 1u);
    @unroll for (var word = 0u; word < WORDS; word++) {
        words[word] = load_partials_vector((word * sizes.chunks + loaded) * sizes.vectors + index);
    }
    var result = totals;
    @unroll for (var part = 0u; part < DATA_VECTOR; part++) {
        let state = State(words[0][part], words[1][part], words[2][part]);
        result[part] = combine(totals[part], select(EMPTY, state, chunk < sizes.chunks));
    }
    return result;
}

// Over the threads that share a vector. Only the first of them gets the result.
fn reduced_down(own: Totals, thread: u32) -> Totals {
    @unroll for (var number = 0u; number < DATA_VECTOR * WORDS; number++) {
        subtotals[number * WORKGROUP_SIZE + thread] = own[number / WORDS][number % WORDS];
    }
    workgroupBarrier();
    var totals = own;
    if thread < ACROSS {
        @unroll for (var other = ACROSS; other < WORKGROUP_SIZE; other += ACROSS) {
            @unroll for (var part = 0u; part < DATA_VECTOR; part++) {
                var state = EMPTY;
                @unroll for (var word = 0u; word < WORDS; word++) {
                    state[word] = subtotals[(part * WORDS + word) * WORKGROUP_SIZE + other + thread];
                }
                totals[part] = combine(totals[part], state);
            }
        }
    }
    return totals;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let wanted = cell_of(group).block * ACROSS + thread % ACROSS;
    let index = min(wanted, sizes.vectors - 1u);
    let originals = load_data_vector(index);

    var totals = Totals();
    @unroll for (var part = 0u; part < DATA_VECTOR; part++) {
        totals[part] = EMPTY;
    }
    @unroll for (var item = 0u; item < ITEMS; item++) {
        totals = with_chunk(totals, item * DOWN + thread / ACROSS, index);
    }
    if DOWN > 1u {
        totals = reduced_down(totals, thread);
    }

    if thread < ACROSS && wanted == index {
        store_output_vector(index, finish_vector(originals, totals));
    }
}
