// output = data, in sizes.vectors vectors of VECTOR elements.

# from "common/buffers.wgsl" import input, output with context
# include "common/grid.wgsl"
{{ input("data", binding=0, width=VECTOR) }}
{{ output("output", binding=1, width=VECTOR) }}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = cell_of(group).block * WORKGROUP_SIZE + thread;
    if !is_past_grid(group) && index < sizes.vectors {
        store_output_vector(index, load_data_vector(index));
    }
}
