// Fills a buffer with zeros, for a plan's `cleared`.

@group(0) @binding(0) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var index = id.x; index < arrayLength(&words); index += groups.x * WORKGROUP_SIZE) {
        words[index] = 0u;
    }
}
