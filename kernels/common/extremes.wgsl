// The best key among many elements, for under half the instructions of a key for each. The bits of positive floats
// order as integers do, and those of negative ones in reverse, so the best is one of two extremes of the bits.
// A top is an element in the top bits of a word, with any bits below it. Needs keys.wgsl, packed.wgsl and VECTOR.

// Adding it to a top carries the negative NaNs past 0xffffffff.
const WRAP = NANS << SPARE_BITS;

struct Extremes {
    plain: u32,  // the best top of integers, or of floats the best without a sign bit, if there is one
    wrapped: u32,  // of floats, with WRAP added: the best with a sign bit, if there is one
}

fn extremes_of(top: u32) -> Extremes {
    return Extremes(top, top + WRAP);
}

fn with_top(extremes: Extremes, top: u32) -> Extremes {
    let signed = vec2(bitcast<i32>(extremes.plain), bitcast<i32>(top));
    if SMALLEST {
        let least = select(min(extremes.plain, top), u32(min(signed.x, signed.y)), IS_SIGNED && !IS_FLOAT);
        return Extremes(least, max(extremes.wrapped, top + WRAP));
    }
    let greatest = select(max(extremes.plain, top), u32(max(signed.x, signed.y)), IS_SIGNED);
    return Extremes(greatest, min(extremes.wrapped, top + WRAP));
}

fn best_key_of(extremes: Extremes) -> u32 {
    if !IS_FLOAT {
        return key_of(extremes.plain >> SPARE_BITS);
    }
    // The complement of a wrapped top is its upright key.
    var is_negative = (extremes.plain >= SIGN) | (extremes.wrapped < WRAP);
    var plain = extremes.plain;
    if SMALLEST {
        is_negative = extremes.wrapped >= SIGN + WRAP;
        // All may be negative NaNs.
        plain = min(plain, SIGN - 1u);
    }
    let upright = select(plain + (ZERO_KEY << SPARE_BITS), ~extremes.wrapped, is_negative) >> SPARE_BITS;
    return reversed(min(upright, NAN_KEY));
}

// Of a vector whose elements are KEY_BITS wide.
fn best_key_in(vector: vec4<u32>) -> u32 {
    if VECTOR == 1u {
        return key_of(element_at(vector, 0u, KEY_BITS));
    }
    var extremes = extremes_of(top_element(vector, 0u, KEY_BITS));
    @unroll for (var part = 1u; part < VECTOR; part++) {
        extremes = with_top(extremes, top_element(vector, part, KEY_BITS));
    }
    return best_key_of(extremes);
}
