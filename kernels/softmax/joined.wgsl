// Store ragged rows in whole vectors, without atomics. A vector in which one row ends and the next begins is stored by
// the earlier row, to which the later one hands its part.
// Needs store.wgsl, one step, rows no shorter than a vector, and blocks of rows that fill whole vectors.

var<workgroup> first_vectors: array<vec4<u32>, DEPTH>;

// Stores must end with y's last word, which may lie inside a vector.
fn store_up_to_end(index: u32, vector: vec4<u32>) {
    const PER_WORD = 32u / ELEMENT_BITS;
    const WORDS = VECTOR / PER_WORD;
    let words = (sizes.outer * sizes.length + PER_WORD - 1u) / PER_WORD;
    if words % WORDS == 0u || index < words / WORDS {
        store_y_vector(index, vector);
    } else {
        @unroll for (var word = 0u; word + 1u < WORDS; word++) {
            if word < words % WORDS {
                store_y_word(index * WORDS + word, vector[word]);
            }
        }
    }
}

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
    let own = row_mask(slice, slice.last);
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let position = slice.turn + item * THREADS_PER_ROW;
        if slice.exists && (position > 0u || slice.head == 0u) {
            if item < INSIDE_ITEMS {
                store_y_vector(vector_index(slice, position), results[item]);
            } else if position <= slice.last {
                let joined = (results[item] & own) | (next & ~own);
                store_up_to_end(vector_index(slice, position), select(results[item], joined, position == slice.last));
            }
        }
    }
}
