import numpy as np
from wgslbench.kernel import Array, Problem, Tensors

from . import flat_targets

UFUNCS: dict[str, np.ufunc] = {"add": np.add, "mean": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def _reduced(ufunc: np.ufunc, start: Array, targets: Array, terms: Array) -> Array:
    result = start.copy()
    ufunc.at(result, targets, terms)
    return result


def reference(problem: Problem, inputs: Tensors) -> Tensors:
    """Floats are reduced in float64. `rounding` bounds the error of doing so in float32."""
    reduction, shape = problem.attrs["reduction"], inputs["data"].shape
    data, updates = inputs["data"].reshape(-1), inputs["updates"].reshape(-1)
    if not updates.size:
        return {"output": inputs["data"]}
    targets = flat_targets(problem, inputs["indices"])
    if reduction == "none":
        last = _reduced(np.maximum, np.full(data.size, -1), targets, np.arange(updates.size))
        return {"output": np.where(last < 0, data, updates[last]).reshape(shape)}

    counts = np.bincount(targets, minlength=data.size) + 1
    if data.dtype.kind != "f":
        result = _reduced(UFUNCS[reduction], data.astype(np.int64), targets, updates.astype(np.int64))
        return {"output": (result // counts if reduction == "mean" else result).astype(data.dtype).reshape(shape)}

    with np.errstate(all="ignore"):
        start, terms = data.astype(np.float64), updates.astype(np.float64)
        result = _reduced(UFUNCS[reduction], start, targets, terms)
        if reduction in ("max", "min"):
            return {"output": result.astype(data.dtype).reshape(shape), "rounding": np.zeros(shape, np.float32)}
        size = np.abs(result) if reduction == "mul" else np.abs(start) + np.bincount(targets, np.abs(terms), data.size)
        fractions = (start != np.rint(start)) | (np.bincount(targets, terms != np.rint(terms), data.size) > 0)
        # In any order, each float32 operation is off by at most half a unit of a number no larger than `size`,
        # or flushes a subnormal. Small whole numbers are exact.
        rounding = np.where(fractions | (size > 2**24), (counts - 1) * (size * 2**-24 + 2**-125), 0)
        if reduction == "mean":
            # WGSL's division may be off by 2.5 units.
            result /= counts
            rounding = np.where(counts > 1, rounding / counts + np.abs(result) * 2.5 * 2**-23, 0)
        return {"output": result.reshape(shape), "rounding": rounding.astype(np.float32).reshape(shape)}
