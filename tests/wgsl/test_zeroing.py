"""Workgroup memory and variables start as zeros under wgpu, as WGSL promises."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from wgslbench import wgsl
from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import execute
from wgslbench.wgsl.written_first import written_first

from tests.shaders import program_of, shader, vector_problem

TILE = """
struct Pair { a: f32, b: f32 }
var<workgroup> tile: array<Pair, 64>;
fn put(at: u32) { tile[at] = Pair(1, 2); }
fn put_unless(at: u32, stop: bool) { if stop { return; } put(at); }
fn mirror(at: u32) -> u32 { let last = 63u; return last - at; }"""
READ = "y[i] = tile[mirror(t)].a;"
ANY = "u32(x[i]) % 64u"


@pytest.mark.parametrize(
    ("body", "is_proven"),
    [
        (f"put(t); workgroupBarrier(); {READ}", True),
        (f"put(t); workgroupBarrier(); y[i] = tile[{ANY}].b;", True),
        ("tile[t].a = 1; y[i] = tile[t].a;", True),
        (f"tile[t].a = 1; workgroupBarrier(); {READ}", True),
        ("if t < 8u { put(t); } workgroupBarrier(); y[i] = tile[t % 8u].a;", True),
        (f"if t < 16u {{ for (var k = t; k < 64u; k += 16u) {{ put(k); }} }} workgroupBarrier(); {READ}", True),
        (f"if x[0] > 0 {{ put(t); workgroupBarrier(); {READ} }}", True),
        (READ, False),
        (f"put(t); {READ}", False),
        (f"tile[t].b = 1; workgroupBarrier(); {READ}", False),
        (f"tile[t].a += 1; workgroupBarrier(); {READ}", False),
        (f"if t > 0u {{ put(t); }} workgroupBarrier(); {READ}", False),
        (f"if x[i] > 0 {{ put(t); }} workgroupBarrier(); {READ}", False),
        (f"put(t); if x[0] > 0 {{ workgroupBarrier(); }} {READ}", False),
        (f"put({ANY}); workgroupBarrier(); {READ}", False),
        (f"put_unless(t, x[i] > 0); workgroupBarrier(); {READ}", False),
        (f"{{ let t = t / 2u; put(t); }} workgroupBarrier(); {READ}", False),
        (f"var k = t; k /= 2u; put(k); workgroupBarrier(); {READ}", False),
        (f"for (var k = 0u; k < 64u; k++) {{ put(k); k++; }} workgroupBarrier(); {READ}", False),
        (f"for (var k = 0u; k < 64u; k++) {{ if x[k] > 0 {{ break; }} put(k); }} workgroupBarrier(); {READ}", False),
        ("loop { if x[i] > 0 { continue; } put(t); continuing { y[i] = tile[t].a; break if true; } }", False),
        (f"switch u32(x[0]) {{ case 0u {{ put(t); }} default {{}} }} workgroupBarrier(); {READ}", False),
        ("if t < 8u { put(t); } workgroupBarrier(); let p = &tile; y[i] = p[t].a;", False),
    ],
)
def test_only_what_is_surely_written_first_is_left_alone(body, is_proven):
    code = shader(body, TILE)
    assert (written_first(wgsl.parse(code).entry_point()) == {"tile"}) == is_proven
    assert (wgsl.for_wgpu(code) == code) == is_proven
    assert wgsl.for_wgpu(code).split("\n").index("}") == code.split("\n").index("}")


ACCESSES = st.tuples(
    st.sampled_from(["store", "load"]), st.sampled_from([1, 8, 64]), st.integers(0, 3), st.integers(0, 7)
)


@given(st.lists(ACCESSES | st.just(("barrier", 0, 0, 0)), max_size=6))
@example([("store", 8, 1, 0), ("barrier", 0, 0, 0), ("load", 64, 3, 5)])
def test_a_proof_holds_when_each_thread_is_followed_alone(actions):
    body, seen, own, is_safe = "if false { cells[0] = 0; }", set(), set(), True
    for action, threads, stride, first in actions:
        cell = f"cells[(t * {stride}u + {first}u) % 8u]"
        touched = {(t, (t * stride + first) % 8) for t in range(threads)}
        if action == "barrier":
            body += "workgroupBarrier();"
            seen |= {place for _, place in own}
        elif action == "store":
            body += f"if t < {threads}u {{ {cell} = 1; }}"
            own |= touched
        else:
            body += f"if t < {threads}u {{ y[i] = {cell}; }}"
            is_safe &= all(place in seen for _, place in touched - own)
    proven = written_first(wgsl.parse(shader(body, "var<workgroup> cells: array<f32, 8>;")).entry_point())
    assert is_safe or not proven


def run(code, count=4096):
    return execute(open_device(), program_of(code, count), vector_problem(count), {"x": np.ones(count, "f4")})["y"]


@pytest.mark.parametrize("rows", [3, 2000])
def test_every_workgroup_finds_zeros(rows):
    declarations = f"""
        struct Row {{ count: atomic<i32>, cells: array<vec2f, 1> }}
        struct Table {{ flag: bool, rows: array<Row, {rows}> }}
        var<workgroup> table: Table;"""
    body = f"""
        if t == 99u {{ return; }} else {{ y[i] = x[i]; }};
        for (var row = t; row < {rows}u; row += 64u) {{
            y[i] += f32(atomicAdd(&table.rows[row].count, 1)) + table.rows[row].cells[0].y;
            table.rows[row].cells[0].y = 5;
        }}
        if t == 0u {{ y[i] += f32(table.flag); table.flag = true; }}"""
    assert set(run(shader(body, declarations))) == {1}


def test_an_entry_point_need_not_take_the_threads_number():
    code = """
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        var<workgroup> count: atomic<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            y[id.x] = f32(atomicAdd(&count, 1u));
        }"""
    assert set(run(code)) == set(range(64))


def test_a_variable_in_a_loop_starts_as_zero_in_every_turn():
    body = "y[i] = 0; for (var k = 0; k < 3; k++) { var sum: array<f32,\n 2>; sum[1] += x[i]; y[i] += sum[1]; }"
    assert set(run(shader(body))) == {3}


def test_a_proof_that_would_take_too_long_is_given_up():
    chain = "".join(f"fn g{n}(a: u32) -> u32 {{ return max(g{n + 1}(a), g{n + 1}(a)); }}" for n in range(40))
    code = shader(f"put(g0(t)); workgroupBarrier(); {READ}", TILE + chain + "fn g40(a: u32) -> u32 { return a; }")
    assert wgsl.for_wgpu(code) != code
