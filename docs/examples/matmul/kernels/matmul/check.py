from wgslbench.kernel import compare


def check(problem, actual, expected):
    return compare("c", actual["c"], expected["c"], atol=2e-6 * expected["terms"])
