// The first dispatch of `sort_split`, in which PARTS workgroups read one chunk. All draw the same sample, so they agree
// on the threshold and the bins. Each passes on those of its elements that reach the threshold, in the order of their
// buckets, and where each bucket starts. A bucket is BINS_PER_COUNTER neighbouring bins, and may be all of them.

# from "common/buffers.wgsl" import output with context
# include "common/workgroup.wgsl"
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "entry.wgsl"
# include "elements.wgsl"
# include "chunk.wgsl"
# include "splitters.wgsl"
# include "hits.wgsl"
# include "select.wgsl"
# include "bins.wgsl"
# include "scan.wgsl"
# include "order.wgsl"
{{ output("filtered", binding=1, width=2) }}
{{ output("bucket_starts", binding=2) }}

// A part that overflows claims so many entries for its first bucket, which then fits no share.
const TOO_MANY = 1u << 24u;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);
    find_splitters(slice, cell.chunk, thread);
    // The parts take the steps in turn, so that they share a sorted row's hits too.
    let first_step = thread / THREADS_PER_ROW * PARTS + cell.part;
    let window = Window(splitters[THRESHOLD], Entry(), false);
    let hits = list_hits(slice, first_step, STEPS_AT_ONCE * PARTS, window, 0u);
    let count = select(0u, hits, hits <= CAPACITY);
    take_own(slice, cell.chunk, count, thread);
    if COUNTERS > 1u {
        order_by_bin(count, thread, lanes_of(group));
    }

    let part = (row_number(slice) * sizes.chunks + cell.chunk) * PARTS + cell.part;
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        let place = turn * WORKGROUP_SIZE + thread;
        if place < count {
            let entry = select(own[turn], entries[place], COUNTERS > 1u);
            store_filtered_vector(part * CAPACITY + place, vec4(entry, 0u, 0u));
        }
    }
    if thread < COUNTERS {
        let end = select(count, start_of(thread + 1u), COUNTERS > 1u);
        store_bucket_starts(part * (COUNTERS + 1u) + thread + 1u, select(TOO_MANY, end, count == hits));
    }
    if thread == 0u {
        store_bucket_starts(part * (COUNTERS + 1u), 0u);
    }
}
