// Normalise weights and write them to y. Needs rows.wgsl, statistics.wgsl, and
//   STORES_HALVES  whether to bind y as f16
//   JOINS_ROWS     whether ragged rows are stored by joined.wgsl
// `store_vector` has three forms. `is_whole` promises that all of the vector lies in the row.

# from "common/buffers.wgsl" import output with context

// A NaN as float32, and in its top half as float16. It stays one whatever is ORed into it.
const NAN = 0x7fff0000u;

// What turns a vector's weights into results.
struct Scaling {
    scales: Sums,
    nans: vec4<u32>,  // a NaN's bits for each element whose row has no answer, and otherwise zeros
}

// `rows` are the statistics of the whole rows, from whose peaks the weights are measured.
fn scaling_of(rows: Statistics) -> Scaling {
    var scaling = Scaling();
    @unroll for (var part = 0u; part < VECTOR; part++) {
        const row = part % ROWS;
        scaling.scales[row] = 1.0 / rows.sums[row];
        // A peak of NaN or either infinity leaves the row without an answer. The finite keys lie between theirs.
        let has_answer = rows.peaks[row] - 1u < 2u * ZERO_KEY - 1u;
        scaling.nans |= placed(select(NAN >> SPARE_BITS, 0u, has_answer), part, ELEMENT_BITS);
    }
    return scaling;
}

// pack2x16float may flush subnormals, so each value is first raised to where its bits are 0x0400 higher:
// a normal one is doubled, and a subnormal one gains the least normal.
fn packed_halves(values: vec2<f32>) -> u32 {
    const LEAST_NORMAL = vec2(0x1p-14f);
    return pack2x16float(values + max(values, LEAST_NORMAL)) - 0x04000400u;
}

// A vector of y.
fn results_of(weights: VectorWeights, scaling: Scaling) -> vec4<u32> {
    var values = array<f32, 8>();
    @unroll for (var part = 0u; part < VECTOR; part++) {
        values[part] = weights[part] * scaling.scales[part % ROWS];
    }
    var vector = scaling.nans;
    @unroll for (var word = 0u; word < 4u; word++) {
        let halves = packed_halves(vec2(values[2u * word], values[2u * word + 1u]));
        vector[word] |= select(bitcast<u32>(values[word]), halves, IS_HALF);
    }
    return vector;
}

# if STORES_HALVES
// With `shader-f16`, a lone float16 takes a plain store, and not two atomics. `f16` must keep NaN and subnormals here,
// so the planner asks for this only on a device that is known to. The harness moves the directive to the shader's top.
enable f16;
@group(0) @binding(1) var<storage, read_write> y: array<f16>;

fn store_vector(slice: Slice, position: u32, weights: VectorWeights, scaling: Scaling, is_whole: bool) {
    let result = bitcast<u32>(weights[0] * scaling.scales[0]) | (scaling.nans.x << 16u);
    y[vector_index(slice, position)] = f16(bitcast<f32>(result));
}
# elif IS_RAGGED and not JOINS_ROWS
// A vector is one word here, and rows that share it each set their own half.
{{ output("y", binding=1, width=VECTOR, shared=true) }}

fn store_vector(slice: Slice, position: u32, weights: VectorWeights, scaling: Scaling, is_whole: bool) {
    let mask = select(row_mask(slice, position).x, 0xffffffffu, is_whole);
    store_y_bits(vector_index(slice, position), results_of(weights, scaling).x, mask);
}
# else
{{ output("y", binding=1, width=VECTOR) }}

fn store_vector(slice: Slice, position: u32, weights: VectorWeights, scaling: Scaling, is_whole: bool) {
    store_y_vector(vector_index(slice, position), results_of(weights, scaling));
}
# endif

fn store_items(slice: Slice, first: u32, weights: Weights, rows: Statistics) {
    let scaling = scaling_of(rows);
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let position = first + item * THREADS_PER_ROW;
        if is_inside(item) || position <= slice.last {
            store_vector(slice, position, weights[item], scaling, is_inside(item));
        }
    }
}
