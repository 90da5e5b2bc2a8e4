// Softmax over lines that a team holds in registers, so that each element is read once.
// A line's statistics are its peak and the sum of exp(x - peak). For lines too long for that, the same
// shader runs twice: once to write each chunk's statistics, and once to merge them and normalise.

# import "common/tensor.wgsl" as tensor with context
# import "common/team.wgsl" as team with context
# set merges = "statistics_in" in tensors
# set normalises = "statistics_out" not in tensors
# set is_half = dtype == "float16"
# set stores_halves = is_half and VECTOR == 1 and device.shader_f16
# include "common/lines.wgsl"

# if merges
@group(0) @binding(2) var<storage, read> statistics_in: array<vec2<u32>>;
# endif
# if not normalises
@group(0) @binding(1) var<storage, read_write> statistics_out: array<vec2<u32>>;
# elif stores_halves
enable f16;
@group(0) @binding(1) var<storage, read_write> y: array<f16>;
# elif ragged
{{ tensor.shared_output("y", 1) }}
# else
{{ tensor.output("y", 1, VECTOR) }}
# endif
{{ team.declare_lanes() }}
{{ team.reduction("team_peaks", "u32", "Max", SLOTS) }}
{{ team.reduction("team_sums", "f32", "Add", SLOTS) }}

const EXPONENT = {{ "0x7c000000u" if is_half else "0x7f800000u" }};

// From the top bits of a word.
fn float_of(element: u32) -> f32 {
    return {{ "unpack2x16float(element).y" if is_half else "bitcast<f32>(element)" }};
}

fn weight(value: f32, peak: f32) -> f32 {
    return select(exp(value - peak), 0.0, bitcast<u32>(value) == 0xff800000u);
}

fn weights_of(vector: vec4<u32>, peaks: array<f32, SLOTS>) -> array<f32, VECTOR> {
    return array(
# for part in range(VECTOR)
#   if is_half
        weight(unpack2x16float(vector[{{ part // 2 }}])[{{ part % 2 }}], peaks[{{ part % SLOTS }}]),
#   else
        weight(bitcast<f32>(vector[{{ part }}]), peaks[{{ part % SLOTS }}]),
#   endif
# endfor
    );
}

# if normalises
// `nans` has a quiet NaN's bits in the elements of lines that have no answer.
fn store(seat: Seat, position: u32, weights: array<f32, VECTOR>, scales: array<f32, SLOTS>, nans: vec4<u32>) {
    var vector = nans;
#   for part in range(VECTOR)
    let value{{ part }} = weights[{{ part }}] * scales[{{ part % SLOTS }}];
#     if not is_half
    vector[{{ part }}] |= bitcast<u32>(value{{ part }});
#     elif part % 2 or VECTOR == 1
    vector[{{ part // 2 }}] |= pack2x16float(vec2(value{{ part // 2 * 2 }}, value{{ part }}));
#     endif
#   endfor
    let index = vector_index(seat, position);
#   if stores_halves
    y[index - {{ launch.offsets.y // 2 }}u] = f16(unpack2x16float(vector.x).x);
#   elif ragged
    let low = select(0u, 0xffffu, index_in_line(seat, position, 0u) < LENGTH);
    store_y_bits(index, vector.x, low | select(0u, 0xffff0000u, index_in_line(seat, position, 1u) < LENGTH));
#   else
    store_y(index, vector);
#   endif
}
# endif

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ team.parameters() }}) {
    if is_past_grid(group) {
        return;
    }
# if merges and normalises
    // Backwards, to begin with the part of x that the first dispatch left in the cache.
    let cell = numbered_cell({{ launch.count - 1 }}u - group_number(group));
# else
    let cell = cell_of(group);
# endif
    let seat = seat_of(cell, thread);
# if normalises or not merges
    let items = load_items(seat, seat.first);
# endif

    // Integer keys find the peak, so that a NaN cannot get lost.
    var keys = array<u32, SLOTS>();
# if merges
    let first_part = seat.outer * PARTS * INNER + seat.column;
    for (var part = seat.member; part < PARTS; part += TEAM) {
#   for slot in range(SLOTS)
        keys[{{ slot }}] = max(keys[{{ slot }}], statistics_in[first_part + part * INNER + {{ slot }}u].x);
#   endfor
    }
# else
#   for item in range(ITEMS)
    let rough{{ item }} = rough_keys(items[{{ item }}]);
#     for slot in range(SLOTS)
    keys[{{ slot }}] = max(keys[{{ slot }}], rough{{ item }}[{{ slot }}]);
#     endfor
#   endfor
# endif
    keys = team_peaks(keys, thread, lanes);
    let peaks = array({% for slot in range(SLOTS) %}float_of(element_of_rough(keys[{{ slot }}])), {% endfor %});

    var sums = array<f32, SLOTS>();
# if normalises or not merges
#   for item in range(ITEMS)
    let weights{{ item }} = weights_of(items[{{ item }}], peaks);
#   endfor
# endif
# if merges
    for (var part = seat.member; part < PARTS; part += TEAM) {
#   for slot in range(SLOTS)
        let pair{{ slot }} = statistics_in[first_part + part * INNER + {{ slot }}u];
        let share{{ slot }} = weight(float_of(element_of_rough(pair{{ slot }}.x)), peaks[{{ slot }}]);
        sums[{{ slot }}] += share{{ slot }} * bitcast<f32>(pair{{ slot }}.y);
#   endfor
    }
# else
#   for item in range(ITEMS)
#     for part in range(VECTOR)
    sums[{{ part % SLOTS }}] += weights{{ item }}[{{ part }}];
#     endfor
#   endfor
# endif
    sums = team_sums(sums, thread, lanes);
    if !seat.exists {
        return;
    }

# if normalises
    // A peak of NaN or either infinity leaves the line without an answer.
    var nans = vec4(0u);
#   for part in range(VECTOR)
#     set is_broken = "(element_of_rough(keys[%d]) & EXPONENT) == EXPONENT" % (part % SLOTS)
    {{ tensor.put("y", "nans", part, "select(0u, %s, %s)" % ("0x7e00u" if is_half else "0x7fc00000u", is_broken)) }}
#   endfor
    let scales = array({% for slot in range(SLOTS) %}1.0 / sums[{{ slot }}], {% endfor %});
#   for item in range(ITEMS)
    {{ "" if inside[item] else "if seat.first + %du <= seat.last" % (item * TEAM) }} {
        store(seat, seat.first + {{ item * TEAM }}u, weights{{ item }}, scales, nans);
    }
#   endfor
# else
    if seat.member == 0u {
        let place = (seat.outer * {{ 1 if merges else CHUNKS }}u + cell.chunk) * INNER + seat.column;
#   for slot in range(SLOTS)
        statistics_out[place + {{ slot }}u] = vec2(keys[{{ slot }}], bitcast<u32>(sums[{{ slot }}]));
#   endfor
    }
# endif
}
