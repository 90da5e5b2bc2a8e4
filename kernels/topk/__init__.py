"""TopK: the k greatest or least elements along an axis, with their indices. Ties go to the lower index."""

from wgslbench.kernel import NUMBERS, InvalidProblem, Op, Problem, TensorType


def infer(problem: Problem) -> dict[str, TensorType]:
    x, axis, k = problem.inputs["x"], problem.axis("x"), problem.attrs["k"]
    problem.flag("largest")
    problem.flag("sorted")
    if not 0 <= k <= x.shape[axis]:
        raise InvalidProblem("args.k", f"{k} is out of range: axis {axis} has {x.shape[axis]} elements")
    shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
    return {"values": TensorType(shape, x.dtype), "indices": TensorType(shape, "uint32")}


OP = Op(
    "TopK",
    {"x": (*NUMBERS, "int64", "uint64")},
    infer,
    attrs={"axis": -1, "largest": 1, "sorted": 1},
    args=("k",),
    carries={"values": "x"},
)
