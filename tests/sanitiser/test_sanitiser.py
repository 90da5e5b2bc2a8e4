"""Shaders that give the right answer on the test device, and what the sanitiser says of them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from wgslbench.kernel import TensorType
from wgslbench.kernel.program import Binding, Program, Uniform
from wgslbench.sanitiser import log

from tests.shaders import outcomes_of, program_of, shader
from tests.support import BASELINE

COUNT = 128
RIGHT = "y[i] = 2.0 * x[i];"
SHARED = """
struct Pair { a: f32, b: vec2f }
struct Table { count: atomic<u32>, pairs: array<Pair, 64> }
var<workgroup> table: Table;
var<workgroup> tile: array<f32, 64>;
var<workgroup> one: vec4f;
var<private> own: array<f32, 2>;
fn put(at: u32) { tile[at] = 1.0; } // put
fn pick(values: ptr<function, array<f32, 2>>, at: u32) -> f32 { return (*values)[at]; } // pick
fn fill(values: ptr<function, array<f32, 2>>, at: u32) { values[at] = 1.0; } // fill"""


def message_of(code, count=COUNT, expected=lambda x: 2 * x, scratch=None, **options):
    """With each place written as `<the comment on that line>`."""
    x = np.arange(1, count + 1, dtype=np.float32)
    outcome = outcomes_of({"a": program_of(code, count, scratch)}, x, expected(x), **options)["a"]
    assert outcome.status == ("wrong" if outcome.message else "pass"), outcome.message
    lines = code.split("\n")
    return re.sub(
        r"<<0:(\d+)>>", lambda found: f"<{lines[int(found[1]) - 1].partition('// ')[2]}>", outcome.message or ""
    )


def says(body, declarations=SHARED):
    return message_of(shader(f"{body}\n{RIGHT}", declarations))


@pytest.mark.parametrize(
    ("body", "element", "first", "second"),
    [
        ("tile[t] = 1.0; // A\n _ = tile[t ^ 1u]; // B", "tile[0]", "writes it at <A>", "reads it at <B>"),
        ("_ = tile[t ^ 1u]; // A\n tile[t] = 1.0; // B", "tile[0]", "writes it at <B>", "reads it at <A>"),
        ("if t == 3u { put(9u); }\n if t == 60u { tile[9] = 1.0; } // B", "tile[9]", "<put>", "writes it at <B>"),
        ("tile[0] += 1.0; // A", "tile[0]", "writes it at <A>", "writes it at <A>"),
        ("put(t); storageBarrier();\n _ = tile[0]; // B", "tile[0]", "<put>", "reads it at <B>"),
        (
            "let p = &table.pairs[t]; let q = &(*p).b; q.y = 1.0; // A\n _ = table.pairs[5]; // B",
            "table.pairs[5].b[1]",
            "writes it at <A>",
            "reads it at <B>",
        ),
        ("if t == 1u { one.z = 1.0; } // A\n _ = one.xz; // B", "one[2]", "writes it at <A>", "reads it at <B>"),
        ("if t == 0u { put(0u); } if t == 1u { put(1u); }\n if t == 0u { _ = tile; } // B", "tile[1]", "<put>", "<B>"),
        (
            "for (var k = 0; k < 2; k++) { put(t); workgroupBarrier();\n _ = tile[63u - t]; } // B",
            "tile[0]",
            "writes it at <put>",
            "reads it at <B>",
        ),
    ],
)
def test_races_in_workgroup_memory(body, element, first, second):
    pattern = f"race on {re.escape(element)}: .*{first} and .*{second}, with no workgroupBarrier between"
    assert re.fullmatch(pattern, says(body))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("tile[t + 1u] = 1.0; // A", "<A> stores to tile[64], which is out of bounds: the last is [63]"),
        ("table.pairs[t].b[i32(t) - 1] = 1.0; // A", "<A> stores to table.pairs[_].b[-1], which is out of bounds"),
        ("own[t] = 1.0; // A", "<A> stores to own[2]"),
        ("var mine = array(1.0, 2.0); fill(&mine, t);", "<fill> stores to mine[2]"),
        ("if i == 0u { y[arrayLength(&y) + 8u] = 256.0; } // A", "<A> stores to y[136]"),
        ("if i == 5u { y[1000000] = 1.0; } // A", "<A> stores to y[1000000]"),
    ],
)
def test_stores_outside(body, message):
    assert says(body).startswith(message)


@pytest.mark.parametrize(
    "body",
    [
        "put(t); workgroupBarrier(); _ = tile[t ^ 1u]; workgroupBarrier(); put(t ^ 1u);",
        "put(t); tile[t] += tile[t];",
        "_ = tile[0]; _ = one;",
        "if t == 0u { put(0u); } _ = workgroupUniformLoad(&tile[0]); put(t ^ 1u);",
        "atomicAdd(&table.count, 1u); _ = atomicLoad(&table.count); atomicStore(&table.count, t);",
        "if !atomicCompareExchangeWeak(&table.count, 0u, 1u).exchanged { _ = 1; }",
        "table.pairs[t].a = 1.0; table.pairs[t ^ 1u].b = vec2f();",
        "if t < 2u { one[t] = 1.0; } _ = one.zw;",
        "if t == 0u { y[i / 64u * 64u + 1u] = 2.0 * x[i + 1u]; }",
        "y[i ^ 1u] = 7.0; storageBarrier();",
        "var k = t; let p = &tile[k]; k = 0u; *p = 1.0;",
        "let first = &own; { let own = 5u; first[0] = f32(own); }",
    ],
)
def test_no_false_alarm(body):
    assert says(body) == ""


@pytest.mark.parametrize("writer", ["i == 1u", "i == 64u"], ids=["one workgroup", "two workgroups"])
def test_two_values_for_one_place_in_storage(writer):
    body = f"if i == 0u {{ tmp[1] = Cell(1, vec2(2, 3)); }} // A\n if {writer} {{ tmp[1].b.y = VALUE; }} // B\n{RIGHT}"
    code = shader(
        body, "struct Cell { a: f32, b: vec2i } @group(1) @binding(0) var<storage, read_write> tmp: array<Cell>;"
    )
    scratch = {"tmp": TensorType((8,), "float32")}
    assert message_of(code.replace("VALUE", "3"), scratch=scratch) == ""
    assert re.fullmatch(
        r"race on tmp\[1\]\.b\[1\]: thread 0 .* <A> and thread .* <B>, with different values",
        message_of(code.replace("VALUE", "4"), scratch=scratch),
    )


@pytest.mark.parametrize(("last", "message"), [(7, ""), (8, "<A> stores to tmp[8], which is out of bounds")])
def test_scratch_ends_with_its_padding(last, message):
    declaration = "@group(0) @binding(2) var<storage, read_write> tmp: array<atomic<u32>, 100>;"
    code = shader(f"atomicAdd(&tmp[{last}], 1u); // A\n{RIGHT}", declaration)
    assert message_of(code, scratch={"tmp": TensorType((5,), "uint32")}).partition(":")[0] == message


@pytest.mark.parametrize(
    ("value", "load"),
    [
        ("x[i] + tile[0] * x[i - 1u]", "<A> loads x[-1]"),
        ("max(x[i], min(x[i] + 1.0, tile[t + 1u]))", "<A> loads tile[64]"),
        ("max(x[i], pick(&pair, t))", "<pick> loads pair[2]"),
        ("x[i] + table.pairs[t + 1u].b.x", "<A> loads table.pairs[64]"),
        ("x[i] + array(0.0, 0.0)[t]", "<A> loads a value[2]"),
        ("select(x[i], x[i + 1000u], t > 64u)", None),
        ("select(x[i], pick(&pair, t), x[i] < 0.0)", None),
    ],
)
def test_a_load_outside_fails_only_where_its_value_matters(value, load):
    message = message_of(shader(f"var pair = array(0.0, 0.0);\ny[i] = 2.0 * ({value}); // A", SHARED))
    assert message.startswith(load) if load else message == ""


def test_poison_hides_no_finding_in_an_endless_loop():
    declarations = "var<workgroup> locks: array<atomic<u32>, 4>;"
    assert says("while atomicExchange(&locks[t], 0u) != 0u {} // A", declarations).startswith("<A> stores to locks[4]")
    body = "var v = 1.0; for (var k = 0u; k < atomicLoad(&locks[t]); k++) { v = cos(v); } y[i] = 2.0 * x[i] * v; // A"
    assert message_of(shader(body, declarations)).startswith("<A> loads locks[4]")


@pytest.mark.parametrize("store", ["y[i] = 2.0 * x[i];", "for (var j = 0; j < 4; j++) { y[i][j] = 2.0 * x[i][j]; }"])
def test_a_vector_that_straddles_the_end_of_an_output_has_its_line(store):
    code = shader(f"if i < 32u {{\n{store} // A\n}}").replace("array<f32>", "array<vec4f>")
    assert message_of(code, 128) == ""
    assert message_of(code, 126).startswith("<A> stores to y[31], which is out of bounds: the tensor ends inside it")


def test_the_padding_of_an_input_may_be_loaded():
    code = shader("if i < 125u { y[i] = 2.0 * x[i] + tile[0] * x[i + REACH]; }", SHARED)
    assert message_of(code.replace("REACH", "3u"), 125) == ""
    assert "loads x[128]" in message_of(code.replace("REACH", "4u"), 125)


def test_a_wrong_answer_comes_with_its_cause():
    body = "tile[t] = x[i]; // A\n y[i ^ 63u] = 2.0 * tile[t ^ 63u]; // B"
    assert re.fullmatch(r"race on tile.*<A>.*<B>.*; y\[\d+\] is .*", message_of(shader(body, SHARED)))
    body = "atomicAdd(&table.count, 1u); // A\n y[i] = x[i] * f32(atomicLoad(&table.count)) / 16.0; // B"
    assert re.fullmatch(r"y\[0\] is .*orders the atomics on table.count.*<B>.*<A>", message_of(shader(body, SHARED)))


def racing_in(workgroup):
    return shader(f"if i / 64u == {workgroup}u {{ put(0u); }}\n{RIGHT}", SHARED)


@pytest.mark.parametrize("workgroup", [0, 4095])
def test_a_large_case_is_sanitised_in_its_first_and_last_workgroups(workgroup):
    assert f"workgroup {workgroup} writes" in message_of(racing_in(workgroup), 2**18, timed=True)


def test_a_large_case_has_its_bounds_checked_in_every_workgroup():
    body = f"tile[t + u32(i == 123455u)] = 1.0; // A\n{RIGHT}"
    assert message_of(shader(body, SHARED), 2**18, timed=True).startswith("<A> stores to tile[64]")


def test_a_winner_that_races_gives_way_to_the_next():
    x = np.ones(2**16, np.float32)
    slow = shader("var v = x[i]; for (var k = 0; k < 300; k++) { v = sqrt(v); } y[i] = 2.0 * v;")
    programs = {"slow": program_of(slow, x.size), "racing": program_of(racing_in(0), x.size)}
    outcomes = outcomes_of(programs, x, 2 * x, timed=True)
    assert [(item.status, item.is_winner) for item in outcomes.values()] == [("pass", True), ("wrong", False)]


@pytest.mark.parametrize("turn", [0, 500, 4999])
def test_a_race_is_found_among_more_accesses_than_the_log_holds(monkeypatch, turn):
    monkeypatch.setattr(log, "LOG_BYTES", 9 * 2**20)
    body = f"for (var k = 0; k < 5000; k++) {{ put(select(t, 0u, k == {turn} && i >= 4032u)); }}\n{RIGHT}"
    assert "workgroup 63 writes" in message_of(shader(body, SHARED), 4096)


def test_the_sanitised_run_is_announced():
    heard, x = [], np.ones(64, np.float32)
    outcomes_of({"a": program_of(shader(RIGHT), 64)}, x, 2 * x, announce=heard.append)
    assert heard == ["a", None, "a", None]


@pytest.mark.parametrize(("index", "message"), [("i", ""), ("i + 64u", "loads x[128]")])
def test_a_shader_may_use_all_bindings_and_all_workgroup_memory(index, message):
    scratch = {f"s{number}": TensorType((COUNT,), "float32") for number in range(6)}
    declarations = "var<workgroup> all: array<f32, 4096>;" + "".join(
        f"@group(0) @binding({number + 2}) var<storage, read_write> {name}: array<f32>;"
        for number, name in enumerate(scratch)
    )
    body = "".join(f"{name}[i] = 0.0;" for name in scratch) + f"y[i] = 2.0 * x[i] + all[i] * x[{index}];"
    code = shader(body + "_ = arrayLength(&x);", declarations)
    found = message_of(code, scratch=scratch, without=BASELINE)
    assert message in found and bool(found) == bool(message)


def test_entry_points_uniforms_overrides_and_windows():
    code = """
        struct Params { first: u32, scale: f32 }
        @group(2) @binding(0) var<uniform> params: Params;
        @group(1) @binding(7) var<storage> x: array<f32>;
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @id(4) override threads: u32;
        override shift = 0u;
        var<workgroup> tile: array<f32, threads>;
        fn select(at: u32) -> f32 { return tile[at]; }
        @compute @workgroup_size(1) fn other() { y[0] = 0.0; }
        @compute @workgroup_size(threads / 2u, 2) fn log(@builtin(local_invocation_id) id: vec3u) {
            let t = id.y * threads / 2u + id.x;
            tile[t] = x[params.first + t];
            y[t] = params.scale * select(t);
            if shift > 0u { y[t + shift] = 0.0; }
        }"""
    x = np.arange(COUNT, dtype=np.float32)
    [step] = program_of(code, 64, entry_point="log", overrides={"4": 64}).steps

    def half(number, shift):
        bindings = Binding(7, "x", 0, 512, False, 1), Binding(0, "y", 256 * number, 256, True)
        uniform = Uniform(0, (64 * number, int(np.float32(2).view("u4")), 0, 0), 2)
        return replace(step, bindings=bindings, uniforms=(uniform,), overrides={"4": 64, "shift": shift})

    programs = {str(shift): Program((half(0, 0), half(1, shift)), {}) for shift in (0, 64)}
    outcomes = outcomes_of(programs, x, 2 * x)
    assert outcomes["0"].status == "pass"
    assert outcomes["64"].message.startswith("<<1:15>> stores to y[64]")
