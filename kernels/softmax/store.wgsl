// Normalise weights and write them to y.

# import "common/tensor.wgsl" as tensor with context
# set is_half = dtype == "float16"
# set stores_halves = is_half and VECTOR == 1 and device.shader_f16
# if stores_halves
// A lone float16 takes two atomics without this.
enable f16;
@group(0) @binding(1) var<storage, read_write> y: array<f16>;
# elif ragged
{{ tensor.shared_output("y", 1) }}
# else
{{ tensor.output("y", 1, VECTOR) }}
# endif

const EXPONENT = {{ "0x7c000000u" if is_half else "0x7f800000u" }};
const QUIET_NAN = {{ "0x7e00u" if is_half else "0x7fc00000u" }};

// `nans` has a NaN's bits in the elements of lines that have no answer.
fn store(seat: Seat, position: u32, weights: array<f32, VECTOR>, scales: array<f32, SLOTS>, nans: vec4<u32>, is_inside: bool) {
    var vector = nans;
# for part in range(VECTOR)
    let value{{ part }} = weights[{{ part }}] * scales[{{ part % SLOTS }}];
#   if not is_half
    vector[{{ part }}] |= bitcast<u32>(value{{ part }});
#   elif part % 2 or VECTOR == 1
    vector[{{ part // 2 }}] |= pack2x16float(vec2(value{{ part // 2 * 2 }}, value{{ part }}));
#   endif
# endfor
    let index = vector_index(seat, position);
# if stores_halves
    y[index - {{ launch.offsets.y // 2 }}u] = f16(unpack2x16float(vector.x).x);
# elif ragged
    let low = select(0u, 0xffffu, is_inside || index_in_line(seat, position, 0u) < LENGTH);
    store_y_bits(index, vector.x, low | select(0u, 0xffff0000u, is_inside || index_in_line(seat, position, 1u) < LENGTH));
# else
    store_y(index, vector);
# endif
}

// `weights` are measured from the peaks `basis`.
fn store_items(seat: Seat, first: u32, weights: Weights, basis: array<u32, SLOTS>, line: Statistics) {
    var scales = array<f32, SLOTS>();
# for slot in range(SLOTS)
    scales[{{ slot }}] = weight(peak_of(basis[{{ slot }}]), peak_of(line.keys[{{ slot }}])) / line.sums[{{ slot }}];
    // A peak of NaN or either infinity leaves the line without an answer.
    let nan{{ slot }} = select(0u, QUIET_NAN, (element_of_rough(line.keys[{{ slot }}]) & EXPONENT) == EXPONENT);
# endfor
    var nans = vec4(0u);
# for part in range(VECTOR)
    {{ tensor.put("y", "nans", part, "nan%d" % (part % SLOTS)) }}
# endfor
# for item in range(ITEMS)
    {{ "" if inside[item] else "if first + %du <= seat.last" % (item * TEAM) }} {
        store(seat, first + {{ item * TEAM }}u, weights[{{ item }}], scales, nans, {{ inside[item] | lower }});
    }
# endfor
}
