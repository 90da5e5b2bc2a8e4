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
# for item in range(ITEMS)
    let vector{{ item }} = source[min(first + {{ item }}u * WORKGROUP_SIZE, count - 1u)];
# endfor
# for item in range(ITEMS)
    if first + {{ item }}u * WORKGROUP_SIZE < count {
        destination[first + {{ item }}u * WORKGROUP_SIZE] = vector{{ item }};
    }
# endfor
}
