// Moderate k on lines of any length, which are never sorted.
//   1. The team's threads form GROUPS groups, and each group names its best vector.
//   2. The K-th best of those champions is a threshold that at least K elements reach, and seldom many more.
//   3. The elements that reach it are gathered, and ranked by counting.
// If more than CAPACITY reach it, the K-th best of those gathered is a tighter threshold, and step 3 repeats.

# import "common/tensor.wgsl" as tensor with context
# include "common/lines.wgsl"
# include "entry.wgsl"
# include "standing.wgsl"
# include "recover.wgsl"
# include "emit.wgsl"
# from "standing.wgsl" import add_shares, count_above with context

var<workgroup> survivors: array<array<Block, CAPACITY / BLOCK>, LINES>;

fn set_survivor(line: u32, place: u32, standing: Standing) {
    if place < CAPACITY {
        survivors[line][place / BLOCK].standings[place % BLOCK] = standing;
    }
}

# include "gather.wgsl"

// This line has `count` survivors, and no line of the workgroup has more than `most`.
fn rank_survivors(cell: Cell, thread: u32, count: u32, most: u32) {
    let line = line_of(thread / TEAM);
    let seat = seat_of_line(cell, line);
    let is_complete = most <= CAPACITY;
    for (var first = 0u; first < min(most, CAPACITY); first += TEAM / SPLIT) {
        let place = first + thread % TEAM / SPLIT;
        var own = NO_STANDING;
        var rank = 0u;
        if place < count {
            own = survivors[line][place / BLOCK].standings[place % BLOCK];
# if CAPACITY <= 32 * SPLIT
#   for turn in range(0, CAPACITY // 8, SPLIT)
            let block{{ turn }} = thread % SPLIT + {{ turn }}u;
            if block{{ turn }} * BLOCK < count {
                rank += {{ count_above("survivors[line][block%d]" % turn, "own") }};
            }
#   endfor
# else
            for (var block = thread % SPLIT; block * BLOCK < count; block += SPLIT) {
                rank += {{ count_above("survivors[line][block]", "own") }};
            }
# endif
        }
{{ add_shares("rank", SPLIT) }}
        if place < count && thread % SPLIT == 0u && rank < K {
            let entry = entry_of(own);
            if is_complete && seat.exists {
                emit_element(seat.outer, seat.column, cell.chunk, rank, element_of(entry, seat.outer, seat.column), entry.y);
            }
            if !is_complete && rank == K - 1u {
                thresholds[line] = entry;
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let seat = seat_of(cell, thread);
    let line = loaded_line(thread);
    let items = load_items(seat, seat.first);
    var keys = array<u32, ITEMS>();
# for item in range(ITEMS)
    keys[{{ item }}] = exact_key(rough_keys(items[{{ item }}])[0]);
# endfor

    reset(thread);
    find_thresholds(seat, line, thread, keys);
    loop {
        let most = gather(cell, seat, line, thread, keys);
        rank_survivors(cell, thread, min({{ "atomicLoad(&counts[thread / TEAM])" if LINES > 1 else "most" }}, CAPACITY), most);
        if most <= CAPACITY {
            break;
        }
        workgroupBarrier();
        reset(thread);
        workgroupBarrier();
    }
}
