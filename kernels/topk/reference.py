import numpy as np
from wgslbench.kernel import Array, Problem, Tensors


def _order_keys(x: Array) -> Array:
    """Integers that order like `x`, with every NaN above +inf and equal to any other, and -0 equal to +0."""
    if x.dtype.kind != "f":
        return x.astype(np.int64)
    magnitude = np.abs(x).view(f"i{x.itemsize}").astype(np.int64)
    return np.where(np.isnan(x), 2**31, np.where(np.signbit(x), -magnitude, magnitude))


def reference(problem: Problem, inputs: Tensors) -> Tensors:
    axis, k = problem.axis("x"), problem.attrs["k"]
    x = np.moveaxis(inputs["x"], axis, -1)
    keys = -_order_keys(x) if problem.flag("largest") else _order_keys(x)
    # With its index in the low bits every key is unique, so an unstable sort will do.
    ranked = keys * 2**31 + np.arange(x.shape[-1])
    best = np.partition(ranked, k - 1)[..., :k] if k else ranked[..., :0]
    indices = np.sort(best) % 2**31
    return {
        "values": np.moveaxis(np.take_along_axis(x, indices, -1), -1, axis),
        "indices": np.moveaxis(indices.astype(np.uint32), -1, axis),
    }
