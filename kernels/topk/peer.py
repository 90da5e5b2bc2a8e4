import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from wgslbench.kernel import Problem, Tensors, Verdict, compare


def torch_function(problem: Problem) -> Callable[..., dict[str, Any]]:
    arguments = problem.attrs["k"], problem.axis("x"), problem.flag("largest"), problem.flag("sorted")

    def topk(x: Any) -> dict[str, Any]:
        values, indices = x.topk(*arguments)
        return {"values": values, "indices": indices}

    return topk


def flashinfer_functions(problem: Problem, flashinfer: Any) -> list[Callable[..., dict[str, Any]]]:
    """It takes the largest floats of contiguous rows. Only its deterministic mode sorts in a kernel of its own."""
    x, axis = problem.inputs["x"], problem.axis("x")
    if not (problem.flag("largest") and x.dtype.startswith("float") and math.prod(x.shape[axis + 1 :]) == 1):
        return []

    def topk(x: Any, deterministic: bool) -> dict[str, Any]:
        rows = x.view(-1, x.shape[axis])
        values, indices = flashinfer.top_k(rows, problem.attrs["k"], problem.flag("sorted"), deterministic)
        return {"values": values, "indices": indices}

    return [partial(topk, deterministic=mode) for mode in (False, True)]


def check(problem: Problem, inputs: Tensors, actual: Tensors, expected: Tensors) -> Verdict:
    """Ties may go either way: the values must be right, and each must come with an index of its own."""
    x, axis, indices = inputs["x"], problem.axis("x"), actual["indices"]
    if indices.max(initial=0) >= x.shape[axis] or not np.diff(np.sort(indices, axis), axis=axis).all():
        return Verdict(fault="an index is out of range or repeated")
    theirs, ours = (
        side["values"] if problem.flag("sorted") else np.sort(side["values"], axis) for side in (actual, expected)
    )
    named = compare("x at indices", np.take_along_axis(x, indices, axis), actual["values"], atol=0)
    return Verdict.worst([compare("values", theirs, ours, atol=0), named])
