// Which of a thread's elements reach a threshold, as one bit each. Needs common/rows.wgsl and chunk.wgsl.

// The least rough key of the elements that reach `key`. Comparing with it saves making their keys exact.
fn least_rough_key(key: u32) -> u32 {
    let upright = key ^ (REVERSAL >> SPARE_BITS);
    var least = key;
    // The rough key of -0 lies next to that of +0, and those of the other NaNs beyond that of the first.
    if IS_FLOAT && SMALLEST {
        least = select(key + u32(upright == ZERO_KEY - 1u), 0u, upright >= NAN_KEY);
    } else if IS_FLOAT {
        least = key - u32(upright == ZERO_KEY);
    }
    return least << SPARE_BITS;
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
    let with_ties = least_rough_key(threshold.x);
    let without_ties = least_rough_key(threshold.x + 1u);
    let last_early = (i32(threshold.y / VECTOR) - i32(step * STEP + slice.turn)) >> firstLeadingBit(THREADS_PER_ROW);
    var hits = 0u;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let least = select(with_ties, without_ties, i32(item) > last_early);
        @unroll for (var part = 0u; part < VECTOR; part++) {
            if rough_key(top_element(items[item], part, KEY_BITS)) >= least {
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
