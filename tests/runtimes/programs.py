"""Small programs that the tests of runtimes and exports share."""

from wgslbench.kernel.op import Problem, TensorType
from wgslbench.kernel.program import Binding, Program, Shader, Step, Uniform

WORDS = TensorType((64,), "uint32")
PROBLEM = Problem({"x": WORDS}, {}, {"y": WORDS})
IN_PLACE = Problem({"x": WORDS}, {}, {"y": WORDS}, {"y": "x"})
X_AND_Y = (Binding(0, "x", 0, 256, False), Binding(1, "y", 0, 256, True))


def shader(code):
    return Shader("test.wgsl", code, tuple(f"test.wgsl:{line + 1}" for line in range(code.count("\n") + 1)), ())


def elementwise(body, bindings=X_AND_Y, declarations="", **fields):
    """The body is line 5."""
    code = f"""@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
{declarations}
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{
    {body}
}}"""
    return Program((Step(shader(code), bindings, (1, 1, 1), **fields),), {})


_EVERY_FIELD = shader("""struct Params { add: u32, @align(16) scale: vec2<u32> }
@group(0) @binding(3) var<storage, read> source: array<u32>;
@group(2) @binding(7) var<storage, read_write> destination: array<u32>;
@group(3) @binding(0) var<uniform> params: Params;
override THREADS: u32;
@id(12) override SHIFT: u32 = 0;
override NEGATE = false;
@compute @workgroup_size(THREADS) fn affine(@builtin(global_invocation_id) id: vec3<u32>) {
    destination[id.x] = source[id.x] * params.scale.y + params.add;
}
@compute @workgroup_size(THREADS) fn accumulate(@builtin(global_invocation_id) id: vec3<u32>) {
    destination[id.x] += select(source[id.x], ~source[id.x], NEGATE) << SHIFT;
}""")


def every_field():
    """In place: y += ~(3 * x + 5) << 2."""

    def step(entry_point, source, destination, workgroups, overrides):
        bindings = (Binding(3, source, 0, 256, False), Binding(7, destination, 0, 256, True, group=2))
        uniforms = (Uniform(0, (5, 0, 0, 0, 9, 3, 0, 0), group=3),)
        return Step(_EVERY_FIELD, bindings, (workgroups, 1, 1), entry_point, uniforms, overrides)

    steps = (
        step("affine", "x", "between", 2, {"THREADS": 32}),
        step("accumulate", "between", "y", 4, {"THREADS": 16, "12": 2, "NEGATE": 1}),
    )
    return Program(steps, {"between": WORDS})
