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
    "results in variables": """
        var parts = modf(vec2(0.5)); parts = modf(vec2(x[i])); parts.fract[t % 2u] += 1.0;
        var other = modf(x[i]); var powers = frexp(vec2(x[0])); let copy = powers; powers = copy;
        two = parts.fract[t % 2u] + other.fract + f32(powers.exp[t % 2u]);""",
    "pointers": "var b = array(0.0, 0.0); let p = &b[t % 2u]; twice(&two); *p = two; two = b[t % 2u];",
    "one evaluation": "var n = 0u; var a = array(1.0, 0.0); a[next(&n)] += 1.0; two = a[0] * f32(n);",
    "increments": """
        var n = 0u; var a = array(0, 3, 0, 0); a[next(&n)]++; a[next(&n)]--; a[0] <<= next(&n) - 1u;
        for (var k = 0; k < 1; a[next(&n)]++) { k++; }
        two = f32(a[0] * a[1] * a[3]) / 2.0;""",
    "switch and continuing": """
        var counts = array(0, 0);
        loop {
            let p = &counts[t % 2u];
            switch *p { case 0: { continue; } case 1, default { two += 1.0; } }
            continuing { *p += 1; break if *p > 2; }
        }""",
    "uniform control flow": """
        if t == 0u { plain = Plain(true, array(1.0, 1.0)); }
        let shared_copy = workgroupUniformLoad(&plain);
        var counts = array(1, 1);
        for (var k = 0; k < i32(x[counts[0]]) && shared_copy.flag; k += counts[k % 2]) {
            workgroupBarrier();
            two += shared_copy.values[k];
        }""",
}
ALIASES = """
alias F = f32; alias Real = F; alias V = vec2<Real>; alias M = mat2x2<F>; alias Row = array<V, 2>;
struct List { entries: array<V, 2>, m: M }
alias L = List; alias Pointer = ptr<function, L>; alias Lists = array<L>;
alias Count = atomic<u32>; alias Batch = array<u32, 8>; alias vec3f = vec3<f32>;
@group(0) @binding(2) var<storage, read_write> tmp: Lists;
var<workgroup> counts: array<Count, 64>;
override half = 32u; alias Tile = array<F, half * 2>;
var<workgroup> tile: Tile; var<workgroup> other: array<F, half * 2>;
const ONES: Row = Row(V(1), V(1));
override one: F = 1;
fn fill(batch: ptr<function, Batch>, at: u32) { batch[at] = 2u; }
fn swap(list: Pointer, row: Row) -> Row { let old = list.entries; list.entries = row; return old; }"""
ALIASED_BODIES = {
    "pointer": "var batch: Batch; fill(&batch, t % 8u); two = F(batch[t % 8u]);",
    "whole member": "tmp[i].entries[1] = V(2); let entries = tmp[i].entries; two = entries[t % 1u + 1u].x;",
    "sized by an override": "tile[t] = 1; other[t] = 1; workgroupBarrier(); two = tile[t ^ 1u] + other[63u - t];",
    "every position": """
        var list = L(); let p: Pointer = &list; _ = swap(p, ONES);
        tmp[i] = L(array<V, 2>(), M()); tmp[i].entries[0] = swap(p, Row())[t % 2u]; atomicAdd(&counts[t], 1u);
        let F = tmp[i]; two = F.entries[0].x + bitcast<Real>(bitcast<u32>(one)) * vec3f(1)[t % 3u];""",
}


def verdict_on(body, declarations, runtime):
    code = "enable f16;" + shader(f"var two = 0.0; {body} y[i] = two * x[i];", declarations)
    program = program_of(code, X.size, {"tmp": TensorType((2048,), "uint32")})
    outcome = outcomes_of({"a": program}, X, 2 * X, runtime=runtime)["a"]
    return outcome.status, outcome.message


@pytest.mark.parametrize("runtime", ["wgpu", "dawn"])
@pytest.mark.parametrize("name", BODIES)
def test_constructs(name, runtime):
    assert verdict_on(BODIES[name], DECLARATIONS, runtime) == ("pass", None)


@pytest.mark.parametrize("runtime", ["wgpu", "dawn"])
@pytest.mark.parametrize("name", ALIASED_BODIES)
def test_aliases(name, runtime):
    assert verdict_on(ALIASED_BODIES[name], ALIASES, runtime) == ("pass", None)


def test_a_pointer_into_a_result_that_only_dawn_takes():
    body = "var found = atomicCompareExchangeWeak(&tmp.count, 0, 0); found.exchanged = true; var parts = modf(x[i]);"
    body += "twice(&parts.fract); two = parts.fract * f32(found.exchanged);"
    assert verdict_on(body, DECLARATIONS, "dawn") == ("pass", None)


def test_a_constant_index_that_only_dawn_works_out():
    declarations = "const TABLE = array(1.0, 2.0); const TWO = TABLE[unpack4xU8(1u).x];"
    assert verdict_on("two = TWO;", declarations, "dawn") == ("pass", None)


def test_a_store_outside_an_aliased_array():
    status, message = verdict_on("var batch: Batch; fill(&batch, t); two = 2.0;", ALIASES, "wgpu")
    assert status == "wrong" and "stores to batch[8]" in message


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
