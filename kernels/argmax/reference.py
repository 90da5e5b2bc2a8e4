import numpy as np
from wgslbench.kernel import Problem, Tensors


def reference(problem: Problem, inputs: Tensors) -> Tensors:
    # NumPy's argmax already ranks NaN first, ties -0 with +0 and takes the first of equals.
    x, axis = inputs["x"], problem.axis("x")
    takes_last = problem.flag("select_last_index")
    indices = x.shape[axis] - 1 - np.flip(x, axis).argmax(axis) if takes_last else x.argmax(axis)
    return {"y": np.asarray(indices, np.uint32).reshape(problem.outputs["y"].shape)}
