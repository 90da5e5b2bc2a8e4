import numpy as np
from wgslbench.kernel import Problem, Tensors, Verdict, compare_all


def check(problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    if problem.flag("sorted"):
        return compare_all(problem, actual, expected)
    # Any order of the right pairs passes, so lay the expected ones out as the kernel did.
    axis = problem.axis("x")
    ranks = actual["indices"].argsort(axis).argsort(axis)
    order = np.take_along_axis(expected["indices"].argsort(axis), ranks, axis)
    return compare_all(problem, actual, {name: np.take_along_axis(expected[name], order, axis) for name in expected})
