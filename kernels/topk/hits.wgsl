// Which of a thread's elements reach a threshold, as one bit each. All elements of a word are compared at once, by
// adding to their magnitudes just enough to carry into their sign bits. Needs common/rows.wgsl and chunk.wgsl.

const ELEMENTS_PER_WORD = min(VECTOR, 32u / KEY_BITS);
const WORDS = VECTOR / ELEMENTS_PER_WORD;
// How far apart the bits for one word's elements are, in the hits.
const SPACING = 32u / ELEMENTS_PER_WORD;
// A one, and a sign bit, in each element of a word.
const ONES = 0xffffffffu / (0xffffffffu >> (32u - SPACING));
const HALF = SIGN >> SPARE_BITS;
const SIGNS = HALF * ONES;

// What to add to the magnitudes of each kind of element, so that those above a key carry.
struct Cutoff {
    upper: u32,  // for the elements whose keys are in the upper half: those that are not negative, unless unsigned
    lower: u32,
    nan: u32,
}

// Ties count only `with_ties`.
fn cutoff_of(key: u32, with_ties: bool) -> Cutoff {
    // The smallest elements are those that miss a cutoff for the largest.
    var upright = key ^ (REVERSAL >> SPARE_BITS);
    var step = u32(with_ties == SMALLEST);
    var nan = 0u;
    if IS_FLOAT {
        let least = min(upright, NAN_KEY + 1u) + step;
        nan = select(NANS, 0u, least > NAN_KEY);
        // From here on, a float is its bits flipped as for a key. A cutoff at zero lets -0 through too.
        upright = select(least + NANS - u32(least == ZERO_KEY), TOP_KEY, least > NAN_KEY);
        step = u32(least > NAN_KEY);
    }
    let upper = HALF - select(upright - HALF + step, 0u, upright < HALF);
    let lower = HALF - select(HALF, upright + step, upright < HALF);
    // The magnitudes of negative floats run the other way, so those that carry are the ones that miss.
    return Cutoff(upper * ONES, select(lower, HALF - lower, IS_FLOAT) * ONES, nan * ONES);
}

// The sign bit of each element that is within the cutoff.
fn reaching(word: u32, cutoff: Cutoff) -> u32 {
    let magnitudes = word & ~SIGNS;
    let is_lower = select(~word, word, IS_SIGNED);
    var lower = magnitudes + cutoff.lower;
    if IS_FLOAT {
        lower = ~lower | (magnitudes + cutoff.nan);
    }
    return (((lower & is_lower) | ((magnitudes + cutoff.upper) & ~is_lower)) ^ REVERSAL) & SIGNS;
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
    let early = cutoff_of(threshold.x, true);
    let late = cutoff_of(threshold.x, false);
    let early_items = (i32(threshold.y / VECTOR) - i32(step * STEP + slice.turn)) >> firstLeadingBit(THREADS_PER_ROW);
    var hits = 0u;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let is_late = i32(item) > early_items;
        let cutoff = Cutoff(
            select(early.upper, late.upper, is_late),
            select(early.lower, late.lower, is_late),
            select(early.nan, late.nan, is_late),
        );
        @unroll for (var word = 0u; word < WORDS; word++) {
            // A lone element lies in the low bits of its word.
            let signs = reaching(items[item][word], cutoff) << select(0u, SPARE_BITS, VECTOR == 1u);
            hits += signs >> (SPACING - 1u - (item * WORDS + word));
        }
    }
    return hits;
}

// A hit's name is cheap to make, and says which step, thread and bit it is.
fn name_of_hit(slice: Slice, step: u32, bit: u32) -> u32 {
    return (step * THREADS_PER_ROW + slice.turn) * 32u + bit;
}

fn offset_of_hit(name: u32) -> u32 {
    let word = name % SPACING;
    let step = name / 32u / THREADS_PER_ROW;
    let position = step * STEP + word / WORDS * THREADS_PER_ROW + name / 32u % THREADS_PER_ROW;
    return position * VECTOR + word % WORDS * ELEMENTS_PER_WORD + name % 32u / SPACING;
}
