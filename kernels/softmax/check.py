import numpy as np
from wgslbench.kernel import Problem, Tensors, Verdict, compare


def check(problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    if problem.outputs["y"].dtype == "float16":
        return compare("y", actual["y"], expected["y"], ulps=2)
    # WGSL's exp(x) may be off by 3 + 2|x| units in the last place, and x reaches -87 before the result is
    # subnormal, which a device may flush to zero.
    return compare("y", actual["y"], expected["y"], rtol=2e-5, atol=2 * float(np.finfo(np.float32).tiny))
