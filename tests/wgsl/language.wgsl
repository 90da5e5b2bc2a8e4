// Every corner of the syntax, in a shader that wgpu and Dawn both take.
enable f16;
diagnostic(off, derivative_uniformity);

/* A block comment /* nested */ with a { brace; */
@compute @workgroup_size(größe, 1 + 1,)
fn main(@builtin(local_invocation_index) thread: u32, ids: Ids,) {
    const WIDTH = 4096u; // Hides the one below.
    var local = Pair(0x1p-2f, vec3(1, 2, 3));
    let p = &local;
    (*p).a += .5e1;
    p.b.y++;
    p.b[2] <<= 1u;
    var table = array<array<i32, select(1, 2, (2 > 1))>, 2>();
    for (var i = 0; i < 2; i++) { table[i][i] = i - -1; }
    var n = 0u;
    loop {
        if n >= 3u { break; } else if n < 1u && WIDTH > 2u { n += 1u; continue; } else { ; }
        continuing { n++; break if n>>1u > 4u; }
    }
    while n > 0u { n--; }
    switch thread % 3u {
        case 0u, 1u,: { _ = step(1.0, 2.0); }
        case 5u, default { n = min(n, 7u); }
    }
    const_assert WIDTH == 4096u;
    tile[thread] = f16(local.a);
    workgroupBarrier();
    let whole = modf(local.a).whole;
    y[thread] = min2(whole, f32(tile[(thread + 1u) % 8u])) + f32(table[1][1] + p.b.z) + f32(n + ids.group.x);
}

fn min2(a: f32, b: f32) -> f32 { let max = a; return select(max, b, b < max); }
const größe = WIDTH >> 1u;
const WIDTH = 8u;
const_assert größe == 4;
alias Tile = array<f16, größe * 2>;
var<workgroup> tile: Tile;
var<workgroup> unused: array<vec4f, 100>;
struct Pair { a: f32, b: vec3<i32>, };
struct Ids { @builtin(workgroup_id) group: vec3u }
@binding(0) @group(0) var<storage, read_write> y: array<f32>;
@binding(1) @group(0) var picture: texture_2d<f32>;

@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> { return vec4(f32(index)); }
@fragment fn shade() -> @location(0) vec4f {
    if textureDimensions(picture).x == 0u { discard; }
    return vec4f();
}
