// Softmax. Each thread sums up its elements as a peak and the sum of exp(x - peak), and the team merges those.
// With STEPS = 1 the elements stay in registers and are read once; otherwise they are read again to normalise.
// When lines are split, this runs twice: to write each chunk's statistics, and to merge them and normalise.

# import "common/tensor.wgsl" as tensor with context
# import "common/team.wgsl" as team with context
# set merges = "statistics_in" in tensors
# set normalises = "statistics_out" not in tensors
# include "common/lines.wgsl"
# include "statistics.wgsl"
# if merges
@group(0) @binding(2) var<storage, read> statistics_in: array<vec2<u32>>;
# endif
# if normalises
#   include "store.wgsl"
# else
@group(0) @binding(1) var<storage, read_write> statistics_out: array<vec2<u32>>;
# endif
{{ team.declare_lanes() }}
{{ team.reduction("team_peaks", "u32", "Max", SLOTS) }}
{{ team.reduction("team_sums", "f32", "Add", SLOTS) }}

fn merged_over_team(own: Statistics, thread: u32, lanes: u32) -> Statistics {
    let keys = team_peaks(own.keys, thread, lanes);
    return Statistics(keys, team_sums(rebased(own, keys).sums, thread, lanes));
}

# if merges
fn statistics_of_chunk(seat: Seat, chunk: u32) -> Statistics {
    var statistics = Statistics();
    if chunk < CHUNKS {
#   for slot in range(SLOTS)
        let pair{{ slot }} = statistics_in[(seat.outer * CHUNKS + chunk) * INNER + seat.column + {{ slot }}u];
        statistics.keys[{{ slot }}] = pair{{ slot }}.x;
        statistics.sums[{{ slot }}] = bitcast<f32>(pair{{ slot }}.y);
#   endfor
    }
    return statistics;
}
# endif

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ team.parameters() }}) {
    if is_past_grid(group) {
        return;
    }
# if merges
    // Backwards, to begin with the part of x that the first dispatch left in the cache.
    let cell = numbered_cell({{ launch.count - 1 }}u - group_number(group));
# else
    let cell = cell_of(group);
# endif
    let seat = seat_of(cell, thread);
    // The last step's items, which stay in registers.
    let held = seat.first + (STEPS - 1u) * TEAM * ITEMS;

# if merges
    let items = load_items(seat, held);
    var own = statistics_of_chunk(seat, seat.member);
#   if CHUNKS > TEAM
    for (var chunk = seat.member + TEAM; chunk < CHUNKS; chunk += TEAM) {
        own = merged(own, statistics_of_chunk(seat, chunk));
    }
#   endif
    let line = merged_over_team(own, thread, lanes);
    let weights = weights_of(items, line.keys);
    let basis = line.keys;
# else
    var own = Statistics();
#   if STEPS > 1
    for (var first = seat.first; first < held; first += TEAM * ITEMS) {
        let earlier = load_items(seat, first);
        own = rebased(own, peaks_of(earlier, own.keys));
        own.sums = summed(weights_of(earlier, own.keys), own.sums);
    }
#   endif
    let items = load_items(seat, held);
    let basis = peaks_of(items, own.keys);
    let weights = weights_of(items, basis);
    own = Statistics(basis, summed(weights, {{ "rebased(own, basis).sums" if STEPS > 1 else "own.sums" }}));
    let line = merged_over_team(own, thread, lanes);
# endif
    if !seat.exists {
        return;
    }

# if normalises
    store_items(seat, held, weights, basis, line);
#   if STEPS > 1
    for (var step = 1u; step < STEPS; step++) {
        let first = held - step * TEAM * ITEMS;
        store_items(seat, first, weights_of(load_items(seat, first), line.keys), line.keys, line);
    }
#   endif
# else
    if seat.member == 0u {
        let place = (seat.outer * CHUNKS + cell.chunk) * INNER + seat.column;
#   for slot in range(SLOTS)
        statistics_out[place + {{ slot }}u] = vec2(line.keys[{{ slot }}], bitcast<u32>(line.sums[{{ slot }}]));
#   endfor
    }
# endif
}
