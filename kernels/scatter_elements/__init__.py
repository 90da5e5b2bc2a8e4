"""ScatterElements: a copy of `data` in which each update is applied where its index points along one axis."""

import numpy as np
from wgslbench.kernel import NUMBERS, Array, InvalidProblem, Op, Problem, Tensors, TensorType

REDUCTIONS = ("none", "add", "mul", "max", "min", "mean")


def infer(problem: Problem) -> dict[str, TensorType]:
    data, indices, updates = (problem.inputs[name] for name in ("data", "indices", "updates"))
    axis, reduction = problem.axis("data"), problem.attrs["reduction"]
    if reduction not in REDUCTIONS:
        raise InvalidProblem("attrs.reduction", f"must be one of {', '.join(REDUCTIONS)}, not {reduction!r}")
    if data.dtype == "bool" and reduction != "none":
        raise InvalidProblem("attrs.reduction", f"bool data takes only 'none', not {reduction!r}")
    if updates.dtype != data.dtype:
        raise InvalidProblem("inputs.updates.dtype", f"{updates.dtype} differs from data's {data.dtype}")
    if updates.shape != indices.shape:
        raise InvalidProblem(
            "inputs.updates.shape", f"{list(updates.shape)} differs from indices' {list(indices.shape)}"
        )
    extents = enumerate(zip(indices.shape, data.shape, strict=False))
    if len(indices.shape) != len(data.shape) or any(
        ours > theirs for number, (ours, theirs) in extents if number != axis
    ):
        cause = f"{list(indices.shape)} must have the rank of data's {list(data.shape)}, and exceed it only on the axis"
        raise InvalidProblem("inputs.indices.shape", cause)
    return {"output": data}


def flat_targets(problem: Problem, indices: Array) -> Array:
    """The flat position in `data` of each update."""
    shape, axis = problem.inputs["data"].shape, problem.axis("data")
    coordinates: list[Array] = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = indices
    return np.asarray(np.ravel_multi_index(tuple(coordinates), shape, mode="wrap")).reshape(-1)


def validate(problem: Problem, inputs: Tensors) -> None:
    indices, length = inputs["indices"], problem.inputs["data"].shape[problem.axis("data")]
    if indices.size and (indices.min() < -length or indices.max() >= length):
        position = np.argwhere((indices < -length) | (indices >= length))[0]
        cause = f"index {indices[tuple(position)]} at {position.tolist()} is out of range for an axis of {length}"
        raise InvalidProblem("inputs.indices", cause)
    if indices.size and "data" in problem.narrowed and problem.attrs["reduction"] in ("add", "mul"):
        _refuse_wide_results(problem, inputs)


def _refuse_wide_results(problem: Problem, inputs: Tensors) -> None:
    """64-bit data is reduced in 32 bits, which is exact if each result fits. An extreme or a mean always does."""
    data, reduction = inputs["data"], problem.attrs["reduction"]
    # A product in float64 is exact until it is far out of range, from where only a zero brings it back.
    ufunc, dtype = (np.add, np.int64) if reduction == "add" else (np.multiply, np.float64)
    results, limits = data.astype(dtype).reshape(-1), np.iinfo(data.dtype)
    with np.errstate(all="ignore"):
        ufunc.at(results, flat_targets(problem, inputs["indices"]), inputs["updates"].astype(dtype).reshape(-1))
    if (wide := np.argwhere(((results < limits.min) | (results > limits.max)).reshape(data.shape))).size:
        cause = f"the result of {reduction!r} at {wide[0].tolist()} does not fit in {data.dtype}"
        raise InvalidProblem("inputs.updates", f"{cause}, in which {problem.narrowed['data']} data is computed")


def shared_indices(problem: Problem, random: np.random.Generator) -> Array:
    """Random, but equal along the axes after the scattered one, as in graph networks and embedding gradients."""
    shape, axis = problem.inputs["indices"].shape, problem.axis("data")
    drawn = [extent if number <= axis else 1 for number, extent in enumerate(shape)]
    return np.broadcast_to(random.integers(max(problem.inputs["data"].shape[axis], 1), size=drawn), shape)


DATA = (*NUMBERS, "bool", "int64", "uint64")

OP = Op(
    "ScatterElements",
    {"data": DATA, "indices": ("int32", "uint32", "int64"), "updates": DATA},
    infer,
    attrs={"axis": 0, "reduction": "none"},
    validate=validate,
    generate={"indices": shared_indices},
    carries={"output": "data"},
)
