// For each of a thread's rows, what softmax must know of some of its elements: their peak, and the sum of their
// weights, exp(x - peak). Peaks are keys, so that a NaN cannot get lost. Key 0 is -inf, so all zeros stands for
// no elements. Element `part` of a vector belongs to row `part % ROWS`.
// Needs rows.wgsl, extremes.wgsl, and INTERLEAVED, which is 1 unless rows are laid out as in interleaved.wgsl.

const IS_HALF = ELEMENT_BITS == 16u;
// The rows that a vector's elements belong to. On contiguous rows that is one.
const ROWS = select(ROWS_PER_THREAD, VECTOR, INTERLEAVED > 1u);

alias Peaks = array<u32, ROWS>;
alias Sums = array<f32, ROWS>;
alias VectorWeights = array<f32, VECTOR>;
alias Weights = array<VectorWeights, ITEMS>;

struct Statistics {
    peaks: Peaks,
    sums: Sums,
}

// For float16, the `min` turns -inf into -2^20 (0xc9800000), which spares `weight` a test. It lies so far below the
// least finite float16 that its weight beside any other element is still 0.
fn value_at(vector: vec4<u32>, part: u32) -> f32 {
    if IS_HALF {
        return bitcast<f32>(min(bitcast<u32>(unpack2x16float(vector[part / 2u])[part % 2u]), 0xc9800000u));
    }
    return bitcast<f32>(vector[part]);
}

fn value_of_peak(peak: u32) -> f32 {
    return value_at(vec4(element_of(peak)), 0u);
}

// The only exp: it weighs elements, and in `sums_from` rescales sums, so the two always agree.
// -inf, which is also the padding, is told by its bits: under a peak of -inf, the difference would be NaN.
fn weight(value: f32, peak: u32) -> f32 {
    let is_minus_infinity = !IS_HALF && bitcast<u32>(value) == 0xff800000u;
    return select(exp(value - value_of_peak(peak)), 0.0, is_minus_infinity);
}

fn peaks_of(items: Items, earlier: Peaks) -> Peaks {
    var peaks = earlier;
    @unroll for (var row = 0u; row < ROWS; row++) {
        var extremes = extremes_of(top_element(items[0], row, ELEMENT_BITS));
        @unroll for (var number = row + ROWS; number < ITEMS * VECTOR; number += ROWS) {
            extremes = with_top(extremes, top_element(items[number / VECTOR], number % VECTOR, ELEMENT_BITS));
        }
        peaks[row] = max(peaks[row], best_key_of(extremes));
    }
    return peaks;
}

fn weights_in(vector: vec4<u32>, peaks: Peaks) -> VectorWeights {
    var weights = VectorWeights();
    @unroll for (var part = 0u; part < VECTOR; part++) {
        weights[part] = weight(value_at(vector, part), peaks[part % ROWS]);
    }
    return weights;
}

fn weights_of(items: Items, peaks: Peaks) -> Weights {
    var weights = Weights();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        weights[item] = weights_in(items[item], peaks);
    }
    return weights;
}

fn sums_of(weights: Weights) -> Sums {
    var sums = Sums();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        @unroll for (var part = 0u; part < VECTOR; part++) {
            sums[part % ROWS] += weights[item][part];
        }
    }
    return sums;
}

// The sums of the same elements, measured from peaks that are no lower.
fn sums_from(peaks: Peaks, statistics: Statistics) -> Sums {
    var sums = statistics.sums;
    @unroll for (var row = 0u; row < ROWS; row++) {
        sums[row] *= weight(value_of_peak(statistics.peaks[row]), peaks[row]);
    }
    return sums;
}

fn added(a: Sums, b: Sums) -> Sums {
    var sums = a;
    @unroll for (var row = 0u; row < ROWS; row++) {
        sums[row] += b[row];
    }
    return sums;
}

fn merged(a: Statistics, b: Statistics) -> Statistics {
    var peaks = a.peaks;
    @unroll for (var row = 0u; row < ROWS; row++) {
        peaks[row] = max(peaks[row], b.peaks[row]);
    }
    return Statistics(peaks, added(sums_from(peaks, a), sums_from(peaks, b)));
}
