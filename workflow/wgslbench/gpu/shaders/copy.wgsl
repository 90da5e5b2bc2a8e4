// The hardware's limit: a plain vectorised copy of whatever is bound.

@group(0) @binding(0) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read_write> destination: array<vec4<u32>>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let first = (group.y * groups.x + group.x) * WORKGROUP_SIZE * ITEMS + thread;
    let count = arrayLength(&destination);
    // A test for each item would make each load wait for the store before it.
    if first + (ITEMS - 1u) * WORKGROUP_SIZE < count {
# for item in range(ITEMS)
        let vector{{ item }} = source[first + {{ item }}u * WORKGROUP_SIZE];
# endfor
# for item in range(ITEMS)
        destination[first + {{ item }}u * WORKGROUP_SIZE] = vector{{ item }};
# endfor
        return;
    }
# for item in range(ITEMS - 1)
    if first + {{ item }}u * WORKGROUP_SIZE < count {
        destination[first + {{ item }}u * WORKGROUP_SIZE] = source[first + {{ item }}u * WORKGROUP_SIZE];
    }
# endfor
}
