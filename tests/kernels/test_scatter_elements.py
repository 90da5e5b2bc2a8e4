"""ScatterElements' contract, and the plans that its correctness cases do not reach."""

from dataclasses import replace

import numpy as np
import pytest
from wgslbench.kernel import InvalidProblem, TensorType

from tests import support
from tests.support import library, run_routes

OP = library().find("ScatterElements").op


def validate(data, updates, reduction, dtype="int64"):
    inputs = {"data": [data], "indices": [0] * len(updates), "updates": updates}
    types = {name: TensorType((len(values),), dtype) for name, values in inputs.items()}
    problem = OP.problem(types | {"indices": TensorType((len(updates),), "int32")}, {"reduction": reduction})
    OP.validate(problem, {name: np.array(values, problem.inputs[name].dtype) for name, values in inputs.items()})


@pytest.mark.parametrize(
    ("data", "updates", "reduction", "dtype"),
    [(2**31 - 1, [1], "add", "int64"), (2**16, [-(2**15), 2], "mul", "int64"), (2**31, [2**31], "add", "uint64")],
)
def test_a_64_bit_result_that_needs_more_than_32_bits_is_refused(data, updates, reduction, dtype):
    with pytest.raises(InvalidProblem, match=rf"result of '{reduction}' at \[0\] does not fit"):
        validate(data, updates, reduction, dtype)


def test_a_64_bit_result_may_leave_32_bits_on_its_way():
    validate(2**31 - 1, [5, -5], "add")
    validate(2**30, [2**30] * 40 + [0], "mul")
    validate(2**31 - 1, [2**31 - 1], "mean")


def test_generated_indices_move_whole_feature_vectors():
    data, indices = TensorType((2, 50, 3, 4), "float32"), TensorType((2, 70, 3, 4), "int32")
    problem = OP.problem(
        {"data": data, "indices": indices, "updates": TensorType(indices.shape, "float32")}, {"axis": 1}
    )
    drawn = OP.generate["indices"](problem, np.random.default_rng(0))
    assert (drawn == drawn[:, :, :1, :1]).all()
    assert len(np.unique(drawn)) > 25 and drawn.min() >= 0 and drawn.max() < 50


def targets(indices, axis):
    coordinates = list(np.indices(indices.shape))
    coordinates[axis] = indices % indices.shape[axis]
    return tuple(coordinates)


@pytest.mark.parametrize(("shape", "axis", "dtype"), [((700, 40), 0, "float16"), ((3, 4099), 1, "float32")])
def test_runs_of_equal_indices_among_random_ones(shape, axis, dtype):
    """Only some chunks, and some threads of those, combine their updates. Indices out of range are skipped."""
    random = np.random.default_rng(0)
    updates = random.integers(-3, 4, shape).astype(dtype)
    indices = random.integers(0, shape[axis], shape, np.uint32)
    np.moveaxis(indices, axis, 0)[np.arange(shape[axis]) % 600 < 450] = 7
    indices.flat[:3], updates.flat[:3] = (shape[axis], 2**31, 2**32 - 1), 1
    expected = updates.copy()
    np.add.at(expected, targets(indices, axis), np.where(indices < shape[axis], updates, 0))
    inputs, attrs = {"data": updates, "indices": indices, "updates": updates}, {"axis": axis, "reduction": "add"}
    assert len(run_routes("ScatterElements", inputs, attrs, expected={"output": expected})) == 4


@pytest.mark.parametrize(
    ("shape", "smaller", "axis", "dtype", "reduction"),
    [((3, 1501), (2, 777), 1, "float16", "add"), ((2, 300, 3, 7), (2, 90, 3, 5), 1, "int8", "none")],
)
def test_the_general_form_of_each_route(monkeypatch, shape, smaller, axis, dtype, reduction):
    specialised, random = support.problem_of, np.random.default_rng(0)
    monkeypatch.setattr(support, "problem_of", lambda *call: replace(specialised(*call), is_general=True))
    inputs = {
        "data": random.integers(0, 4, shape).astype(dtype),
        "indices": random.integers(-shape[axis], shape[axis], smaller, np.int32),
        "updates": random.integers(0, 4, smaller).astype(dtype),
    }
    programs = run_routes("ScatterElements", inputs, {"axis": axis, "reduction": reduction})
    assert len(programs) == 4
    assert all(step.uniforms for program in programs.values() for step in program.steps)
