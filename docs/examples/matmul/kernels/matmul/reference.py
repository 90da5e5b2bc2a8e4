import numpy as np


def reference(problem, inputs):
    a, b = inputs["a"].astype(np.float64), inputs["b"].astype(np.float64)
    # Rounding errors follow the size of the terms, which may cancel in the result.
    return {"c": a @ b, "terms": (np.abs(a) @ np.abs(b)).astype(np.float32)}
