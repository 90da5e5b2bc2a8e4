"""ArgMax: the index of the greatest element along an axis."""

from wgslbench.kernel import NUMBERS, InvalidProblem, Op, Problem, TensorType


def infer(problem: Problem) -> dict[str, TensorType]:
    shape, axis = problem.inputs["x"].shape, problem.axis("x")
    problem.flag("select_last_index")
    if shape[axis] == 0:
        raise InvalidProblem("inputs.x.shape", f"axis {axis} is empty, so it has no maximum")
    kept = (1,) if problem.flag("keepdims") else ()
    return {"y": TensorType((*shape[:axis], *kept, *shape[axis + 1 :]), "uint32")}


OP = Op("ArgMax", {"x": (*NUMBERS, "int64", "uint64")}, infer, attrs={"axis": 0, "keepdims": 1, "select_last_index": 0})
