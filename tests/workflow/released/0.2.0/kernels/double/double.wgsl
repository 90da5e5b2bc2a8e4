# include "common/grid.wgsl"

// Storage variables are bound to the op's tensors by name. COUNT and WORKGROUP_SIZE come from plan.py.
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = cell_of(group).block * WORKGROUP_SIZE + thread;
    if index < COUNT {
        y[index] = 2.0 * x[index];
    }
}
