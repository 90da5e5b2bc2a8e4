"""Tensors larger than a binding, made small by shrinking the binding."""

import numpy as np
import pytest
from wgslbench.kernel import Capabilities, TensorType, Unsupported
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


def test_what_cannot_fit_names_the_limit():
    kernel = library().find("Softmax")
    problem = kernel.op.problem({"x": TensorType((2**27,), "float32")}, {})
    with pytest.raises(Unsupported, match="maxBufferSize is 268,435,456"):
        default_program(kernel, problem, Capabilities())
