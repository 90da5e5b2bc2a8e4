// What each reduction keeps for an output element.
// A state sums up updates alone, starting from EMPTY. The element of `data` joins it in `finish`.
//
// Needs the constants that `Scatter.constants` in geometry.py gives:
//   REDUCTION  one of NONE, ADD, MUL, MAX, MIN and MEAN
//   WORDS      how many words of a State are in use
//   those of common/keys.wgsl
// For NONE, `finish` needs load_updates.

# include "common/keys.wgsl"

const BITS = KEY_BITS;
const IS_HALF = IS_FLOAT && BITS == 16u;
const IS_EXTREME = REDUCTION == MAX || REDUCTION == MIN;
// Whether two values combine as the greater of them, as the sum of integers, or in a way that WGSL has no atomic for.
const USES_MAX = IS_EXTREME || REDUCTION == NONE;
const USES_ADD = !USES_MAX && !IS_FLOAT && REDUCTION != MUL;

// x is the value. A mean counts its terms in y, and on integers carries into z.
alias State = vec3<u32>;

// A state on its way to a slot, or to NOWHERE.
struct Pending {
    slot: u32,
    state: State,
}
const NOWHERE = 0xffffffffu;

const ONE = select(1u, 0x3f800000u, IS_FLOAT);
// Adding -0 changes nothing, not even the sign of a zero.
const ZERO = select(0u, SIGN, IS_FLOAT && !USES_MAX);
const EMPTY = State(select(ZERO, ONE, REDUCTION == MUL), 0u, 0u);

// The least element is the greatest of the mirrored ones. Mirroring only the sign keeps NaN on top.
const MIRROR = select(0u, select(0xffffffffu, SIGN, IS_FLOAT), REDUCTION == MIN);

// Unlike a key, it loses nothing of the element: it tells NaNs apart, and -0 from +0.
fn rank_of(element: u32) -> u32 {
    let top = (element << SPARE_BITS) ^ MIRROR;
    if IS_FLOAT {
        // The subtraction wraps the negative NaNs, which would come first, round to the top.
        return (top ^ (u32(bitcast<i32>(top) >> 31u) | SIGN)) - (NANS << SPARE_BITS);
    }
    return top ^ (ELEMENT_SIGN << SPARE_BITS);
}

fn element_of_rank(rank: u32) -> u32 {
    var top = rank ^ (ELEMENT_SIGN << SPARE_BITS);
    if IS_FLOAT {
        let flipped = rank + (NANS << SPARE_BITS);
        top = flipped ^ (u32(bitcast<i32>(~flipped) >> 31u) | SIGN);
    }
    return (top ^ MIRROR) >> SPARE_BITS;
}

// `bits` is an element in the low bits, and `number` is its index in `updates`.
fn state_of(bits: u32, number: u32) -> State {
    if REDUCTION == NONE {
        // The last update wins.
        return State(number + 1u, 0u, 0u);
    } else if IS_EXTREME {
        return State(rank_of(bits), 0u, 0u);
    } else if IS_HALF {
        return State(bitcast<u32>(unpack2x16float(bits).x), 1u, 0u);
    } else if REDUCTION == MEAN && !IS_FLOAT {
        // Keys are never negative, so dividing their sum rounds towards minus infinity.
        return State(key_of(bits), 1u, 0u);
    }
    return State(bits, 1u, 0u);
}

fn combine_values(a: u32, b: u32) -> u32 {
    if USES_MAX {
        return max(a, b);
    } else if !IS_FLOAT {
        return select(a + b, a * b, REDUCTION == MUL);
    } else if REDUCTION == MUL {
        return bitcast<u32>(bitcast<f32>(a) * bitcast<f32>(b));
    }
    return bitcast<u32>(bitcast<f32>(a) + bitcast<f32>(b));
}

fn combine(a: State, b: State) -> State {
    let value = combine_values(a.x, b.x);
    return State(value, a.y + b.y, a.z + b.z + u32(value < a.x));
}

// Long division of a 64-bit sum, by half words if the count allows. The quotient fits in a word, being a mean of words.
fn integer_mean(total: State) -> u32 {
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

fn is_untouched(state: State) -> bool {
    return select(state.x == EMPTY.x, state.y == 0u, REDUCTION == MEAN);
}

// Of ADD, MUL or MEAN.
fn float_result(original: f32, state: State) -> f32 {
    let value = bitcast<f32>(combine_values(state.x, bitcast<u32>(original)));
    if REDUCTION == MEAN {
        return value / f32(state.y + 1u);
    }
    return value;
}

// The output element, in the low bits. One that no update reached keeps its bits.
fn finish(original: u32, state: State) -> u32 {
# if REDUCTION == NONE
    if is_untouched(state) {
        return original;
    }
    return load_updates(state.x - 1u);
# else
    let own = state_of(original, 0u);
    let total = combine(state, own);
    if IS_EXTREME {
        return element_of_rank(total.x);
    } else if IS_FLOAT {
        let value = float_result(bitcast<f32>(own.x), state);
        let bits = select(bitcast<u32>(value), pack2x16float(vec2(value, 0.0)), IS_HALF);
        return select(bits, original, is_untouched(state));
    } else if REDUCTION == MEAN {
        return element_of(integer_mean(total));
    }
    return total.x & (0xffffffffu >> SPARE_BITS);
# endif
}
