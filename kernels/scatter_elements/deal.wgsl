// A workgroup sorts one deck of updates by the segment that they aim at, so that no tile need read another's.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
# include "reduction.wgsl"
# include "batches.wgsl"
# include "pending.wgsl"
# from "pending.wgsl" import parameters with context
# include "cards.wgsl"
@group(0) @binding(2) var<storage, read_write> cards: array<Card>;
@group(0) @binding(3) var<storage, read_write> spans: array<u32>;

const AREA = SEGMENT * COLUMNS;
// Each segment's count of cards, and then where they start.
var<workgroup> piles: array<atomic<u32>, SEGMENTS>;
var<workgroup> total: atomic<u32>;
var<workgroup> deck: array<Card, DECK>;

// Runs the body for each `segment` that this thread looks after.
# macro for_each_segment()
#   for first in range(0, SEGMENTS, WORKGROUP_SIZE)
    if {{ first }}u + thread < SEGMENTS {
        let segment = {{ first }}u + thread;
        {{ caller() }}
    }
#   endfor
    workgroupBarrier();
# endmacro

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ parameters() }}) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let seat = seat_of(cell, thread);
    let batch = load_batch(seat, seat.first);
    if thread == 0u {
        atomicStore(&total, 0u);
    }
# call for_each_segment()
        atomicStore(&piles[segment], 0u);
# endcall

    // Here a slot counts the elements of all segments. Updates that aim where the first one does join it.
# set count = ITEMS * VECTOR
    var own = array<Pending, {{ count }}>();
# for number in range(count)
#   set item, part = number // VECTOR, number % VECTOR
    {
        let along = wrapped(batch.indices[{{ item }}][{{ part }}]);
        let slot = select(NOWHERE, along * COLUMNS + thread % COLUMNS, along < LENGTH);
        let number = vector_index(seat, seat.first + {{ item * DOWN }}u) * VECTOR + {{ part }}u;
        let state = state_of({{ tensor.low("updates", "batch.updates[%d]" % item, part) }}, number);
#   if loop.first
        own[0] = Pending(slot, state);
#   else
        own[{{ number }}] = Pending(select(slot, NOWHERE, slot == own[0].slot), state);
        own[0].state = select(own[0].state, combine(own[0].state, state), slot == own[0].slot);
#   endif
    }
# endfor
    own[0] = paired_up(own[0], lane, lanes);

    var ranks = array<u32, {{ count }}>();
# for number in range(count)
    if own[{{ number }}].slot != NOWHERE {
        ranks[{{ number }}] = atomicAdd(&piles[own[{{ number }}].slot / AREA], 1u);
    }
# endfor
    workgroupBarrier();
# call for_each_segment()
        let count = atomicLoad(&piles[segment]);
        let start = atomicAdd(&total, count);
        atomicStore(&piles[segment], start);
        spans[span_index(cell, segment, cell.chunk)] = start | (count << 16u);
# endcall

# for number in range(count)
    if own[{{ number }}].slot != NOWHERE {
        let start = atomicLoad(&piles[own[{{ number }}].slot / AREA]);
        deck[start + ranks[{{ number }}]] = card_of(own[{{ number }}].slot % AREA, own[{{ number }}].state);
    }
# endfor
    workgroupBarrier();
    let dealt = atomicLoad(&total);
# for first in range(0, DECK, WORKGROUP_SIZE)
    if {{ first }}u + thread < dealt {
        cards[deck_start(cell, cell.chunk) + {{ first }}u + thread] = deck[{{ first }}u + thread];
    }
# endfor
}
