// A workgroup reads every update of its tile's rows and columns, and skips those that aim at another segment.
// So copying, scattering and narrowing are one dispatch, with no atomic in device memory.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
# include "reduction.wgsl"
# include "batches.wgsl"
# include "tile.wgsl"
# include "pending.wgsl"
# from "pending.wgsl" import parameters with context

// For the element `part` of an update vector that aims `along` the segment of `row`.
fn slot_of(row: u32, along: u32, part: u32, thread: u32) -> u32 {
    let line = row * SEGMENT + along;
# if INNER == 1
    return slot_in_plane(line % PLANES, line / PLANES, thread % REPLICAS, 0u);
# else
    return slot_in_plane(part, line, thread / ACROSS % REPLICAS, thread % ACROSS);
# endif
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ parameters() }}) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let seat = seat_of(cell, thread);
    let segment_start = cell.segment * SEGMENT;
    var first = seat.first;

    // Loads start before the states are cleared.
    var batch = load_batch(seat, first);
    let originals = load_originals(cell, thread);
    clear_tile(thread);

    var pending = array<Pending, SLOTS>();
# for slot in range(SLOTS)
    let aim{{ slot }} = wrapped(batch.indices[0][{{ slot }}]) - segment_start;
    pending[{{ slot }}] = Pending(select(NOWHERE, slot_of(seat.row, aim{{ slot }}, {{ slot }}u, thread), aim{{ slot }} < SEGMENT), EMPTY);
# endfor
    {{ "for (var step = 1u; step <= STEPS; step++)" if STEPS > 1 }} {
        let current = batch;
# if STEPS > 1
        if step < STEPS {
            batch = load_batch(seat, first + ITEMS * DOWN);
        }
# endif
# if seldom_hits
        // Some thread of a subgroup hits at most places, but each hits at few. So mark them, and go back to those.
        var hits = 0u;
#   for item in range(ITEMS)
#     for part in range(VECTOR)
        hits |= select(0u, {{ 2 ** (item * VECTOR + part) }}u, wrapped(current.indices[{{ item }}][{{ part }}]) - segment_start < SEGMENT);
#     endfor
#   endfor
        while hits != 0u {
            let hit = firstTrailingBit(hits);
            hits &= hits - 1u;
            let number = vector_index(seat, first + hit / VECTOR * DOWN) * VECTOR + hit % VECTOR;
            let slot = slot_of(seat.row, wrapped(indices_element(number)) - segment_start, 0u, thread);
            pending[0].state = hold_or_apply(pending[0], slot, state_of(updates_element(number), number));
        }
# else
#   for item in range(ITEMS)
#     for part in range(VECTOR)
        {
            let along = wrapped(current.indices[{{ item }}][{{ part }}]) - segment_start;
            if along < SEGMENT {
                let number = vector_index(seat, first + {{ item * DOWN }}u) * VECTOR + {{ part }}u;
                let state = state_of({{ tensor.low("updates", "current.updates[%d]" % item, part) }}, number);
                pending[{{ part % SLOTS }}].state = hold_or_apply(pending[{{ part % SLOTS }}], slot_of(seat.row, along, {{ part }}u, thread), state);
            }
        }
#     endfor
#   endfor
# endif
        first += ITEMS * DOWN;
    }
# for slot in range(SLOTS)
    flush(paired_up(pending[{{ slot }}], lane, lanes));
# endfor
    store_tile(cell, thread, originals);
}
