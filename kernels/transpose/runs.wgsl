// The innermost axis stays in place, so whole vectors move from one address to another.
// The axes count vectors here, not elements. A thread moves ITEMS of them, of VECTOR_BYTES each.

# from "common/buffers.wgsl" import input, output with context
# include "common/grid.wgsl"
# include "axes.wgsl"
{{ input("x", binding=0, width=VECTOR_BYTES // tensors.x.itemsize) }}
{{ output("y", binding=1, width=VECTOR_BYTES // tensors.y.itemsize) }}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    // For a fixed shape, this lets the driver drop the bounds checks.
    let is_even = sizes.elements % (WORKGROUP_SIZE * ITEMS) == 0u;
    let first = cell_of(group).block * WORKGROUP_SIZE * ITEMS + thread;
    var vectors = array<vec4<u32>, ITEMS>();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let index = first + item * WORKGROUP_SIZE;
        let inside = select(min(index, sizes.elements - 1u), index, is_even);
        vectors[item] = load_x_vector(offset_of(coordinates_in_y(inside), x_strides()));
    }
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let index = first + item * WORKGROUP_SIZE;
        if is_even || index < sizes.elements {
            store_y_vector(index, vectors[item]);
        }
    }
}
