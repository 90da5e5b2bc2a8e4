// Which of a thread's elements reach a threshold, as one bit each. Needs common/rows.wgsl and chunk.wgsl.

// What `reaches` compares an element's bits with, which saves making its key. See common/extremes.wgsl.
fn bounds_of(key: u32) -> Extremes {
    let upright = reversed(key);
    if !IS_FLOAT {
        return Extremes(key << SPARE_BITS, 0u);
    } else if SMALLEST {
        let wrapped = 0u - ((min(upright, ZERO_KEY) + 1u) << SPARE_BITS);
        let plain = (max(upright + 1u, ZERO_KEY) - ZERO_KEY) << SPARE_BITS;
        return Extremes(plain, select(wrapped, 0u, upright >= NAN_KEY));
    }
    let wrapped = select(~(upright << SPARE_BITS), WRAP - 1u, upright > ZERO_KEY);
    return Extremes((max(upright, ZERO_KEY) - ZERO_KEY) << SPARE_BITS, wrapped);
}

fn reaches(top: u32, bounds: Extremes) -> bool {
    if !IS_FLOAT {
        return (top ^ (ELEMENT_SIGN << SPARE_BITS) ^ REVERSAL) >= bounds.plain;
    } else if SMALLEST {
        return (top < bounds.plain) | (top + WRAP >= bounds.wrapped);
    }
    return (bitcast<i32>(top) >= bitcast<i32>(bounds.plain)) | (top + WRAP <= bounds.wrapped);
}

// For the thread's items in one step of the chunk. Ties count up to the end of the threshold's own vector.
fn hits_in_step(slice: Slice, step: u32, threshold: Entry) -> u32 {
    let first = slice.first + step * STEP;
    var items = Items();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        items[item] = vector_at(slice, first + item * THREADS_PER_ROW);
    }
    if !is_interior(slice, first) || !is_interior(slice, first + STEP - THREADS_PER_ROW) {
        @unroll for (var item = 0u; item < ITEMS; item++) {
            items[item] = padded(slice, first + item * THREADS_PER_ROW, items[item]);
        }
    }
    let with_ties = bounds_of(threshold.x);
    let without_ties = bounds_of(threshold.x + 1u);
    let last_early = (i32(threshold.y / VECTOR) - i32(step * STEP + slice.turn)) >> firstLeadingBit(THREADS_PER_ROW);
    var hits = 0u;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        var bounds = with_ties;
        if i32(item) > last_early {
            bounds = without_ties;
        }
        @unroll for (var part = 0u; part < VECTOR; part++) {
            if reaches(top_element(items[item], part, KEY_BITS), bounds) {
                hits |= 1u << (item * VECTOR + part);
            }
        }
    }
    // No key is above this one, so `without_ties` is void.
    if threshold.x == TOP_KEY {
        hits = extractBits(hits, 0u, u32(clamp(last_early + 1, 0, i32(ITEMS))) * VECTOR);
    }
    return hits;
}

// A hit's name is cheap to make, and says which step, thread and bit it is.
fn name_of_hit(slice: Slice, step: u32, bit: u32) -> u32 {
    return (step * THREADS_PER_ROW + slice.turn) * 32u + bit;
}

fn offset_of_hit(name: u32) -> u32 {
    let step = name / 32u / THREADS_PER_ROW;
    let position = step * STEP + name % 32u / VECTOR * THREADS_PER_ROW + name / 32u % THREADS_PER_ROW;
    return position * VECTOR + name % VECTOR;
}
