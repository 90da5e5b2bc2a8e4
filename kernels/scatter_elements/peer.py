from collections.abc import Callable
from typing import Any

import numpy as np
from wgslbench.kernel import Problem, Tensors, Verdict, compare

from . import flat_targets
from .check import check as strict_check

TORCH_NAMES = {"mul": "prod", "max": "amax", "min": "amin", "mean": "mean"}
# float16's rounding error over float32's.
HALF_ROUNDING = 2**13


def torch_inputs(problem: Problem, tensors: dict[str, Any]) -> dict[str, Any]:
    """PyTorch wants int64 indices that are not negative. Converting them is not timed."""
    return tensors | {"indices": tensors["indices"].long() % problem.inputs["data"].shape[problem.axis("data")]}


def torch_function(problem: Problem) -> Callable[..., dict[str, Any]]:
    axis, reduction = problem.axis("data"), problem.attrs["reduction"]
    if reduction in TORCH_NAMES:
        name = TORCH_NAMES[reduction]
        return lambda data, indices, updates: {"output": data.scatter_reduce(axis, indices, updates, name)}
    if reduction == "add":
        return lambda data, indices, updates: {"output": data.scatter_add(axis, indices, updates)}
    return lambda data, indices, updates: {"output": data.scatter(axis, indices, updates)}


def check(problem: Problem, inputs: Tensors, actual: Tensors, expected: Tensors) -> Verdict:
    """Any duplicate may win, and float16 may be rounded after every update."""
    if problem.attrs["reduction"] == "none":
        output, targets = actual["output"].reshape(-1), flat_targets(problem, inputs["indices"])
        accepted, won = expected["output"].flatten(), output[targets] == inputs["updates"].reshape(-1)
        accepted[targets[won]] = output[targets[won]]
        return compare("output", output, accepted, atol=0)
    if problem.outputs["output"].dtype == "float16":
        expected = {**expected, "rounding": expected["rounding"] * np.float32(HALF_ROUNDING)}
    return strict_check(problem, actual, expected)
