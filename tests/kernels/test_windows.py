"""Tensors larger than a binding, made small by shrinking the binding."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wgslbench.kernel import NUMBERS, Capabilities, TensorType, Unsupported
from wgslbench.kernel.points import default_program

from tests.support import library, run_routes

LIMIT = 2**17


def normal(*shape, dtype="float32"):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def scatter(shape, count, axis):
    updates = normal(*shape[:axis], count, *shape[axis + 1 :])
    indices = np.random.default_rng(1).integers(0, shape[axis], updates.shape, np.int32)
    return {"data": normal(*shape), "indices": indices, "updates": updates}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("ArgMax", {"x": normal(77, 1001)}, {"axis": 1}),
        ("ArgMax", {"x": normal(2001, 33)}, {"axis": 0}),
        ("Softmax", {"x": normal(77, 1001, dtype="float16")}, {}),
        ("Softmax", {"x": normal(70001)}, {}),
        ("TopK", {"x": normal(77, 1001)}, {"k": 70}),
        ("TopK", {"x": normal(70001)}, {"k": 9}),
        ("Transpose", {"x": normal(201, 333)}, {}),
        ("Transpose", {"x": normal(401, 333, dtype="float16")}, {}),
        ("Transpose", {"x": normal(301, 333, dtype="float16")}, {}),
        ("Transpose", {"x": normal(3, 20000)}, {}),
        ("Transpose", {"x": normal(31, 50, 40)}, {"perm": [1, 0, 2]}),
        ("ScatterElements", scatter((77, 1001), 600, 1), {"axis": 1, "reduction": "add"}),
        ("ScatterElements", scatter((2001, 33), 50, 0), {}),
    ],
)
def test_runs_in_windows(op, inputs, attrs):
    programs = run_routes(op, inputs, attrs, max_binding_bytes=LIMIT)
    for program in programs.values():
        bindings = [binding for step in program.steps for binding in step.bindings]
        assert any(binding.offset for binding in bindings)
        assert all(binding.size <= LIMIT and binding.offset % 256 == 0 for binding in bindings)


@pytest.mark.parametrize(
    ("shape", "count", "axis", "dtype", "reduction"),
    [
        ((70001,), 3000, 0, "float32", "add"),
        ((70001,), 40000, 0, "int8", "none"),
        ((100,), 70001, 0, "float32", "none"),
        ((3, 25001), 2, 0, "float16", "max"),
        ((2, 7001), 9000, 1, "int32", "mean"),
    ],
)
def test_scatters_in_slices_what_no_binding_holds(shape, count, axis, dtype, reduction):
    inputs = scatter(shape, count, axis)
    inputs |= {name: (20 * inputs[name]).astype(dtype) for name in ("data", "updates")}
    inputs["indices"].flat[::2] -= shape[axis]
    assert "atomic" in run_routes(
        "ScatterElements", inputs, {"axis": axis, "reduction": reduction}, max_binding_bytes=LIMIT
    )


@pytest.mark.parametrize(("shape", "k", "route"), [((5, 12001), 4, "rounds"), ((60001,), 40000, "radix")])
def test_topk_binds_in_halves_what_one_workgroup_reaches_across(shape, k, route):
    space = {"ROUTE": [route]}
    assert route in run_routes("TopK", {"x": normal(*shape)}, {"k": k, "axis": 0}, space=space, max_binding_bytes=LIMIT)


@given(st.data(), st.sampled_from(NUMBERS), st.sampled_from(["none", "add", "mean"]), st.integers(0, 1))
def test_any_scatter_that_fits_in_buffers_has_a_plan(data, dtype, reduction, axis):
    device = Capabilities(max_binding_bytes=2**24, max_buffer_bytes=2**25)
    most = device.max_buffer_bytes // 4
    lines = 2 ** data.draw(st.integers(0, 22))
    length, count = (max(most // lines >> data.draw(st.sampled_from([0, 1, 10])), 1) for _ in range(2))
    shape, smaller = ((lines, extent) if axis else (extent, lines) for extent in (length, count))
    inputs = {
        "data": TensorType(shape, dtype),
        "indices": TensorType(smaller, "int32"),
        "updates": TensorType(smaller, dtype),
    }
    kernel = library().find("ScatterElements")
    assert default_program(kernel, kernel.op.problem(inputs, {"axis": axis, "reduction": reduction}), device).steps


def test_what_cannot_fit_names_the_limit():
    kernel = library().find("Softmax")
    problem = kernel.op.problem({"x": TensorType((2**27,), "float32")}, {})
    with pytest.raises(Unsupported, match="maxBufferSize is 268,435,456"):
        default_program(kernel, problem, Capabilities())
