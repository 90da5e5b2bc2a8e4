// The innermost axis stays in place, so whole vectors move from one address to another.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
{{ tensor.input("x", 0, VECTOR) }}
{{ tensor.output("y", 1, VECTOR) }}

const IS_EVEN = COUNT % (WORKGROUP_SIZE * ITEMS) == 0u;

fn source_of(wanted: u32) -> u32 {
    let index = select(min(wanted, COUNT - 1u), wanted, IS_EVEN);
    return {{ tensor.offset("index", axes) }};
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let first = cell_of(group).block * WORKGROUP_SIZE * ITEMS + thread;
# for item in range(ITEMS)
    let vector{{ item }} = x_vector(source_of(first + {{ item * WORKGROUP_SIZE }}u));
# endfor
# for item in range(ITEMS)
    if IS_EVEN || first + {{ item * WORKGROUP_SIZE }}u < COUNT {
        store_y(first + {{ item * WORKGROUP_SIZE }}u, vector{{ item }});
    }
# endfor
}
