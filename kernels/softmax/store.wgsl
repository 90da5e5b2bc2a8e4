// Normalise weights and write them to y. Needs rows.wgsl, statistics.wgsl, and STORES_HALVES, to bind y as f16.
// `store_vector` has three forms. `is_whole` promises that all of the vector lies in the row.

# from "common/buffers.wgsl" import output with context

const EXPONENT = select(0x7f800000u, 0x7c000000u, IS_HALF);
// A NaN as float32, and in its top half as float16. It stays one whatever is ORed into it.
const NAN = 0x7fff0000u;

// The results for one vector. `nans` has a NaN's bits for each element whose row has no answer, and otherwise zeros.
struct Results {
    values: array<f32, 8>,
    nans: vec4<u32>,
}

// pack2x16float may flush subnormals, so each value is first raised to where its bits are 0x0400 higher:
// a normal one is doubled, and a subnormal one gains the least normal.
fn packed_halves(values: vec2<f32>) -> u32 {
    const LEAST_NORMAL = vec2(0x1p-14f);
    return pack2x16float(values + max(values, LEAST_NORMAL)) - 0x04000400u;
}

fn packed(results: Results) -> vec4<u32> {
    var vector = results.nans;
    @unroll for (var word = 0u; word < 4u; word++) {
        let halves = packed_halves(vec2(results.values[2u * word], results.values[2u * word + 1u]));
        vector[word] |= select(bitcast<u32>(results.values[word]), halves, IS_HALF);
    }
    return vector;
}

# if STORES_HALVES
// With `shader-f16`, a lone float16 takes a plain store, and not two atomics.
// The harness moves this directive to the top of the shader.
enable f16;
@group(0) @binding(1) var<storage, read_write> y: array<f16>;

fn store_vector(slice: Slice, position: u32, results: Results, is_whole: bool) {
    y[vector_index(slice, position)] = f16(bitcast<f32>(bitcast<u32>(results.values[0]) | (results.nans.x << 16u)));
}
# elif IS_RAGGED
// A vector is one word here, and rows that share it each set their own half.
{{ output("y", binding=1, width=VECTOR, shared=true) }}

fn store_vector(slice: Slice, position: u32, results: Results, is_whole: bool) {
    let mask = select(row_mask(slice, position).x, 0xffffffffu, is_whole);
    store_y_bits(vector_index(slice, position), packed(results).x, mask);
}
# else
{{ output("y", binding=1, width=VECTOR) }}

fn store_vector(slice: Slice, position: u32, results: Results, is_whole: bool) {
    store_y_vector(vector_index(slice, position), packed(results));
}
# endif

// `rows` are the statistics of the whole rows, from whose peaks `weights` are measured.
fn store_items(slice: Slice, first: u32, weights: Weights, rows: Statistics) {
    var scales = Sums();
    var results = Results();
    @unroll for (var part = 0u; part < VECTOR; part++) {
        const row = part % ROWS_PER_THREAD;
        scales[row] = 1.0 / rows.sums[row];
        // A peak of NaN or either infinity leaves the row without an answer.
        let has_answer = (top_of_rough(rows.peaks[row]) & EXPONENT) != EXPONENT;
        results.nans |= placed(select(NAN >> SPARE_BITS, 0u, has_answer), part, ELEMENT_BITS);
    }
    @unroll for (var item = 0u; item < ITEMS; item++) {
        @unroll for (var part = 0u; part < VECTOR; part++) {
            results.values[part] = weights[item][part] * scales[part % ROWS_PER_THREAD];
        }
        let position = first + item * THREADS_PER_ROW;
        if is_inside(item) || position <= slice.last {
            store_vector(slice, position, results, is_inside(item));
        }
    }
}
