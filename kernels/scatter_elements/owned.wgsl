// A workgroup reads every update of its tile's rows and columns, and skips those that aim at another segment.
// So copying, scattering and narrowing are one dispatch, and no update needs an atomic in device memory.
// With IS_SPLIT, it reads one chunk of those updates and leaves its states for merge.wgsl.
// docs/routes/scatter_elements.md has the terms.
//
// Besides what its includes need:
//   ALWAYS_HOLDS  whether a thread looks for collisions in each batch, or only in one whose indices repeat
//   IS_ONE_STEP   whether sizes.steps is 1

# include "cells.wgsl"
# include "common/workgroup.wgsl"
# include "reduction.wgsl"
# include "pending.wgsl"
# include "updates.wgsl"
# include "tile.wgsl"

var<private> share: Share;
var<private> segment_start: u32;
// Which copy of the tile's states the thread updates: see `states` in tile.wgsl.
var<private> replica: u32;
// What the thread holds back, for each of its columns.
var<private> held: array<Pending, VECTOR_COLUMNS>;

// `offset` is along the segment, and `column` one of the thread's own.
fn slot_for(offset: u32, column: u32) -> u32 {
    return slot_of((share.row * sizes.segment + offset) * COLUMNS + share.column + column, replica);
}

// Picks the slots whose updates the thread combines in `held`, to spare their atomics: see pending.wgsl.
fn start_holding(batch: Batch) {
    @unroll for (var column = 0u; column < VECTOR_COLUMNS; column++) {
        let offset = update_in(share, batch, LEADING_TURN + column).along - segment_start;
        held[column].slot = select(NOWHERE, slot_for(offset, column), offset < sizes.segment);
    }
}

fn take(offset: u32, column: u32, state: State, holds: bool) {
    let slot = slot_for(offset, column);
    if !holds || slot != held[column].slot {
        apply(slot, state);
    }
    if holds {
        held[column] = joined(held[column], slot, state);
    }
}

fn take_batch(batch: Batch, holds: bool) {
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        let update = update_in(share, batch, turn);
        let offset = update.along - segment_start;
        // An update before the segment underflows, so this tests both ends. An index out of range fails too, or lands
        // where the last segment overhangs the axis, in a state that is never stored.
        if offset < sizes.segment {
            take(offset, turn % VECTOR_COLUMNS, state_of(update.bits, update.number), holds);
        }
    }
}

// The hits whose updates a thread has in flight. Few threads have more.
const HITS_AT_ONCE = 2u;

// With many segments, a thread seldom hits this one, yet at most turns some thread of its subgroup does and the rest
// wait. So each marks its hits first, and loops over those alone. The planner gives such a thread one column.
fn take_hits(batch: Batch, holds: bool) {
    var hits = 0u;
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if update_in(share, batch, turn).along - segment_start < sizes.segment {
            hits |= 1u << turn;
        }
    }
    while hits != 0u {
        // Loaded again, since indexing the batch by a variable would move it out of registers.
        var offsets = array<u32, HITS_AT_ONCE>();
        var loaded = array<State, HITS_AT_ONCE>();
        @unroll for (var hit = 0u; hit < HITS_AT_ONCE; hit++) {
            offsets[hit] = NOWHERE;
            if hits != 0u {
                let turn = firstLeadingBit(hits);
                let number = number_in(share, batch.first, turn);
                offsets[hit] = wrapped(load_indices(number)) - segment_start;
                loaded[hit] = state_of(load_updates(number), number);
                hits ^= 1u << turn;
            }
        }
        @unroll for (var hit = 0u; hit < HITS_AT_ONCE; hit++) {
            if hit == 0u || offsets[hit] != NOWHERE {
                take(offsets[hit], 0u, loaded[hit], holds);
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = coordinates_of(group.id);
    let tile = tile_of(cell);
    share = share_of(cell, thread);
    segment_start = cell.segment * sizes.segment;
    replica = thread / ACROSS % REPLICAS;

    // The loads are on their way while the states are cleared, unless they are too many to hold.
    if SELDOM_HITS {
        clear_tile(thread);
    }
    var next = load_batch(share, share.first);
    let originals = load_originals(tile, thread);
    if !SELDOM_HITS {
        clear_tile(thread);
    }

    @unroll for (var column = 0u; column < VECTOR_COLUMNS; column++) {
        held[column] = Pending(NOWHERE, EMPTY);
    }
    if ALWAYS_HOLDS {
        start_holding(next);
    }
    for (var step = 1u; ; step++) {
        let batch = next;
        let is_last = IS_ONE_STEP || step == sizes.steps;
        if !is_last {
            next = load_batch(share, batch.first + STEP);
        }
        let holds = ALWAYS_HOLDS || repeats(batch);
        // Without ALWAYS_HOLDS the updates are not strided, so held[0] is the only one.
        if !ALWAYS_HOLDS && holds && held[0].slot == NOWHERE {
            start_holding(batch);
        }
        if SELDOM_HITS {
            take_hits(batch, holds);
        } else if holds {
            take_batch(batch, true);
        } else {
            // A literal `false` has the driver drop the holding from this copy.
            take_batch(batch, false);
        }
        if is_last {
            break;
        }
    }
    @unroll for (var column = 0u; column < VECTOR_COLUMNS; column++) {
        flush(paired_up(held[column], thread, lanes_of(group)));
    }
    store_tile(tile, thread, originals);
}
