"""MatMul: c = a @ b, for matrices whose rows are whole vectors."""

from wgslbench.kernel import InvalidProblem, Op, TensorType


def infer(problem):
    a, b = problem.inputs["a"].shape, problem.inputs["b"].shape
    if len(a) != 2 or len(b) != 2 or a[1] != b[0]:
        raise InvalidProblem("inputs.b.shape", f"{list(a)} cannot be multiplied by {list(b)}")
    if a[1] % 4 or b[1] % 4:
        raise InvalidProblem("inputs.b.shape", f"both extents of {list(b)} must be multiples of 4")
    return {"c": TensorType((a[0], b[1]), "float32")}


OP = Op("MatMul", {"a": ("float32",), "b": ("float32",)}, infer)
