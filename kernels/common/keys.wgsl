// Unsigned keys that order elements: NaN above +inf, -0 equal to +0, subnormals apart. The best has the greatest key.
// WGSL may assume that NaN and infinity never occur, so nothing here touches a float.
//
// Needs the constants that `key_constants` in keys.py gives:
//   KEY_BITS       the size of an element, and of its key
//   FRACTION_BITS  of a float; 0 for an integer
//   IS_SIGNED      false for unsigned integers
//   SMALLEST       whether the smallest element is the best

const IS_FLOAT = FRACTION_BITS > 0u;
const SPARE_BITS = 32u - KEY_BITS;
const SIGN = 0x80000000u;
const REVERSAL = select(0u, 0xffffffffu, SMALLEST);
// The NaNs of each sign.
const NANS = (1u << FRACTION_BITS) - 1u;
// Before the reversal.
const ZERO_KEY = (SIGN >> SPARE_BITS) - NANS;
const NAN_KEY = (0xffffffffu >> SPARE_BITS) - 2u * NANS + u32(IS_FLOAT);

// A cheap key for finding the best of many elements. It tells NaNs apart, and -0 from +0.
// The element and the key are in the top bits of a word, and the bits below them are arbitrary.
fn rough_key(top: u32) -> u32 {
    if IS_FLOAT {
        // The subtraction wraps the negative NaNs, which would come first, round to the top.
        return ((top ^ (u32(bitcast<i32>(top) >> 31u) | SIGN)) - (NANS << SPARE_BITS)) ^ REVERSAL;
    }
    return top ^ select(0u, SIGN, IS_SIGNED) ^ REVERSAL;
}

// The inverse of rough_key.
fn top_of_rough(rough: u32) -> u32 {
    if IS_FLOAT {
        let flipped = (rough ^ REVERSAL) + (NANS << SPARE_BITS);
        return flipped ^ (u32(bitcast<i32>(~flipped) >> 31u) | SIGN);
    }
    return rough_key(rough);
}

// In the low bits, and equal exactly for elements that tie.
fn exact_key(rough: u32) -> u32 {
    if IS_FLOAT {
        let key = min((rough ^ REVERSAL) >> SPARE_BITS, NAN_KEY);
        return select(key, ZERO_KEY, key == ZERO_KEY - 1u) ^ (REVERSAL >> SPARE_BITS);
    }
    return rough >> SPARE_BITS;
}

// The exact key of an element in the low bits of a word.
fn key_of(element: u32) -> u32 {
    return exact_key(rough_key(element << SPARE_BITS));
}

// False for zeros and NaNs, where several elements have one exact key.
fn names_one_element(key: u32) -> bool {
    let upright = key ^ (REVERSAL >> SPARE_BITS);
    return !IS_FLOAT || (upright != ZERO_KEY && upright < NAN_KEY);
}

// The inverse of key_of, for a key that names one element.
fn element_of(key: u32) -> u32 {
    return top_of_rough(key << SPARE_BITS) >> SPARE_BITS;
}
