"""Softmax along one axis, as from ONNX's opset 13."""

from wgslbench.kernel import FLOATS, Op, Problem, TensorType


def infer(problem: Problem) -> dict[str, TensorType]:
    problem.axis("x")
    return {"y": problem.inputs["x"]}


OP = Op("Softmax", {"x": FLOATS}, infer, attrs={"axis": -1})
