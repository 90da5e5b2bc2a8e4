from collections.abc import Callable
from typing import Any

import numpy as np
from wgslbench.kernel import Problem, Tensors, Verdict, compare


def torch_function(problem: Problem) -> Callable[..., dict[str, Any]]:
    if problem.flag("select_last_index"):
        raise NotImplementedError("PyTorch has no select_last_index")
    axis = problem.axis("x")
    return lambda x: {"y": x.argmax(axis)}


def check(problem: Problem, inputs: Tensors, actual: Tensors, expected: Tensors) -> Verdict:
    """Any of several equal maxima will do."""
    x, axis = inputs["x"], problem.axis("x")
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if actual["y"].max(initial=0) >= x.shape[axis]:
        return Verdict(fault="an index is out of range")
    theirs, ours = (np.take_along_axis(x, side["y"].reshape(shape), axis) for side in (actual, expected))
    return compare("x at y", theirs, ours, atol=0)
