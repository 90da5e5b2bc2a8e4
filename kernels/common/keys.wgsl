// Unsigned keys that order elements: NaN above +inf, -0 equal to +0, subnormals apart. The best has the greatest key.
// WGSL may assume that NaN and infinity never occur, so nothing here touches a float.
// An element and its key are in the low bits of a word.
//
// Needs the constants that `key_constants` in keys.py gives:
//   KEY_BITS       the size of an element, and of its key
//   FRACTION_BITS  of a float; 0 for an integer
//   IS_SIGNED      false for unsigned integers
//   SMALLEST       whether the smallest element is the best

const IS_FLOAT = FRACTION_BITS > 0u;
const SPARE_BITS = 32u - KEY_BITS;
const SIGN = 0x80000000u;
const ELEMENT_SIGN = select(0u, SIGN >> SPARE_BITS, IS_SIGNED);
const REVERSAL = select(0u, 0xffffffffu, SMALLEST);
// The NaNs of each sign.
const NANS = (1u << FRACTION_BITS) - 1u;
// An upright key is one before the reversal. That of -inf is 0, so that of zero has the bits of +inf.
const ZERO_KEY = (SIGN >> SPARE_BITS) - NANS - 1u;
const NAN_KEY = 2u * ZERO_KEY + 1u;

// Either turns an upright key into a key, or back.
fn reversed(key: u32) -> u32 {
    return key ^ (REVERSAL >> SPARE_BITS);
}

// Equal exactly for elements that tie.
fn key_of(element: u32) -> u32 {
    if IS_FLOAT {
        // The subtraction wraps the negative NaNs, which would come first, round to the top.
        let upright = select(ZERO_KEY + element, ZERO_KEY + ELEMENT_SIGN - element, element >= ELEMENT_SIGN);
        return reversed(min(upright, NAN_KEY));
    }
    return reversed(element ^ ELEMENT_SIGN);
}

// An element that has the key.
fn element_of(key: u32) -> u32 {
    let upright = reversed(key);
    if IS_FLOAT {
        return select(upright - ZERO_KEY, ZERO_KEY + ELEMENT_SIGN - upright, upright < ZERO_KEY);
    }
    return upright ^ ELEMENT_SIGN;
}

// False for zeros and NaNs, where several elements have one key.
fn names_one_element(key: u32) -> bool {
    return !IS_FLOAT || (reversed(key) != ZERO_KEY && reversed(key) < NAN_KEY);
}
