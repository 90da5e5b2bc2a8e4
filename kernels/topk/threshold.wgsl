// Moderate k on lines of any length, which are never sorted.
//   1. The team's threads form GROUPS groups, and each group names its best vector.
//   2. The K-th best of those champions is a threshold that at least K elements reach, and seldom many more.
//   3. The elements that reach it are gathered, and ranked by counting.
// If more than CAPACITY reach it, the K-th best of those gathered is a tighter threshold, and step 3 repeats.
// With GROUPS = 0 the line is so short that everything is ranked.

# import "common/tensor.wgsl" as tensor with context
# include "common/lines.wgsl"
# include "entry.wgsl"
# include "recover.wgsl"
# include "emit.wgsl"

const LINES = ROWS * COLUMNS;
// The extra entry keeps the lines' arrays in different banks.
var<workgroup> survivors: array<array<Entry, CAPACITY + 1u>, LINES>;
# if GROUPS
var<workgroup> champions: array<array<Entry, TEAM + 1u>, LINES>;
var<workgroup> thresholds: array<Entry, LINES>;
var<workgroup> counts: array<atomic<u32>, LINES>;
var<workgroup> overflowed: atomic<u32>;
# endif

// How many of eight entries from `first` on beat `own`.
# macro count_better(array, first)
{% for other in range(8) %}{{ " + " if other }}u32(beats({{ array }}[line][{{ first }} + {{ other }}u], own)){% endfor -%}
# endmacro

# if GROUPS
fn reset(thread: u32) {
#   for first in range(0, CAPACITY, TEAM)
    survivors[thread / TEAM][min({{ first }}u + thread % TEAM, CAPACITY)] = NOBODY;
#   endfor
    if thread < LINES {
        atomicStore(&counts[thread], 0u);
        atomicStore(&overflowed, 0u);
    }
}

// Groups interleave, so that a sorted line's best vectors are all in different groups.
fn find_thresholds(thread: u32) {
    let line = thread / GROUPS;
    var own = NOBODY;
    if line < LINES {
#   for first in range(0, TEAM, GROUPS)
        own = better(own, champions[line][{{ first }}u + thread % GROUPS]);
#   endfor
#   if TEAM > GROUPS
        champions[line][thread % GROUPS] = own;
    }
    workgroupBarrier();
    if line < LINES {
#   endif
        var rank = 0u;
#   if GROUPS <= 32
#     for first in range(0, GROUPS, 8)
        rank += {{ count_better("champions", first ~ "u") }};
#     endfor
#   else
        for (var first = 0u; first < GROUPS; first += 16u) {
            rank += {{ count_better("champions", "first") }};
            rank += {{ count_better("champions", "first + 8u") }};
        }
#   endif
        if rank == K - 1u {
            thresholds[line] = own;
        }
    }
    workgroupBarrier();
}

// Reserves room for `count` survivors.
fn enlist(line: u32, count: u32) -> u32 {
    let first = atomicAdd(&counts[line], count);
    if first + count > CAPACITY {
        atomicStore(&overflowed, 1u);
    }
    return first;
}

fn gather(seat: Seat, line: u32, keys: array<u32, ITEMS>) {
    let threshold = thresholds[line];
    // A bit for each item that may hold a survivor. Past the threshold's own vector, a tie is not enough.
    let last_tie = (min(threshold.y, 0xffffff00u) + seat.head) / VECTOR;
    var pending = 0u;
#   for item in range(ITEMS)
    pending |= select(0u, {{ 2 ** item }}u, !beats(Entry(threshold.x, last_tie), Entry(keys[{{ item }}], seat.first + {{ item * TEAM }}u)));
#   endfor
#   if VECTOR == 1
    if pending != 0u {
        var place = enlist(line, countOneBits(pending));
#     for item in range(ITEMS)
        if (pending & {{ 2 ** item }}u) != 0u {
            survivors[line][min(place, CAPACITY)] = Entry(keys[{{ item }}], seat.first + {{ item * TEAM }}u);
            place++;
        }
#     endfor
    }
#   else
    // Few vectors get here, so they are loaded again instead of being held.
    while pending != 0u {
        let position = seat.first + firstTrailingBit(pending) * TEAM;
        pending &= pending - 1u;
        let vector = pad(seat, position, fetch(seat, position));
#     for part in range(VECTOR)
        let entry{{ part }} = Entry(order_key({{ tensor.top("x", "vector", part) }}), index_in_line(seat, position, {{ part }}u));
        let survives{{ part }} = !beats(threshold, entry{{ part }});
#     endfor
        var place = enlist(line, {% for part in range(VECTOR) %}{{ " + " if part }}u32(survives{{ part }}){% endfor %});
#     for part in range(VECTOR)
        if survives{{ part }} {
            survivors[line][min(place, CAPACITY)] = entry{{ part }};
            place++;
        }
#     endfor
    }
#   endif
}
# endif

// Here a team is TEAM consecutive threads, so that a subgroup reads one line's survivors together.
fn rank_survivors(cell: Cell, thread: u32, count: u32, is_complete: bool) {
    let line = thread / TEAM;
    let seat = seat_of(cell, line / COLUMNS * TEAM * COLUMNS + line % COLUMNS);
    for (var place = thread % TEAM; place < count; place += TEAM) {
        let own = survivors[line][place];
        var rank = 0u;
        for (var first = 0u; first < count; first += 8u) {
            rank += {{ count_better("survivors", "first") }};
        }
        if is_complete && rank < K && seat.exists {
            emit_element(seat.outer, seat.column, cell.chunk, rank, element_of(own, seat.outer, seat.column), own.y);
        }
# if GROUPS
        if !is_complete && rank == K - 1u {
            thresholds[line] = own;
        }
# endif
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let seat = seat_of(cell, thread);
    let line = thread / (TEAM * COLUMNS) * COLUMNS + thread % COLUMNS;
    let items = load_items(seat, seat.first);
    var keys = array<u32, ITEMS>();
# for item in range(ITEMS)
    keys[{{ item }}] = exact_key(rough_keys(items[{{ item }}])[0]);
# endfor

# if GROUPS
    var best = Entry(keys[0], seat.first);
#   for item in range(1, ITEMS)
    best = select(best, Entry(keys[{{ item }}], seat.first + {{ item * TEAM }}u), keys[{{ item }}] > best.x);
#   endfor
    // A champion stands at its vector's last index, so that every tie in that vector reaches the threshold.
    champions[line][seat.member] = Entry(best.x, index_in_line(seat, best.y, VECTOR - 1u));
    reset(thread);
    workgroupBarrier();
    find_thresholds(thread);
    loop {
        gather(seat, line, keys);
        let is_complete = workgroupUniformLoad(&overflowed) == 0u;
        rank_survivors(cell, thread, min(atomicLoad(&counts[thread / TEAM]), CAPACITY), is_complete);
        if is_complete {
            break;
        }
        workgroupBarrier();
        reset(thread);
        workgroupBarrier();
    }
# else
#   for item in range(ITEMS)
    survivors[line][min(seat.member + {{ item * TEAM }}u, CAPACITY)] = Entry(keys[{{ item }}], seat.first + {{ item * TEAM }}u);
#   endfor
    workgroupBarrier();
    rank_survivors(cell, thread, CAPACITY, true);
# endif
}
