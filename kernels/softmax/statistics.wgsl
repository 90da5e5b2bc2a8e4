// For each of a thread's lines: the peak of some elements, and the sum of their weights, exp(x - peak).
// Peaks are rough keys, so that a NaN cannot get lost. All zeros stands for no elements.

struct Statistics {
    keys: array<u32, SLOTS>,
    sums: array<f32, SLOTS>,
}

alias Items = array<vec4<u32>, ITEMS>;
alias Weights = array<array<f32, VECTOR>, ITEMS>;

// Turns -inf into -2^20, which beside any float16 has no weight either.
fn finite(value: f32) -> f32 {
    return bitcast<f32>(min(bitcast<u32>(value), 0xc9800000u));
}

fn peak_of(key: u32) -> f32 {
    return {{ "finite(unpack2x16float(element_of_rough(key)).y)" if dtype == "float16" else "bitcast<f32>(element_of_rough(key))" }};
}

fn weight(value: f32, peak: f32) -> f32 {
# if dtype == "float16"
    return exp(finite(value) - peak);
# else
    return select(exp(value - peak), 0.0, bitcast<u32>(value) == 0xff800000u);
# endif
}

fn peaks_of(items: Items, earlier: array<u32, SLOTS>) -> array<u32, SLOTS> {
    var keys = earlier;
# for item in range(ITEMS)
    let rough{{ item }} = rough_keys(items[{{ item }}]);
#   for slot in range(SLOTS)
    keys[{{ slot }}] = max(keys[{{ slot }}], rough{{ item }}[{{ slot }}]);
#   endfor
# endfor
    return keys;
}

fn weights_of(items: Items, keys: array<u32, SLOTS>) -> Weights {
    let peaks = array({% for slot in range(SLOTS) %}peak_of(keys[{{ slot }}]), {% endfor %});
    var weights = Weights();
# for item in range(ITEMS)
#   for part in range(VECTOR)
#     if dtype == "float16"
    weights[{{ item }}][{{ part }}] = weight(unpack2x16float(items[{{ item }}][{{ part // 2 }}])[{{ part % 2 }}], peaks[{{ part % SLOTS }}]);
#     else
    weights[{{ item }}][{{ part }}] = weight(bitcast<f32>(items[{{ item }}][{{ part }}]), peaks[{{ part % SLOTS }}]);
#     endif
#   endfor
# endfor
    return weights;
}

// Adding the small terms up first keeps a long line's rounding error small.
fn summed(weights: Weights, earlier: array<f32, SLOTS>) -> array<f32, SLOTS> {
    return array(
# for slot in range(SLOTS)
        {% for item in range(ITEMS) %}{% for part in range(slot, VECTOR, SLOTS) %}weights[{{ item }}][{{ part }}] + {% endfor %}{% endfor %}earlier[{{ slot }}],
# endfor
    );
}

// The same elements, measured from peaks that are no lower.
fn rebased(statistics: Statistics, keys: array<u32, SLOTS>) -> Statistics {
    var sums = statistics.sums;
# for slot in range(SLOTS)
    sums[{{ slot }}] *= weight(peak_of(statistics.keys[{{ slot }}]), peak_of(keys[{{ slot }}]));
# endfor
    return Statistics(keys, sums);
}

fn merged(a: Statistics, b: Statistics) -> Statistics {
    let keys = array({% for slot in range(SLOTS) %}max(a.keys[{{ slot }}], b.keys[{{ slot }}]), {% endfor %});
    let ours = rebased(a, keys);
    let theirs = rebased(b, keys);
    return Statistics(keys, array({% for slot in range(SLOTS) %}ours.sums[{{ slot }}] + theirs.sums[{{ slot }}], {% endfor %}));
}
