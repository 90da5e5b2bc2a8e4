import numpy as np
from wgslbench.kernel import Problem, Tensors, Verdict, compare, compare_all


def check(problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    if "rounding" not in expected:
        return compare_all(problem, actual, expected)
    output, exact, rounding = actual["output"], expected["output"], expected["rounding"]
    with np.errstate(all="ignore"):
        # Narrowing the result may round either way, unless it is exact and fits the type.
        rounds = (rounding > 0) | (exact.astype(output.dtype) != exact)
    return compare("output", output, exact, atol=rounding, ulps=rounds)
