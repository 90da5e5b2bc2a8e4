// List the names of a chunk's best elements in `entries`: enough for a share of results, and at most CAPACITY.
// Splitter number THRESHOLD nearly always lets that many through. If not, bisection finds a threshold that does.
// Needs splitters.wgsl, hits.wgsl, and HAS_CEILING: whether CAPACITY may be too small for all results up to the share's
// last. Bisection then first finds a ceiling: a threshold for nearly all that rank before the share, to leave them out.

// Over all tries.
var<workgroup> hit_count: atomic<u32>;

// THREADS_PER_ROW threads take each step.
const STEPS_AT_ONCE = WORKGROUP_SIZE / THREADS_PER_ROW;

// A run of consecutive ranks.
struct Ranks {
    first: u32,
    count: u32,
}

// The elements that reach `threshold`, without those that reach `ceiling` if it `has_ceiling`.
struct Window {
    threshold: Entry,
    ceiling: Entry,
    has_ceiling: bool,
}

// The padding before a row may be among the hits.
fn hits_needed(share: Ranks) -> u32 {
    return share.first + share.count + select(0u, VECTOR, IS_RAGGED);
}

// Of every `stride`-th step from `first` on. `earlier` is the count before this try, and the count after is returned.
fn list_hits(slice: Slice, first: u32, stride: u32, window: Window, earlier: u32) -> u32 {
    for (var step = first; step < sizes.steps; step += stride) {
        var hits = hits_in_step(slice, step, window.threshold);
        if HAS_CEILING && window.has_ceiling {
            hits &= ~hits_in_step(slice, step, window.ceiling);
        }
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

// Returns the ranks of those listed.
fn select_hits(slice: Slice, chunk: u32, share: Ranks, thread: u32) -> Ranks {
    // So many hits that rank before the share may be listed too.
    const SLACK = (max(CAPACITY, SHARE_LENGTH) - SHARE_LENGTH) / 2u;
    const LOWEST = Entry(0u, LAST_OFFSET);
    var too_high = Entry(TOP_KEY, 0u);
    var too_low = LOWEST;
    // The range of the splitters between those two.
    var untried = vec2(1u, GROUPS);
    var splitter = THRESHOLD;
    var window = Window(splitters[THRESHOLD], Entry(), false);
    var taken = Ranks();
    var earlier = 0u;
    loop {
        taken.count = list_hits(slice, thread / THREADS_PER_ROW, STEPS_AT_ONCE, window, earlier) - earlier;
        earlier += taken.count;
        let reached = taken.first + taken.count;
        // The least and the most that should reach the threshold.
        var wanted = vec2(hits_needed(share), taken.first + CAPACITY);
        if HAS_CEILING && share.first - taken.first > SLACK {
            if share.first - reached <= SLACK {
                // This is the ceiling, and the search for the threshold begins below it.
                window = Window(window.threshold, window.threshold, true);
                taken.first = reached;
                too_low = LOWEST;
                untried.y = GROUPS;
            } else {
                wanted = vec2(share.first - SLACK, share.first);
            }
        }
        if reached < wanted.x {
            too_high = window.threshold;
            untried.x = splitter + 1u;
        } else if reached > wanted.y {
            too_low = window.threshold;
            untried.y = splitter;
        } else {
            break;
        }
        var next = (untried.x + untried.y) / 2u;
        if splitter == THRESHOLD {
            // The count grows about as the splitter's number does, so a second try seldom misses.
            let aim = min(2u * wanted.x, (wanted.x + wanted.y) / 2u);
            next = min(max(THRESHOLD * aim / max(reached, 1u), untried.x), untried.y - 1u);
        }
        splitter = next;
        window.threshold = select(midway(too_high, too_low), splitters[min(next, GROUPS - 1u)], untried.x < untried.y);
    }
    // The padding before a row takes no rank.
    if window.has_ceiling && chunk == 0u && window.ceiling.x == key_of(PADDING >> SPARE_BITS) {
        taken.first -= slice.head;
    }
    return taken;
}
