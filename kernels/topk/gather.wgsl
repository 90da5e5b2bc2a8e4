// The first steps of threshold.wgsl: find each line's threshold, and gather the elements that reach it.

# from "standing.wgsl" import add_shares, count_above with context

// Groups interleave, so that a sorted line's best vectors are all in different groups.
var<workgroup> bests: array<array<array<Entry, GROUPS>, TEAM / GROUPS>, LINES>;
var<workgroup> champions: array<array<Block, GROUPS / BLOCK>, LINES>;
var<workgroup> thresholds: array<Entry, LINES>;
var<workgroup> counts: array<atomic<u32>, LINES>;
var<workgroup> largest_count: atomic<u32>;
# if shortlists
// Each of these holds a survivor, so a list that overflows makes the survivors overflow too.
const SHORTLIST = CAPACITY + 1u;
var<workgroup> shortlist: array<array<u32, SHORTLIST>, LINES>;
var<workgroup> shortlisted: array<atomic<u32>, LINES>;
# endif

fn reset(thread: u32) {
# for first in range(0, CAPACITY, TEAM)
    if {{ first }}u + thread % TEAM < CAPACITY {
        set_survivor(line_of(thread / TEAM), {{ first }}u + thread % TEAM, NO_STANDING);
    }
# endfor
    if thread < LINES {
        atomicStore(&counts[line_of(thread)], 0u);
        {{ "atomicStore(&shortlisted[line_of(thread)], 0u);" if shortlists }}
        {{ "atomicStore(&largest_count, 0u);" if LINES > 1 }}
    }
}

fn find_thresholds(seat: Seat, own_line: u32, thread: u32, keys: array<u32, ITEMS>) {
    var best = Entry(keys[0], seat.first);
# for item in range(1, ITEMS)
    best = Entry(max(best.x, keys[{{ item }}]), select(best.y, seat.first + {{ item * TEAM }}u, keys[{{ item }}] > best.x));
# endfor
    // A champion stands at its vector's last index, so that every tie in that vector reaches the threshold.
    best.y = index_in_line(seat, best.y, VECTOR - 1u);
# if TEAM == GROUPS
    champions[own_line][seat.member / BLOCK].standings[seat.member % BLOCK] = standing_of(best);
# else
    bests[own_line][seat.member / GROUPS][seat.member % GROUPS] = best;
    workgroupBarrier();
    if thread < LINES * GROUPS {
        let line = line_of(thread / GROUPS);
        let group = thread % GROUPS;
        best = bests[line][0][group];
#   for other in range(1, TEAM // GROUPS)
        best = better(best, bests[line][{{ other }}][group]);
#   endfor
        champions[line][group / BLOCK].standings[group % BLOCK] = standing_of(best);
    }
# endif
    workgroupBarrier();

# set split = min(SPLIT, TEAM // GROUPS, GROUPS // 8)
    let line = line_of(thread / {{ GROUPS * split }}u);
    let group = thread / {{ split }}u % GROUPS;
    let takes_part = thread < {{ LINES * GROUPS * split }}u;
    var own = NO_STANDING;
    var rank = 0u;
    if takes_part {
        own = champions[line][group / BLOCK].standings[group % BLOCK];
# set blocks = GROUPS // 8 // split
        {{ "for (var turn = 0u; turn < %du; turn += 4u)" % blocks if blocks > 4 else "let turn = 0u;" }} {
# for block in range(min(blocks, 4))
            let block{{ block }} = (turn + {{ block }}u) * {{ split }}u + thread % {{ split }}u;
            rank += {{ count_above("champions[line][block%d]" % block, "own") }};
# endfor
        }
    }
{{ add_shares("rank", split) }}
    if takes_part && rank == K - 1u && thread % {{ split }}u == 0u {
        thresholds[line] = entry_of(own);
    }
    workgroupBarrier();
}

// Reserves room for `count` survivors.
fn enlist(line: u32, count: u32) -> u32 {
    let first = atomicAdd(&counts[line], count);
    {{ "atomicMax(&largest_count, first + count);" if LINES > 1 }}
    return first;
}

// Returns how many elements reached the threshold, in the line where most did.
fn gather(cell: Cell, seat: Seat, line: u32, thread: u32, keys: array<u32, ITEMS>) -> u32 {
    // A bit for each item that holds a survivor. Past the threshold's own vector, a tie is not enough.
    let last_vector = Entry(thresholds[line].x, (thresholds[line].y + seat.head) / VECTOR);
    var pending = 0u;
# for item in range(ITEMS)
    pending |= select({{ 2 ** item }}u, 0u, beats(last_vector, Entry(keys[{{ item }}], seat.first + {{ item * TEAM }}u)));
# endfor
# if shortlists
    // Looking into a vector takes many instructions, so the few that matter are first packed into a few subgroups.
    if pending != 0u {
        var place = atomicAdd(&shortlisted[line], countOneBits(pending));
        while pending != 0u && place < SHORTLIST {
            shortlist[line][place] = seat.first + firstTrailingBit(pending) * TEAM;
            pending &= pending - 1u;
            place++;
        }
    }
    workgroupBarrier();
    gather_shortlisted(cell, line_of(thread / TEAM), thread % TEAM);
# else
    if pending != 0u {
        var place = enlist(line, countOneBits(pending));
#   for item in range(ITEMS)
        if (pending & {{ 2 ** item }}u) != 0u {
            set_survivor(line, place, standing_of(Entry(keys[{{ item }}], seat.first + {{ item * TEAM }}u)));
            place++;
        }
#   endfor
    }
# endif
    return workgroupUniformLoad(&{{ "largest_count" if LINES > 1 else "counts[0]" }});
}

# if shortlists
// A thread for each element.
fn gather_shortlisted(cell: Cell, line: u32, member: u32) {
    let seat = seat_of_line(cell, line);
    let count = min(atomicLoad(&shortlisted[line]), SHORTLIST) * VECTOR;
    for (var number = member; number < count; number += TEAM) {
        let index = index_in_line(seat, shortlist[line][number / VECTOR], number % VECTOR);
        var element = PADDING;
        if index < LENGTH {
            element = line_element(seat.outer, index, seat.column);
        }
        let entry = Entry(order_key(element), index & INDEX_MASK);
        if !beats(thresholds[line], entry) {
            set_survivor(line, enlist(line, 1u), standing_of(entry));
        }
    }
}
# endif
