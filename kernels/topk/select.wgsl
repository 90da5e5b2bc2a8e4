// List the names of a chunk's best elements in `entries`: enough for sizes.k results, and at most CAPACITY.
// Splitter number THRESHOLD nearly always lets that many through. If not, bisection finds a threshold that does.
// Needs splitters.wgsl and hits.wgsl.

// Over all tries.
var<workgroup> hit_count: atomic<u32>;

// THREADS_PER_ROW threads take each step.
const STEPS_AT_ONCE = WORKGROUP_SIZE / THREADS_PER_ROW;

// The padding before a row may be among the hits.
fn hits_needed() -> u32 {
    return sizes.k + select(0u, VECTOR, IS_RAGGED);
}

// Of every `stride`-th step from `first` on. `earlier` is the count before this try, and the count after is returned.
fn list_hits(slice: Slice, first: u32, stride: u32, threshold: Entry, earlier: u32) -> u32 {
    for (var step = first; step < sizes.steps; step += stride) {
        var hits = hits_in_step(slice, step, threshold);
        let count = countOneBits(hits);
        var place = atomicAdd(&hit_count, count) - earlier;
        if place + count <= CAPACITY {
            for (; hits != 0u; place++) {
                let bit = firstLeadingBit(hits);
                entries[place].y = name_of_hit(slice, step, bit);
                hits ^= 1u << bit;
            }
        }
    }
    return workgroupUniformLoad(&hit_count);
}

// The mean of two entries, each read as one number: its key, followed by its offset's complement.
fn midway(a: Entry, b: Entry) -> Entry {
    let low = ((((a.x ^ b.x) & 1u) << OFFSET_BITS) + (a.y ^ OFFSET_MASK) + (b.y ^ OFFSET_MASK)) / 2u;
    return Entry((a.x & b.x) + (a.x ^ b.x) / 2u + (low >> OFFSET_BITS), ~low & OFFSET_MASK);
}

// Returns how many there are.
fn select_hits(slice: Slice, thread: u32) -> u32 {
    var too_high = Entry(TOP_KEY, 0u);
    var too_low = Entry(0u, LAST_OFFSET);
    // The range of the splitters between those two.
    var untried = vec2(1u, GROUPS);
    var splitter = THRESHOLD;
    var threshold = splitters[THRESHOLD];
    var earlier = 0u;
    var count = 0u;
    loop {
        count = list_hits(slice, thread / THREADS_PER_ROW, STEPS_AT_ONCE, threshold, earlier) - earlier;
        if count < hits_needed() {
            too_high = threshold;
            untried.x = splitter + 1u;
        } else if count > CAPACITY {
            too_low = threshold;
            untried.y = splitter;
        } else {
            break;
        }
        earlier += count;
        var next = (untried.x + untried.y) / 2u;
        if splitter == THRESHOLD {
            // The count grows about as the splitter's number does, so a second try seldom misses.
            let wanted = min(2u * hits_needed(), (hits_needed() + CAPACITY) / 2u);
            next = min(max(THRESHOLD * wanted / max(count, 1u), untried.x), untried.y - 1u);
        }
        splitter = next;
        threshold = select(midway(too_high, too_low), splitters[min(splitter, GROUPS - 1u)], untried.x < untried.y);
    }
    return count;
}
