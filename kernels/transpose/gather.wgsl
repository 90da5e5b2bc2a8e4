// Each thread puts one vector of y together from single elements of x. The caches keep the rest of what it loads for
// its neighbours.

# from "common/buffers.wgsl" import input, output with context
# include "common/grid.wgsl"
# include "common/packed.wgsl"
# include "axes.wgsl"
# include "elements.wgsl"
{{ input("x", binding=0) }}
{{ output("y", binding=1, width=STORE_BYTES // tensors.y.itemsize) }}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = cell_of(group).block * WORKGROUP_SIZE + thread;
    if !is_past_grid(group) && index * STORE_WIDTH < sizes.elements {
        store_up_to_end(index, gather(index));
    }
}
