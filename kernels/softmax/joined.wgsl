// Store ragged rows in whole vectors, without atomics. A vector in which one row ends and the next begins is stored by
// the earlier row, to which the later one hands its part.
// Needs store.wgsl, one step, rows no shorter than a vector, and blocks of rows that fill whole vectors.

# from "common/buffers.wgsl" import output_end with context
{{ output_end("y", width=VECTOR) }}

var<workgroup> first_vectors: array<vec4<u32>, DEPTH>;

// Threads past the tensor must call it too.
fn store_joined(slice: Slice, weights: Weights, rows: Statistics, thread: u32) {
    let scaling = scaling_of(rows);
    var results = Items();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        results[item] = results_of(weights[item], scaling);
    }
    let row = thread / THREADS_PER_ROW;
    if thread % THREADS_PER_ROW == 0u {
        first_vectors[row] = results[0];
    }
    workgroupBarrier();
    // The block's last row ends with a whole vector, and so takes nothing from the first.
    let next = first_vectors[(row + 1u) % DEPTH];
    const PER_WORD = 32u / ELEMENT_BITS;
    let y_words = (sizes.outer * sizes.length + PER_WORD - 1u) / PER_WORD;
    let own = row_mask(slice, slice.last);
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let position = slice.turn + item * THREADS_PER_ROW;
        if slice.exists && (position > 0u || slice.head == 0u) {
            if item < INSIDE_ITEMS {
                store_y_vector(vector_index(slice, position), results[item]);
            } else if position <= slice.last {
                let joined = (results[item] & own) | (next & ~own);
                let vector = select(results[item], joined, position == slice.last);
                store_y_up_to(vector_index(slice, position), vector, y_words);
            }
        }
    }
}
