// Few or short lines. An element's rank is the number of elements that beat it, and SPLIT threads count them.
// That needs no word from other workgroups, so several may load one line and each rank a share of it.

# import "common/tensor.wgsl" as tensor with context
# include "common/lines.wgsl"
# include "entry.wgsl"
# include "standing.wgsl"
# include "recover.wgsl"
# include "emit.wgsl"
# from "standing.wgsl" import count_above with context

var<workgroup> standings: array<array<Block, BLOCKS>, LINES>;

fn rank_of(own: Standing, line: u32, thread: u32, lanes: u32) -> u32 {
    var rank = 0u;
    // A subgroup that is smaller than SPLIT makes up for the threads that it lacks.
    for (var lacking = 0u; lacking < SPLIT; lacking += lanes) {
        let way = lacking + thread % min(SPLIT, lanes);
# set turns = (BLOCKS - 1) // SPLIT + 1
        {{ "for (var first = way; first < BLOCKS; first += 4u * SPLIT)" if turns > 8 else "let first = way;" }} {
# for turn in range(4 if turns > 8 else turns)
            let block{{ turn }} = first + {{ turn * SPLIT }}u;
            {{ "if block%d < BLOCKS" % turn if turns > 8 or (turn + 1) * SPLIT > BLOCKS }} {
                rank += {{ count_above("standings[line][block%d]" % turn, "own") }};
            }
# endfor
        }
    }
# for distance in (1, 2, 4, 8, 16) if distance < SPLIT
    if {{ distance }}u < lanes {
        rank += subgroupShuffleXor(rank, {{ distance }}u);
    }
# endfor
    return rank;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
    {{ "@builtin(subgroup_size) lanes: u32," if SPLIT > 1 }}
) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let loading = seat_of(cell, thread);
    let items = load_items(loading, loading.first);
# for item in range(ITEMS)
    let index{{ item }} = loading.member + {{ item * TEAM }}u;
    if index{{ item }} < BLOCKS * BLOCK {
        let entry = Entry(exact_key(rough_keys(items[{{ item }}])[0]), index{{ item }});
        standings[loaded_line(thread)][index{{ item }} / BLOCK].standings[index{{ item }} % BLOCK] = standing_of(entry);
    }
# endfor
    workgroupBarrier();

    let line = line_of(thread / TEAM);
    let seat = seat_of_line(cell, line);
    {{ "for (var turn = 0u; turn < TURNS; turn++)" if TURNS > 1 else "let turn = 0u;" }} {
        let index = ((cell.share * TURNS + turn) * TEAM + thread % TEAM) / SPLIT;
        let own = standings[line][min(index / BLOCK, BLOCKS - 1u)].standings[index % BLOCK];
        let rank = rank_of(own, line, thread, {{ "lanes" if SPLIT > 1 else "1u" }});
        if rank < K && index < LENGTH && thread % SPLIT == 0u && seat.exists {
            emit_element(seat.outer, seat.column, 0u, rank, element_of(entry_of(own), seat.outer, seat.column), index);
        }
    }
}
