// A workgroup sorts one chunk of a strip's updates by the segment that they aim at, so that in collect.wgsl no tile
// need read another's. It is a counting sort in workgroup memory, over at most MAX_SEGMENTS segments of length SEGMENT.
// A chunk is one step of updates.wgsl, in which a thread has one column.

# include "cells.wgsl"
# include "common/workgroup.wgsl"
# include "reduction.wgsl"
# include "pending.wgsl"
# include "gather.wgsl"
# include "updates.wgsl"
# include "records.wgsl"
@group(0) @binding(2) var<storage, read_write> records: array<PackedRecord>;
@group(0) @binding(3) var<storage, read_write> spans: array<u32>;
// Room for a state from each thread of each chunk.
@group(0) @binding(4) var<storage, read_write> combined: array<State>;

// Each segment's count of records, and then where they start.
var<workgroup> bins: array<atomic<u32>, MAX_SEGMENTS>;
var<workgroup> record_count: atomic<u32>;
var<workgroup> sorted: array<PackedRecord, CHUNK>;

// The thread's updates: where each aims, and the payload of its record.
var<private> alongs: array<u32, TURNS>;
var<private> payloads: array<u32, TURNS>;

// A guess that is the same for all threads: whether any two of the chunk's first, middle and last indices are equal.
fn is_colliding(cell: Coordinates) -> bool {
    let share = share_of(cell, 0u);
    if share.end == 0u {
        return false;
    }
    var samples = vec3(0u);
    @unroll for (var sample = 0u; sample < 3u; sample++) {
        let position = (share.first * VECTOR_LENGTH) + sample * (STEP * VECTOR_LENGTH - 1u) / 2u;
        samples[sample] = load_indices(share.origin + min(position, sizes.count - 1u) * sizes.pitch);
    }
    return any(samples == samples.yzx);
}

// Updates that aim where a thread's leading one does become a single record, or one tile would get all the work.
// Returns whether the leading one is now such a record.
fn combine_collisions(column: u32, chunk: u32, thread: u32, lanes: u32) -> bool {
    let along = alongs[LEADING_TURN];
    var held = Pending(select(NOWHERE, along * COLUMNS + column, along < sizes.length), EMPTY);
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if alongs[turn] == along {
            held.state = combine(held.state, state_of(payloads[turn], payloads[turn]));
            alongs[turn] = NOWHERE;
        }
    }
    held = gathered(paired_up(held, thread, lanes), thread);
    if held.slot != NOWHERE {
        alongs[LEADING_TURN] = along;
        payloads[LEADING_TURN] = thread;
        combined[chunk * WORKGROUP_SIZE + thread] = held.state;
    }
    return held.slot != NOWHERE;
}

// Gives each segment a span of the chunk, in any order, and turns the bins' counts into starts.
fn allot_spans(cell: Coordinates, thread: u32) {
    @unroll for (var first = 0u; first < MAX_SEGMENTS; first += WORKGROUP_SIZE) {
        let segment = first + thread;
        if segment < sizes.segments {
            let count = atomicLoad(&bins[segment]);
            let start = atomicAdd(&record_count, count);
            atomicStore(&bins[segment], start);
            spans[span_index(cell, segment, cell.chunk)] = start | (count << 16u);
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = coordinates_of(group.id);
    let chunk = chunk_number(cell, cell.chunk);
    let share = share_of(cell, thread);
    let batch = load_batch(share, share.first);
    let combines = is_colliding(cell);
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        let update = update_in(share, batch, turn);
        alongs[turn] = update.along;
        payloads[turn] = select(update.bits, update.number, REDUCTION == NONE);
    }
    var leads_combined = false;
    if combines {
        leads_combined = combine_collisions(share.column, chunk, thread, lanes_of(group));
    }

    var ranks = array<u32, TURNS>();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if alongs[turn] < sizes.length {
            ranks[turn] = atomicAdd(&bins[alongs[turn] / SEGMENT], 1u);
        }
    }
    workgroupBarrier();
    allot_spans(cell, thread);
    workgroupBarrier();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if alongs[turn] < sizes.length {
            let place = alongs[turn] % SEGMENT * COLUMNS + share.column;
            let record = Record(place, turn == LEADING_TURN && leads_combined, payloads[turn]);
            sorted[atomicLoad(&bins[alongs[turn] / SEGMENT]) + ranks[turn]] = pack_record(record);
        }
    }
    workgroupBarrier();

    let count = atomicLoad(&record_count);
    @unroll for (var first = 0u; first < CHUNK; first += WORKGROUP_SIZE) {
        if first + thread < count {
            records[chunk * CHUNK + first + thread] = sorted[first + thread];
        }
    }
}
