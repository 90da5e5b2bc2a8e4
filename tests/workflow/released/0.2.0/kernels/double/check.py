from wgslbench.kernel import compare


# Without this file, outputs must match the reference bit for bit.
def check(problem, actual, expected):
    return compare("y", actual["y"], expected["y"], rtol=1e-6, atol=1e-30)
