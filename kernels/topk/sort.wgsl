// Any k: a workgroup merge-sorts up to CAPACITY entries of one line. If its chunk has more than that,
// select.wgsl first picks the best of them.

# import "common/tensor.wgsl" as tensor with context
# include "common/lines.wgsl"
# include "entry.wgsl"
# include "recover.wgsl"
# include "emit.wgsl"

const CAPACITY = WORKGROUP_SIZE * SORT_ITEMS;
var<workgroup> entries: array<Entry, CAPACITY>;
# if selects
#   include "select.wgsl"
# endif

fn entry_before(place: u32, end: u32) -> Entry {
    return select(NOBODY, entries[min(place, CAPACITY - 1u)], place < end);
}

// This thread's SORT_ITEMS of the merge of two runs, each the entries of `threads` threads.
fn merged(thread: u32, threads: u32) -> array<Entry, SORT_ITEMS> {
    let run = threads * SORT_ITEMS;
    let start = (thread & ~(2u * threads - 1u)) * SORT_ITEMS;
    let before = thread * SORT_ITEMS - start;
    // How many of the entries before this thread's come from the first run.
    var low = max(before, run) - run;
    var high = min(before, run);
    while low < high {
        let middle = (low + high) / 2u;
        if beats(entries[start + run + before - 1u - middle], entries[start + middle]) {
            high = middle;
        } else {
            low = middle + 1u;
        }
    }
    var places = start + vec2(low, run + before - low);
    let ends = start + vec2(run, 2u * run);
    var left = entry_before(places.x, ends.x);
    var right = entry_before(places.y, ends.y);
    var own = array<Entry, SORT_ITEMS>();
# for item in range(SORT_ITEMS)
    {
        let from_right = beats(right, left);
        own[{{ item }}] = select(left, right, from_right);
#   if not loop.last
        places += vec2(u32(!from_right), u32(from_right));
        let next = entry_before(select(places.x, places.y, from_right), select(ends.x, ends.y, from_right));
        left = select(next, left, from_right);
        right = select(right, next, from_right);
#   endif
    }
# endfor
    return own;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let seat = seat_of(cell, thread);
    var own = array<Entry, SORT_ITEMS>();
# if selects
    select_entries(seat, cell.chunk, thread);
#   for item in range(SORT_ITEMS)
    own[{{ item }}] = entries[thread * SORT_ITEMS + {{ item }}u];
#   endfor
# else
    let items = load_items(seat, seat.first);
#   for item in range(SORT_ITEMS)
    own[{{ item }}] = Entry(exact_key(rough_keys(items[{{ item }}])[0]), seat.first + {{ item * TEAM }}u);
#   endfor
# endif

    // Odd-even transposition sorts the thread's own entries.
# for round in range(SORT_ITEMS)
#   for item in range(round % 2, SORT_ITEMS - 1, 2)
    {
        let pair = array(own[{{ item }}], own[{{ item + 1 }}]);
        own[{{ item }}] = select(pair[0], pair[1], beats(pair[1], pair[0]));
        own[{{ item + 1 }}] = select(pair[1], pair[0], beats(pair[1], pair[0]));
    }
#   endfor
# endfor
    for (var threads = 1u; ; threads *= 2u) {
# for item in range(SORT_ITEMS)
        entries[thread * SORT_ITEMS + {{ item }}u] = own[{{ item }}];
# endfor
        workgroupBarrier();
        if threads == WORKGROUP_SIZE {
            break;
        }
        own = merged(thread, threads);
        workgroupBarrier();
    }

    for (var rank = thread; rank < RUN_OUT; rank += WORKGROUP_SIZE) {
        let entry = entries[rank];
        emit_element(seat.outer, seat.column, cell.chunk, rank, element_of(entry, seat.outer, seat.column), entry.y);
    }
}
