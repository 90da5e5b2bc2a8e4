// Merges each TEAM sorted runs of a line into one. An entry's rank is the number of entries that beat it,
// and each member of its team finds that number for one run by binary search.

# import "common/team.wgsl" as team with context
# include "common/grid.wgsl"
# include "common/order.wgsl"
# include "entry.wgsl"
# include "emit.wgsl"
@group(0) @binding(0) var<storage, read> runs_in: array<vec2<u32>>;
{{ team.declare_lanes() }}
{{ team.reduction("team_sum", "u32", "Add") }}

fn stored(line: u32, place: u32) -> vec2<u32> {
    return runs_in[line * TOTAL_IN + min(place, TOTAL_IN - 1u) - {{ launch.offsets.runs_in // 8 }}u];
}

fn entry_of(pair: vec2<u32>) -> Entry {
    return Entry(order_key(pair.x), pair.y);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ team.parameters() }}) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let line = cell.outer * INNER + cell.column;
    let place = (cell.block * WORKGROUP_SIZE + thread) / TEAM;
    let pair = stored(line, place);
    let own = entry_of(pair);
    let merged_run = place / (TEAM * RUN_IN);
    let start = (merged_run * TEAM + thread % TEAM) * RUN_IN;
    let length = min(max(TOTAL_IN, start) - start, RUN_IN);

    // Two probes a step narrow the search by three, for fewer trips to memory.
    var count = 0u;
# for stride in strides
    {
        let near = beats(entry_of(stored(line, start + count + {{ stride - 1 }}u)), own) & (count + {{ stride }}u <= length);
        let far = beats(entry_of(stored(line, start + count + {{ 2 * stride - 1 }}u)), own) & (count + {{ 2 * stride }}u <= length);
        count += (u32(near) + u32(far)) * {{ stride }}u;
    }
# endfor
    let rank = team_sum(array(count), thread, lanes)[0];
    if thread % TEAM == 0u && place < TOTAL_IN && rank < RUN_OUT {
        emit_element(cell.outer, cell.column, merged_run, rank, pair.x, pair.y);
    }
}
