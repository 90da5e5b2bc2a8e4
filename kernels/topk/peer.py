from collections.abc import Callable
from typing import Any

import numpy as np
from wgslbench.kernel import Problem, Tensors, Verdict, compare


def torch_function(problem: Problem) -> Callable[..., dict[str, Any]]:
    arguments = problem.attrs["k"], problem.axis("x"), problem.flag("largest"), problem.flag("sorted")

    def topk(x: Any) -> dict[str, Any]:
        values, indices = x.topk(*arguments)
        return {"values": values, "indices": indices}

    return topk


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
