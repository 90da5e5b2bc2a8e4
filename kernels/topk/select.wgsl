// Fill `entries` with the best elements of a chunk, at least RUN_OUT and at most CAPACITY of them.
// Splitter number THRESHOLD nearly always lets that many through. If not, bisection finds a threshold that does.

var<workgroup> gathered: atomic<u32>;

// No element whose key reaches `key` has a rough key below this.
fn rough_floor(key: u32) -> u32 {
    return select(0u, key << SPARE_BITS, names_one_element(key));
}

// `earlier` is what `gathered` stood at before.
fn gather(seat: Seat, chunk: u32, threshold: Entry, earlier: u32) {
    // Past the threshold's own vector, a tie is not enough.
    let floors = vec2(rough_floor(threshold.x), rough_floor(threshold.x + u32(threshold.x < TOP_KEY)));
    {{ "for (var step = 0u; step < STEPS; step++)" if STEPS > 1 else "let step = 0u;" }} {
        let first = step * TEAM * ITEMS + seat.member;
        let items = load_items(seat, seat.first + step * TEAM * ITEMS);
        // Few elements pass, so mark them cheaply and go back to those.
        var hits = 0u;
# for item in range(ITEMS)
        let floor{{ item }} = select(floors.x, floors.y, first + {{ item * TEAM }}u > threshold.y / VECTOR);
#   for part in range(VECTOR)
        hits |= select(0u, {{ 2 ** (item * VECTOR + part) }}u, rough_key({{ tensor.top("x", "items[%d]" % item, part) }}) >= floor{{ item }});
#   endfor
# endfor
        while hits != 0u {
            let hit = firstLeadingBit(hits);
            hits ^= 1u << hit;
            let entry = entry_at(seat, chunk, (first + hit / VECTOR * TEAM) * VECTOR + hit % VECTOR);
            if !beats(threshold, entry) & (chunk * CHUNK_LENGTH + entry.y >= seat.head) {
                let place = atomicAdd(&gathered, 1u) - earlier;
                if place < CAPACITY {
                    entries[place] = entry;
                }
            }
        }
    }
}

// The mean of two entries, each read as one number: its key, followed by its offset's complement.
fn midway(a: Entry, b: Entry) -> Entry {
    let low = ((((a.x ^ b.x) & 1u) << OFFSET_BITS) + (a.y ^ OFFSET_MASK) + (b.y ^ OFFSET_MASK)) / 2u;
    return Entry((a.x & b.x) + (a.x ^ b.x) / 2u + (low >> OFFSET_BITS), ~low & OFFSET_MASK);
}

// Returns how many there are.
fn select_entries(seat: Seat, chunk: u32) -> u32 {
    var too_high = Entry(TOP_KEY, 0u);
    var too_low = LAST;
    // The splitters between those two.
    var untried = vec2(1u, GROUPS);
    var splitter = THRESHOLD;
    var earlier = 0u;
    var count = 0u;
    loop {
        let threshold = select(midway(too_high, too_low), splitters[min(splitter, GROUPS - 1u)], untried.x < untried.y);
        gather(seat, chunk, threshold, earlier);
        count = workgroupUniformLoad(&gathered) - earlier;
        if count < RUN_OUT {
            too_high = threshold;
            untried.x = splitter + 1u;
        } else if count > CAPACITY {
            too_low = threshold;
            untried.y = splitter;
        } else {
            break;
        }
        earlier += count;
        splitter = (untried.x + untried.y) / 2u;
    }
    return count;
}
