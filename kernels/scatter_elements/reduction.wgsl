// What each reduction keeps for an output element.
// A state sums up updates alone, starting from EMPTY. The element of `data` joins in `finish`.

# include "common/order.wgsl"
# set is_float = dtype.startswith("float")
# set is_extreme = reduction in ("max", "min")

// x is the value. A mean counts in y, and on integers carries into z.
alias State = vec3<u32>;
# if reduction == "mul"
const EMPTY = State({{ "0x3f800000u" if is_float else "1u" }}, 0u, 0u);
# else
// Adding -0 changes nothing, not even the sign of a zero.
const EMPTY = State({{ "SIGN" if is_float and not natively else "0u" }}, 0u, 0u);
# endif

// A state on its way to a slot, or to NOWHERE.
struct Pending {
    slot: u32,
    state: State,
}
const NOWHERE = 0xffffffffu;

// The least element is the greatest of the mirrored ones. Mirroring only the sign keeps NaN on top.
const MIRROR = {{ ("SIGN" if is_float else "0xffffffffu") if reduction == "min" else "0u" }};

// `bits` is an element in the low bits, and `number` counts the updates in the order of their addresses.
fn state_of(bits: u32, number: u32) -> State {
# if reduction == "none"
    return State(number + 1u, 0u, 0u);
# elif is_extreme
    return State(rough_key((bits << SPARE_BITS) ^ MIRROR), 0u, 0u);
# elif dtype == "float16"
    return State(bitcast<u32>(unpack2x16float(bits).x), 1u, 0u);
# elif reduction == "mean" and not is_float
    // Keys are never negative, so dividing their sum rounds towards minus infinity.
    return State(order_key(bits << SPARE_BITS), 1u, 0u);
# else
    return State(bits, 1u, 0u);
# endif
}

fn combine_values(a: u32, b: u32) -> u32 {
# set operator = "*" if reduction == "mul" else "+"
# if natively == "Max"
    return max(a, b);
# elif is_float
    return bitcast<u32>(bitcast<f32>(a) {{ operator }} bitcast<f32>(b));
# else
    return a {{ operator }} b;
# endif
}

fn combine(a: State, b: State) -> State {
    let value = combine_values(a.x, b.x);
    return State(value, {{ "a.y + b.y" if WORDS > 1 else "0u" }}, {{ "a.z + b.z + u32(value < a.x)" if WORDS > 2 else "0u" }});
}

# if WORDS > 2
// Long division of a 64-bit sum, by half words if the count allows. The quotient fits in a word, being a mean of words.
fn mean_of(total: State) -> u32 {
    if total.y <= 0x10000u {
        let high = (total.z << 16u) | (total.x >> 16u);
        return ((high / total.y) << 16u) | ((((high % total.y) << 16u) | (total.x & 0xffffu)) / total.y);
    }
    var remainder = total.z;
    var quotient = total.x;
    for (var bit = 0u; bit < 32u; bit++) {
        remainder = (remainder << 1u) | (quotient >> 31u);
        quotient = (quotient << 1u) | u32(remainder >= total.y);
        remainder -= (quotient & 1u) * total.y;
    }
    return quotient;
}
# endif

// The output element, in the low bits. One that no update reached keeps its bits.
fn finish(original: u32, state: State) -> u32 {
# if reduction == "none"
    if state.x == EMPTY.x {
        return original;
    }
    return updates_element(state.x - 1u);
# else
    let total = combine(state, state_of(original, 0u));
#   if is_extreme
    return (element_of_rough(total.x) ^ MIRROR) >> SPARE_BITS;
#   elif is_float
    let value = bitcast<f32>(total.x){{ " / f32(total.y)" if reduction == "mean" }};
    let bits = {{ "pack2x16float(vec2(value, 0.0))" if dtype == "float16" else "bitcast<u32>(value)" }};
    return select(bits, original, {{ "state.y == 0u" if reduction == "mean" else "state.x == EMPTY.x" }});
#   elif reduction == "mean"
    return element_of_rough(mean_of(total) << SPARE_BITS) >> SPARE_BITS;
#   else
    return total.x & (0xffffffffu >> SPARE_BITS);
#   endif
# endif
}
