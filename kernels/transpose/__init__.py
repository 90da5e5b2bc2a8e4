"""Transpose: permute the axes, bit for bit."""

from wgslbench.kernel import NUMBERS, InvalidProblem, Op, Problem, TensorType


def permutation(problem: Problem) -> list[int]:
    rank, given = len(problem.inputs["x"].shape), problem.attrs["perm"]
    if given is None:
        return list(reversed(range(rank)))
    perm = [axis + rank if axis < 0 else axis for axis in given]
    if sorted(perm) != list(range(rank)):
        raise InvalidProblem("attrs.perm", f"{given} must name each of the {rank} axes once")
    return perm


def infer(problem: Problem) -> dict[str, TensorType]:
    x = problem.inputs["x"]
    return {"y": TensorType(tuple(x.shape[axis] for axis in permutation(problem)), x.dtype)}


OP = Op("Transpose", {"x": (*NUMBERS, "bool", "int64", "uint64")}, infer, attrs={"perm": None}, carries={"y": "x"})
