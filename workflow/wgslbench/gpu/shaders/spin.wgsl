// A chain of dependent arithmetic. One workgroup of it reads the clock; many of them keep the clock up.

@group(0) @binding(0) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var state = id.x + 1u;
    for (var turn = 0u; turn < 4096u; turn++) {
        state = (state ^ (state >> 7u)) * 2654435761u;
    }
    // Never true, since each turn is a bijection that keeps zero in place. The compiler cannot tell.
    if state == 0u {
        destination[0] = state;
    }
}
