"""ScatterElements: a copy of `data` in which each update is applied where its index points along one axis."""

import numpy as np
from wgslbench.kernel import NUMBERS, InvalidProblem, Op, Problem, Tensors, TensorType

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


def validate(problem: Problem, inputs: Tensors) -> None:
    indices, length = inputs["indices"], problem.inputs["data"].shape[problem.axis("data")]
    if indices.size and (indices.min() < -length or indices.max() >= length):
        position = np.argwhere((indices < -length) | (indices >= length))[0]
        cause = f"index {indices[tuple(position)]} at {position.tolist()} is out of range for an axis of {length}"
        raise InvalidProblem("inputs.indices", cause)


OP = Op(
    "ScatterElements",
    {"data": (*NUMBERS, "bool"), "indices": ("int32", "int64"), "updates": (*NUMBERS, "bool")},
    infer,
    attrs={"axis": 0, "reduction": "none"},
    validate=validate,
)
