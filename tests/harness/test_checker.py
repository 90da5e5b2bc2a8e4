"""Faults planted in real shaders, which the checker must catch."""

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.gpu.measure import measure
from wgslbench.kernel import Dispatch, Plan, Problem, TensorType, compare, compare_all
from wgslbench.kernel.link import link
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import default_program
from wgslbench.kernel.render import Renderer

from tests.support import problem_of

X = np.arange(1, 8, dtype=np.uint32)
PROBLEM = Problem({"x": TensorType((7,), "uint32")}, {}, {"y": TensorType((7,), "uint32")})
RIGHT = "if i < 7 { y[i] = x[i]; }"


def copy_program(folder, body, access="read"):
    (folder / "op").mkdir(exist_ok=True)
    (folder / "op" / "copy.wgsl").write_text(f"""
        @group(0) @binding(0) var<storage, {access}> x: array<u32>;
        @group(0) @binding(1) var<storage, read_write> y: array<u32>;
        @group(0) @binding(2) var<storage, read_write> memo: array<u32>;
        @compute @workgroup_size(8)
        fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}
    """)
    plan = Plan([Dispatch("copy.wgsl", {"block": 1})], {"memo": TensorType((8,), "uint32")})
    return link(plan, PROBLEM, open_device().info.capabilities, Renderer(folder), "op")


def judge_copies(programs, timed=True, without=frozenset()):
    return measure(
        open_device("", without),
        PROBLEM,
        programs,
        lambda name: [X],
        lambda actual: compare_all(PROBLEM, actual, {"y": X}),
        timed=timed,
    )


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("if i < 6 { y[i] = x[i]; }", "y[6] was never written, expected 7 (1 of 7 wrong)"),
        ("y[i] = x[i];", "y was written past its end, first at element 7"),
        ("if i < 7 { y[i] += x[i]; }", "(7 of 7 wrong)"),
        ("if i < 7 { y[i] = x[i] + memo[i]; }", "(7 of 7 wrong)"),
        (
            "if i < 7 { y[i] = x[i] + u32(memo[i] == 1); memo[i] = 1; }",
            "right on the first run, but on a later one y[0] is 2",
        ),
        ("if i < 7 && memo[i] != 1 { y[i] = x[i]; memo[i] = 1; }", "right on the first run"),
        ("if i < 7 { memo[i] = min(memo[i], x[i]); y[i] = memo[i]; }", "right on the first run"),
    ],
    ids=[
        "unwritten last element",
        "write past the end",
        "needs a cleared output",
        "needs cleared scratch",
        "scratch only right at first",
        "skips work it did before",
        "needs large scratch",
    ],
)
def test_catches(tmp_path, body, fault, timed):
    outcomes = judge_copies({"faulty": copy_program(tmp_path, body), "right": copy_program(tmp_path, RIGHT)}, timed)
    assert outcomes["faulty"].status == "wrong"
    assert fault in outcomes["faulty"].message
    assert (outcomes["faulty"].time_us, outcomes["faulty"].is_winner) == (None, False)
    assert (outcomes["right"].status, outcomes["right"].is_winner) == ("pass", timed)


def test_a_changed_input_fails_only_the_point_that_changed_it(tmp_path):
    vandal = copy_program(tmp_path, "if i < 7 { y[i] = x[i]; x[i] = 0; }", access="read_write")
    outcomes = judge_copies({"vandal": vandal, "right": copy_program(tmp_path, RIGHT)})
    assert (outcomes["vandal"].message, outcomes["right"].status) == ("the input x was changed", "pass")


def test_array_length_is_the_tensors_own(tmp_path):
    assert judge_copies({"a": copy_program(tmp_path, "if i < arrayLength(&y) { y[i] = x[i]; }")})["a"].status == "pass"


@pytest.mark.parametrize(("without", "method"), [(frozenset(), "timestamps"), (frozenset({"timestamps"}), "wall")])
def test_records_how_it_timed(tmp_path, without, method):
    outcome = judge_copies({"a": copy_program(tmp_path, RIGHT)}, without=without)["a"]
    assert outcome.method == method
    assert min(outcome.time_us, outcome.cold_us, outcome.copy_us) > 0


ONES = np.ones(3000, np.float32)
WIDE = np.random.default_rng(0).standard_normal(262144)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "file", "old", "new"),
    [
        (
            "Softmax",
            {"x": WIDE.astype("f4")},
            {},
            "softmax/store.wgsl",
            "position), results_of(weights, scaling));",
            "position), vec4(0u));",
        ),
        (
            "Softmax",
            {"x": WIDE.astype("f2")},
            {},
            "softmax/store.wgsl",
            "position), results_of(weights, scaling));",
            "position), vec4(0u));",
        ),
        ("TopK", {"x": ONES[:8]}, {"k": 2}, "topk/entry.wgsl", "later.x > earlier.x", "later.x >= earlier.x"),
        ("ArgMax", {"x": ONES}, {}, "argmax/plan.py", "last_wins=problem", "last_wins=not problem"),
        (
            "ScatterElements",
            {"data": ONES[:3], "indices": np.zeros(3000, np.int32), "updates": ONES},
            {"reduction": "add"},
            "scatter_elements/reduction.wgsl",
            "return State(bits, 1u, 0u);",
            "return State(select(bits, 0u, number == 1234u), 1u, 0u);",
        ),
    ],
    ids=[
        "zeros from a wide softmax",
        "zeros from a wide float16 softmax",
        "reversed topk tie",
        "reversed argmax tie",
        "one lost update",
    ],
)
def test_catches_in_a_shipped_kernel(blank, op, inputs, attrs, file, old, new):
    blank.edit(f"kernels/{file}", old, new)
    kernel, device = Library(blank.root).find(op), open_device()
    problem = problem_of(kernel, inputs, attrs)
    expected, program = (kernel.reference(problem, inputs), default_program(kernel, problem, device.info.capabilities))
    outcomes = measure(
        device,
        problem,
        {"a": program},
        lambda name: [inputs[name]],
        lambda actual: kernel.check(problem, actual, expected),
        timed=False,
    )
    assert outcomes["a"].status == "wrong"


@pytest.mark.parametrize(
    ("actual", "expected", "tolerance", "passes"),
    [
        (-0.0, 0.0, {}, False),
        (-0.0, 0.0, {"atol": 0}, True),
        (np.nan, 1, {"rtol": 1e9}, False),
        (1, np.nan, {"rtol": 1e9}, False),
        (1, np.inf, {"rtol": 1e-3}, False),
        (-np.nan, np.nan, {"atol": 0}, True),
        (np.inf, 1e9, {"ulps": 1}, True),
        (1 + 2 * 2**-10, 1, {"ulps": 2}, True),
        (1 + 3 * 2**-10, 1, {"ulps": 2}, False),
        (0, 3 * 2**-24, {"ulps": 2}, False),
    ],
)
def test_tolerances_on_float16(actual, expected, tolerance, passes):
    verdict = compare("y", np.array([actual], np.float16), np.array([expected], np.float32), **tolerance)
    assert (verdict.fault is None) == passes


def test_unsorted_topk_takes_any_order_of_the_right_pairs(blank):
    kernel, x = Library(blank.root).find("TopK"), {"x": np.array([1, 5, 3, 5], np.float32)}
    problem = problem_of(kernel, x, {"k": 3, "sorted": 0})

    def fault(values, indices):
        actual = {"values": np.array(values, np.float32), "indices": np.array(indices, np.uint32)}
        return kernel.check(problem, actual, kernel.reference(problem, x)).fault

    assert fault([3, 5, 5], [2, 3, 1]) is None
    assert fault([5, 3, 5], [2, 3, 1])
    assert fault([3, 5, 5], [2, 1, 1])
