// Where ranked entries go: to the outputs or, when a line is cut into chunks, to a sorted run for merge.wgsl.
// A run holds elements, not keys, since a key does not tell the sign of a zero or the payload of a NaN.

# import "common/tensor.wgsl" as tensor with context
# if "runs_out" in tensors
@group(0) @binding(1) var<storage, read_write> runs_out: array<vec2<u32>>;
# else
{{ tensor.output("values", 1) }}
{{ tensor.output("indices", 2) }}
# endif

// `element` is in the top bits. RUN_OUT entries of each chunk are kept, and TOTAL_OUT of each line.
fn emit_element(outer: u32, column: u32, chunk: u32, rank: u32, element: u32, index: u32) {
# if "runs_out" in tensors
    let place = (outer * INNER + column) * TOTAL_OUT + chunk * RUN_OUT + rank;
    runs_out[place - {{ launch.offsets.runs_out // 8 }}u] = vec2(element, index);
# else
    let place = (outer * K + rank) * INNER + column;
    store_values(place, vec4(element >> SPARE_BITS));
    store_indices(place, vec4(index));
# endif
}
