"""What is said of a program that does not end. Its plain form never runs here."""

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.gpu.measure import explain_hang

from tests.shaders import program_of, shader, vector_problem

X = np.ones(64, np.float32)


def explained(body, declarations="", runtime="wgpu"):
    program = program_of(shader(body, declarations), X.size)
    return explain_hang(open_device("", frozenset(), runtime), vector_problem(X.size), program, lambda name: [X])


@pytest.fixture(autouse=True)
def few_turns(monkeypatch):
    monkeypatch.setattr("wgslbench.gpu.sanitising.MAX_TURNS", [8, 64, 512])


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("for (var n = 0; n < 100; n++) { y[i] = 1; }\nwhile x[i] > 0 { y[i] += 1; }", 8),
        ("loop { if x[i] > 0 { continue; } break; continuing { y[i] += 1; } }", 7),
    ],
    ids=["after a loop that ends", "by continue"],
)
def test_the_endless_loop_is_named(body, line):
    assert explained(body) == f"the loop at <<0:{line}>> was still going after 512 turns"


def test_a_loop_may_have_no_way_out_but_to_return():
    """Only Dawn takes such a function."""
    function = "fn found(value: f32) -> vec2f { loop { if value < 0 { return vec2f(1); } } }"
    assert "the loop at <<0:3>> was" in explained("y[i] = found(x[i]).x;", function, "dawn")


def test_what_only_follows_from_cutting_a_loop_is_not_told():
    body = "var n = 0u; while x[i] > 0 { n++; }\ny[n] = f32(i);\ny[0] = f32(i);"
    assert explained(body) == "the loop at <<0:7>> was still going after 512 turns"


def test_a_program_that_is_only_slow_gets_no_blame():
    assert explained("for (var n = 0; n < 512; n++) { y[i] += 1; }") is None


@pytest.mark.parametrize("runtime", ["wgpu", "dawn"])
def test_a_race_in_the_loop_is_given_as_a_cause(runtime):
    body = "while x[0] > 0 {\nshared_values[t] = 1;\ny[i] = shared_values[63 - t];\nworkgroupBarrier();\n}"
    message = explained(body, "var<workgroup> shared_values: array<f32, 64>;", runtime)
    assert message.startswith("the loop at <<0:7>> was still going after 512 turns; perhaps because race on shared")
    assert "<<0:8>>" in message and "<<0:9>>" in message
