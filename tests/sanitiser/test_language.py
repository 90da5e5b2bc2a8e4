"""An instrumented shader compiles wherever the plain one does, and means the same."""

from pathlib import Path

import numpy as np
import pytest
from wgslbench.kernel import TensorType

from tests.shaders import outcomes_of, program_of, shader

X = np.arange(1, 65, dtype=np.float32)
DECLARATIONS = """
struct Inner { m: mat2x3f, h: array<vec2h, 2>, @align(32) v: vec3i }
struct Outer { count: atomic<i32>, items: array<Inner> }
struct Plain { flag: bool, values: array<f32, 2> }
@group(0) @binding(2) var<storage, read_write> tmp: Outer;
var<workgroup> plain: Plain;
const TABLE = array(0.5, 1.5);
fn min(a: f32) -> f32 { return a; }
fn vec2u(p: ptr<function, f32>) { *p += 1.0; }
fn twice(p: ptr<function, f32>) { vec2u(p); vec2u(p); }
fn next(p: ptr<function, u32>) -> u32 { *p += 1u; return *p - 1u; }"""
# Each leaves 2 in `two`.
BODIES = {
    "structs in storage": """
        tmp.items[i] = Inner(mat2x3f(0, 0, 0, 0, 1, 0), array(vec2h(), vec2h(0, 1)), vec3i());
        atomicMax(&tmp.count, i32(arrayLength(&tmp.items)));
        let item = tmp.items[i];
        two = item.m[t % 1u + 1u][1] + f32(tmp.items[i].h[1].yx[t % 1u]);""",
    "tables and results": """
        two = TABLE[t % 2u] + TABLE[1u - t % 2u] + f32(vec2(0, 0)[t % 2u]) + modf(vec2(x[i])).fract[t % 2u];
        two = round(log(exp(min(two)))) + f32(frexp(x[0]).exp - 1) + (mat2x2f() * vec2(two))[t % 2u];""",
    "pointers": "var b = array(0.0, 0.0); let p = &b[t % 2u]; twice(&two); *p = two; two = b[t % 2u];",
    "one evaluation": "var n = 0u; var a = array(1.0, 0.0); a[next(&n)] += 1.0; two = a[0] * f32(n);",
    "uniform control flow": """
        if t == 0u { plain = Plain(true, array(1.0, 1.0)); }
        let shared_copy = workgroupUniformLoad(&plain);
        var counts = array(1, 1);
        for (var k = 0; k < i32(x[counts[0]]) && shared_copy.flag; k += counts[k % 2]) {
            workgroupBarrier();
            two += shared_copy.values[k];
        }""",
}


@pytest.mark.parametrize("runtime", ["wgpu", "dawn"])
@pytest.mark.parametrize("name", BODIES)
def test_constructs(name, runtime):
    code = "enable f16;" + shader(f"var two = 0.0; {BODIES[name]} y[i] = two * x[i];", DECLARATIONS)
    program = program_of(code, X.size, {"tmp": TensorType((2048,), "uint32")})
    outcome = outcomes_of({"a": program}, X, 2 * X, runtime=runtime)["a"]
    assert (outcome.status, outcome.message) == ("pass", None)


@pytest.mark.parametrize("runtime", ["wgpu", "dawn"])
def test_the_whole_syntax(runtime):
    code = (Path(__file__).parents[1] / "wgsl" / "language.wgsl").read_text(encoding="utf-8")
    outcome = outcomes_of({"a": program_of(code, 8)}, X[:8], np.full(8, 13, "f4"), runtime=runtime)["a"]
    assert (outcome.status, outcome.message) == ("pass", None)


def test_a_race_through_a_pointer_parameter_that_only_dawn_takes():
    declarations = "var<workgroup> rows: array<vec2f, 64>; fn put(p: ptr<workgroup, vec2f>) { p.y = 1.0; }"
    programs = {row: program_of(shader(f"put(&rows[{row}]); y[i] = x[i];", declarations), 64) for row in ("t", "3")}
    outcomes = outcomes_of(programs, X, X, runtime="dawn")
    assert outcomes["t"].status == "pass"
    assert outcomes["3"].message.startswith("race on rows[3][1]")
