// The hardware's limit in arithmetic: independent chains of fused multiply-adds that touch no memory.
# if SCALAR == "f16"
enable f16;
# endif

alias Vector = vec4<{{ SCALAR }}>;

@group(0) @binding(0) var<storage, read_write> destination: array<f32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(local_invocation_index) thread: u32) {
    // Each chain settles near one, far from overflow and from subnormals. The compiler cannot tell.
    let factor = Vector({{ SCALAR }}(0.5 + f32(thread) / 4096.0));
    let term = 1 - factor;
# for chain in range(CHAINS)
    var chain{{ chain }} = factor + Vector(1, 2, 3, 4) + {{ 4 * chain }};
# endfor
    for (var turn = 0u; turn < TURNS; turn++) {
# for _ in range(UNROLLED)
#   for chain in range(CHAINS)
        chain{{ chain }} = fma(chain{{ chain }}, factor, term);
#   endfor
# endfor
    }
    var total = Vector();
# for chain in range(CHAINS)
    total += chain{{ chain }};
# endfor
    if dot(total, total) == 0 {
        destination[0] = 1;
    }
}
