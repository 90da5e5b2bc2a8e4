// The first dispatch of `sort_split`, in which PARTS workgroups read one chunk. All draw the same sample, so they agree
// on the threshold and the bins. Each passes on those of its elements that reach the threshold, and their count.

# from "common/buffers.wgsl" import output with context
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "entry.wgsl"
# include "elements.wgsl"
# include "chunk.wgsl"
# include "splitters.wgsl"
# include "hits.wgsl"
# include "select.wgsl"
# include "bins.wgsl"
{{ output("filtered", binding=1, width=2) }}
{{ output("filtered_counts", binding=2) }}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let slice = slice_of(cell, thread);
    find_splitters(slice, cell.chunk, thread);
    // The parts take the steps in turn, so that they share a sorted row's hits too.
    let first_step = thread / THREADS_PER_ROW * PARTS + cell.part;
    let count = list_hits(slice, first_step, STEPS_AT_ONCE * PARTS, splitters[THRESHOLD], 0u);

    let part = (row_number(slice) * sizes.chunks + cell.chunk) * PARTS + cell.part;
    if thread == 0u {
        store_filtered_counts(part, count);
    }
    for (var place = thread; place < count && count <= CAPACITY; place += WORKGROUP_SIZE) {
        let entry = binned_entry_at(slice, cell.chunk, offset_of_hit(entries[place].y));
        store_filtered_vector(part * CAPACITY + place, vec4(entry, 0u, 0u));
    }
}
