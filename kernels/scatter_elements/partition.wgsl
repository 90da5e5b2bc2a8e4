// A workgroup sorts one chunk of a strip's updates by the segment that they aim at, so that in collect.wgsl no tile
// need read another's. It is a counting sort in workgroup memory, over at most MAX_SEGMENTS segments of length SEGMENT.
// A chunk is one step of updates.wgsl, in which a thread has one column.
// With FINDS_LINES, it may sort whole lines instead: see lines.wgsl.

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

// Each segment's count of records, and then where they start. Updates that make no record count in the spare bins,
// since a branch round each atomic would have it wait for the one before.
const SPARE_BINS = 32u;
var<workgroup> bins: array<atomic<u32>, MAX_SEGMENTS + SPARE_BINS>;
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

fn bin_of(along: u32, thread: u32) -> u32 {
    return select(MAX_SEGMENTS + thread % SPARE_BINS, along / SEGMENT, along < sizes.length);
}

// Counts a record for the segment of `along`, and returns how many came before it.
fn rank_in_segment(along: u32, thread: u32) -> u32 {
    return atomicAdd(&bins[bin_of(along, thread)], 1u);
}

// Gives a segment its span, in any order, and turns its bin's count into the start.
fn allot_span(segment: u32) -> u32 {
    let count = atomicLoad(&bins[segment]);
    let start = atomicAdd(&record_count, count);
    atomicStore(&bins[segment], start);
    return start | (count << 16u);
}

fn span_start(along: u32, thread: u32) -> u32 {
    return atomicLoad(&bins[bin_of(along, thread)]);
}

// For a workgroup that sorts more than once.
fn clear_bins(thread: u32) {
    workgroupBarrier();
    for (var segment = thread; segment < MAX_SEGMENTS; segment += WORKGROUP_SIZE) {
        atomicStore(&bins[segment], 0u);
    }
    if thread == 0u {
        atomicStore(&record_count, 0u);
    }
    workgroupBarrier();
}

fn partition_chunk(cell: Coordinates, thread: u32, lanes: u32) {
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
        leads_combined = combine_collisions(share.column, chunk, thread, lanes);
    }

    var ranks = array<u32, TURNS>();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        ranks[turn] = rank_in_segment(alongs[turn], thread);
    }
    workgroupBarrier();
    @unroll for (var first = 0u; first < MAX_SEGMENTS; first += WORKGROUP_SIZE) {
        let segment = first + thread;
        if segment < sizes.segments {
            spans[span_index(cell, segment, cell.chunk)] = allot_span(segment);
        }
    }
    workgroupBarrier();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        ranks[turn] += span_start(alongs[turn], thread);
    }
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if alongs[turn] < sizes.length {
            let place = alongs[turn] % SEGMENT * COLUMNS + share.column;
            let record = Record(place, turn == LEADING_TURN && leads_combined, payloads[turn]);
            sorted[ranks[turn]] = pack_record(record);
        }
    }
    workgroupBarrier();

    // Collisions leave few records. Otherwise, storing past the last takes less time than testing for it.
    records[chunk * CHUNK + thread] = sorted[thread];
    if atomicLoad(&record_count) > WORKGROUP_SIZE {
        @unroll for (var first = WORKGROUP_SIZE; first < CHUNK; first += WORKGROUP_SIZE) {
            if CHUNK % WORKGROUP_SIZE == 0u || first + thread < CHUNK {
                records[chunk * CHUNK + first + thread] = sorted[first + thread];
            }
        }
    }
}

# if FINDS_LINES
#   include "partition_lines.wgsl"
# endif

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    var cell = coordinates_of(group.id);
# if FINDS_LINES
    // For lines, the first workgroups take a bundle each, and the others nothing.
    let has_lines = expects_lines();
    if has_lines && cell.chunk >= sizes.bundles {
        return;
    }
    if has_lines {
        if partition_lines(cell, cell.chunk, thread) {
            return;
        }
        cell.chunk *= BUNDLE;
    }
# else
    let has_lines = false;
# endif
    if !has_lines {
        // Backwards, so that what collect.wgsl reads first is likeliest still in the cache.
        cell.chunk = sizes.chunks - 1u - cell.chunk;
    }
    loop {
        if has_lines {
            clear_bins(thread);
        }
        partition_chunk(cell, thread, lanes_of(group));
        cell.chunk++;
        if !has_lines || cell.chunk % BUNDLE == 0u || cell.chunk == sizes.chunks {
            break;
        }
    }
}
