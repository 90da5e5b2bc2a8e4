// Radix selection: fill `entries` with the best elements of a chunk, at least K and at most CAPACITY of them.
// An element's standing is its key followed by its distance from the chunk's end. Each pass counts one digit
// of the standings that still straddle the K-th, and the passes stop as soon as what is left fits.

const BINS = 1u << DIGIT_BITS;
const BLOCK = 1u << (DIGIT_BITS / 2u);
const CHUNK_LENGTH = TEAM * ITEMS * STEPS * VECTOR;

struct Cut {
    digit: u32,
    above: u32,  // elements that stand higher than any with this digit
    within: u32,
}

var<workgroup> histogram: array<atomic<u32>, BINS>;
var<workgroup> block_totals: array<u32, BINS / BLOCK>;
var<workgroup> cut: Cut;
var<workgroup> selected: atomic<u32>;

// Runs the body for each of this thread's elements, with `entry` and `standing` set.
# macro for_each_element()
    for (var step = 0u; step < STEPS; step++) {
        let first = seat.first + step * TEAM * ITEMS;
        let items = load_items(seat, first);
#   for item in range(ITEMS)
#     for part in range(VECTOR)
        {
            let key = order_key({{ tensor.top("x", "items[%d]" % item, part) }});
            let entry = Entry(key, index_in_line(seat, first + {{ item * TEAM }}u, {{ part }}u));
            let standing = vec2(key, (chunk + 1u) * CHUNK_LENGTH - 1u - entry.y);
            {{ caller() }}
        }
#     endfor
#   endfor
    }
# endmacro

// Finds the digit at which the count from the top, on top of `above`, reaches K.
fn find_cut(thread: u32, above: u32) -> Cut {
    workgroupBarrier();
    if thread < BINS / BLOCK {
        var total = 0u;
        // Starting each thread at another bin avoids bank conflicts.
# for bin in range(2 ** (DIGIT_BITS // 2))
        total += atomicLoad(&histogram[thread * BLOCK + (thread + {{ bin }}u) % BLOCK]);
# endfor
        block_totals[thread] = total;
    }
    workgroupBarrier();
    if thread == 0u {
        var found = Cut(BINS, above, 0u);
        var total = above;
# for block in range(2 ** (DIGIT_BITS - DIGIT_BITS // 2)) | reverse
        total += block_totals[{{ block }}];
        if total < K {
            found = Cut({{ block }}u * BLOCK, total, 0u);
        }
# endfor
        let end = found.digit;
        total = found.above;
# for bin in range(2 ** (DIGIT_BITS // 2))
        let count{{ bin }} = atomicLoad(&histogram[end - {{ bin + 1 }}u]);
        if total < K {
            found = Cut(end - {{ bin + 1 }}u, total, count{{ bin }});
        }
        total += count{{ bin }};
# endfor
        cut = found;
    }
    return workgroupUniformLoad(&cut);
}

fn select_entries(seat: Seat, chunk: u32, thread: u32) {
    var prefix = vec2(0u);
    var known = vec2(0u);
    var above = 0u;
    var in_key = true;
    var shift = 32u - SPARE_BITS;
    loop {
        shift -= min(shift, DIGIT_BITS);
# for first in range(0, 2 ** DIGIT_BITS, WORKGROUP_SIZE)
        atomicStore(&histogram[({{ first }}u + thread) % BINS], 0u);
# endfor
        workgroupBarrier();
        // Counting runs of one digit privately keeps equal or sorted data from queueing at one bin.
        var digit = 0u;
        var run = 0u;
# call for_each_element()
            if all((standing & known) == prefix) {
                let next = (select(standing.y, standing.x, in_key) >> shift) % BINS;
                if next != digit && run != 0u {
                    atomicAdd(&histogram[digit], run);
                    run = 0u;
                }
                digit = next;
                run++;
            }
# endcall
        if run != 0u {
            atomicAdd(&histogram[digit], run);
        }
        let found = find_cut(thread, above);
        let word = vec2(u32(in_key), u32(!in_key));
        prefix |= word * (found.digit << shift);
        known |= word * ((BINS - 1u) << shift);
        above = found.above;
        if above + found.within <= CAPACITY {
            break;
        }
        if shift == 0u {
            in_key = false;
            shift = 32u - countLeadingZeros(CHUNK_LENGTH - 1u);
        }
    }

# for item in range(SORT_ITEMS)
    entries[thread + {{ item * WORKGROUP_SIZE }}u] = NOBODY;
# endfor
    if thread == 0u {
        atomicStore(&selected, 0u);
    }
    workgroupBarrier();
# call for_each_element()
            if standing.x > prefix.x || (standing.x == prefix.x && standing.y >= prefix.y) {
                entries[atomicAdd(&selected, 1u)] = entry;
            }
# endcall
    workgroupBarrier();
}
