from collections.abc import Callable
from typing import Any

from wgslbench.kernel import Problem, Tensors, Verdict, compare


def torch_function(problem: Problem) -> Callable[..., dict[str, Any]]:
    axis = problem.axis("x")
    return lambda x: {"y": x.softmax(axis)}


def check(problem: Problem, inputs: Tensors, actual: Tensors, expected: Tensors) -> Verdict:
    """A peer may sum serially, and in float16."""
    rtol = 5e-2 if problem.outputs["y"].dtype == "float16" else 1e-3
    return compare("y", actual["y"], expected["y"], rtol=rtol, atol=1e-37, ulps=2)
