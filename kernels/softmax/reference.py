import numpy as np
from wgslbench.kernel import Problem, Tensors

BLOCK = 2**18


def reference(problem: Problem, inputs: Tensors) -> Tensors:
    """Computed in float64, a few lines at a time, and kept as float32."""
    x, axis = inputs["x"], problem.axis("x")
    if not x.size:
        return {"y": x.astype(np.float32)}
    lines = x.reshape(int(np.prod(x.shape[:axis])), x.shape[axis], -1)
    y = np.empty(lines.shape, np.float32)
    step = max(BLOCK // lines[0].size, 1)
    with np.errstate(invalid="ignore"):
        for start in range(0, len(lines), step):
            block = lines[start : start + step].astype(np.float64)
            weights = np.exp(block - block.max(axis=1, keepdims=True))
            y[start : start + step] = weights / weights.sum(axis=1, keepdims=True)
    return {"y": y.reshape(x.shape)}
