// Unsigned keys that order elements of type `dtype`: NaN above +inf, -0 equal to +0, subnormals apart.
// WGSL may assume that NaN and infinity never occur, so nothing here touches a float.
// Elements come in the top bits of a word. With `smallest`, keys order the other way round.

# set bits = 8 if dtype.endswith("8") else 16 if dtype.endswith("16") else 32
# set is_float = dtype.startswith("float")
# set fraction = 2 ** {"float32": 23, "float16": 10}.get(dtype, 0) - 1
const SPARE_BITS = {{ 32 - bits }}u;
const SIGN = 0x80000000u;
const TURN = {{ "0xffffffffu" if smallest | default(false) else "0u" }};
# if is_float
// Subtracting this wraps the negative NaNs, which would come first, round to the top.
const NEGATIVE_NANS = {{ fraction }}u << SPARE_BITS;
const ZERO_KEY = {{ 2 ** (bits - 1) - fraction }}u;
const NAN_KEY = {{ 2 ** bits - 2 * fraction }}u;
# endif

// A cheap key for finding the best of many elements. It tells NaNs apart, and -0 from +0.
fn rough_key(element: u32) -> u32 {
# if is_float
    return ((element ^ (u32(bitcast<i32>(element) >> 31u) | SIGN)) - NEGATIVE_NANS) ^ TURN;
# else
    return element ^ TURN{% if dtype.startswith("int") %} ^ SIGN{% endif %};
# endif
}

fn element_of_rough(key: u32) -> u32 {
# if is_float
    let flipped = (key ^ TURN) + NEGATIVE_NANS;
    return flipped ^ (u32(bitcast<i32>(~flipped) >> 31u) | SIGN);
# else
    return rough_key(key);
# endif
}

// Equal exactly for elements that tie.
fn exact_key(rough: u32) -> u32 {
# if is_float
    let key = min((rough ^ TURN) >> SPARE_BITS, NAN_KEY);
    return select(key, ZERO_KEY, key == ZERO_KEY - 1u) ^ (TURN >> SPARE_BITS);
# else
    return rough >> SPARE_BITS;
# endif
}

fn order_key(element: u32) -> u32 {
    return exact_key(rough_key(element));
}

// False for zeros and NaNs, where several elements have one key.
fn names_one_element(key: u32) -> bool {
# if is_float
    let upright = key ^ (TURN >> SPARE_BITS);
    return upright != ZERO_KEY && upright < NAN_KEY;
# else
    return true;
# endif
}
