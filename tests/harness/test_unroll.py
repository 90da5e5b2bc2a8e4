"""`@unroll`."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wgslbench import wgsl
from wgslbench.errors import UserError

from tests.harness.test_shaders import render


def unrolled(folder, body, head="", **variables):
    shader = render(folder, {"a.wgsl": f"{head}\nfn f(n: u32) {{\n{body}\n}}\n"}, **variables)
    for item in wgsl.parse(shader.code).declarations:
        assert item.node
    return shader


def counters(shader):
    return " ".join(f"{name}{value}" for name, value in re.findall(r"\{ const (\w+) = (-?\d+)", shader.code))


@given(st.integers(-9, 9), st.integers(-9, 20), st.integers(1, 5))
def test_the_turns_are_those_of_the_loop(tmp_path_factory, start, stop, step):
    shader = unrolled(tmp_path_factory.mktemp("op"), f"@unroll for (var i = {start}; i < {stop}; i += {step}) {{}}")
    assert counters(shader) == " ".join(f"i{value}" for value in range(start, stop, step))


def test_bounds_may_use_constants_and_outer_counters(tmp_path):
    body = """const LAST = HALF * 2u;
        @unroll for (var i: u32 = 1; i <= LAST; i *= 2u) {
            if n > 0u { @unroll for (var j = i; j > 1u; j = j >> 1u) { g(i, j); } }
        }"""
    assert counters(unrolled(tmp_path, body, "const HALF = N / 2u;", N=4)) == "i1 i2 j2 i4 j4 j2"


def test_lines_keep_their_origins(tmp_path):
    shader = unrolled(tmp_path, "before();\n@unroll\nfor (var i = 0u; i < 2u; i++) {\ninside();\n}\nafter();")
    calls = [
        (text, origin[-1])
        for text, origin in zip(shader.code.splitlines(), shader.origins, strict=True)
        if "()" in text
    ]
    assert calls == [("before();", "3"), ("inside();", "6"), ("inside();", "6"), ("after();", "8")]


@pytest.mark.parametrize(
    ("loop", "cause"),
    [
        ("for (var i = 0u; i < n; i++) {}", "`n` has no constant value"),
        ("for (var i = n; i < 4u; i++) {}", "`n` has no constant value"),
        ("for (var i = 0u; i < N; i++) {}", "`N` has no constant value"),
        ("for (var i = 0u; i < SIZE; i++) {}", "`SIZE` has no constant value"),
        ("for (var i = 0u; i < 4u; i *= 2u) {}", "more than 1,024 turns"),
        ("for (var i = 0.0; i < 4.0; i += 1.0) {}", "not a u32 or an i32"),
        ("for (var i = 0u; i < 4u;) { i++; }", "declare a counter, test it and update it"),
        ("for (var i = 0u; i < 4u; i++) { if i == n { continue; } }", "`continue`"),
        ("while true {}", "right before a `for`"),
        (
            "for (var i = 0; i < 999; i++) { @unroll for (var j = 0; j < 999; j++) { " + "g();" * 99 + " } }",
            "characters",
        ),
    ],
)
def test_a_loop_that_cannot_be_unrolled_is_refused_at_its_line(tmp_path, loop, cause):
    with pytest.raises(UserError, match=rf"^kernels/op/a.wgsl:4: .*{cause}"):
        unrolled(tmp_path, f"let N = n;\n@unroll {loop}", "override SIZE = 4u;", N=4)
