"""The types of an op's outputs, by ONNX's shape inference."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.dtypes import DTYPES, TensorType
from wgslbench.kernel.onnx_ops.node import Node, every_output, make_node
from wgslbench.kernel.onnx_ops.reference import evaluate
from wgslbench.kernel.onnx_ops.signature import Signature, dtype_name, element_type
from wgslbench.kernel.op import Problem
from wgslbench.kernel.symbolic import plain, varies

# The inference is C++, whose standard exceptions arrive as these.
INFERENCE_ERRORS = (
    *(onnx.shape_inference.InferenceError, onnx.checker.ValidationError),
    *(ValueError, IndexError, RuntimeError, OverflowError),
)


def infer(signature: Signature, problem: Problem) -> dict[str, TensorType]:
    """Raises InvalidProblem."""
    for name in signature.required_attrs:
        if problem.attrs[name] is None:
            raise InvalidProblem(name, "this attribute is required")
    node = make_node(signature, problem, every_output(signature, problem))
    shapes = {name: [plain(extent) for extent in tensor.shape] for name, tensor in problem.inputs.items()}
    types = _inferred(signature, node, shapes)
    outputs = {name: kind for name in node.proto.output if (kind := tensor_type(types.get(name)))}
    if len(outputs) < len(node.proto.output):
        # A few ops have only their reference to tell.
        ones = {name: np.ones(shape, node.dtypes[name]) for name, shape in shapes.items()}
        outputs = {name: TensorType(y.shape, y.dtype.name) for name, y in evaluate(signature, node, ones).items()}
    for name, tensor in outputs.items():
        if tensor.dtype not in DTYPES:
            raise InvalidProblem(f"outputs.{name}", f"it would be {tensor.dtype}, which is not supported")
        if min(tensor.shape, default=0) < 0:
            raise InvalidProblem(f"outputs.{name}", f"its shape would be {list(tensor.shape)}")
    return _symbolic(signature, problem, node, outputs)


def tensor_type(proto: Any) -> TensorType | None:
    """Of a TypeProto that leaves nothing open."""
    if proto is None or not proto.tensor_type.elem_type or not proto.tensor_type.HasField("shape"):
        return None
    dims = proto.tensor_type.shape.dim
    if not all(dim.HasField("dim_value") for dim in dims):
        return None
    return TensorType(tuple(dim.dim_value for dim in dims), dtype_name(proto.tensor_type.elem_type))


def inference_cause(error: Exception) -> str:
    return " ".join(str(error).rpartition("Error] ")[2].split())


def _inferred(signature: Signature, node: Node, shapes: Mapping[str, Sequence[int | str]]) -> Any:
    describe = onnx.helper.make_tensor_type_proto
    types = {name: describe(element_type(node.dtypes[name]), shape) for name, shape in shapes.items()}
    types |= {name: describe(element_type(array.dtype.name), array.shape) for name, array in node.args.items()}
    data = {name: onnx.numpy_helper.from_array(array) for name, array in node.args.items()}
    opsets = [onnx.helper.make_opsetid("", signature.schema.since_version)]
    try:
        return onnx.shape_inference.infer_node_outputs(signature.schema, node.proto, types, data, None, opsets)
    except INFERENCE_ERRORS as error:
        raise InvalidProblem("inputs", f"ONNX's {signature.name} refuses them: {inference_cause(error)}") from error


def _symbolic(
    signature: Signature, problem: Problem, node: Node, outputs: dict[str, TensorType]
) -> dict[str, TensorType]:
    """In a range, the outputs' extents in terms of its dims. Where those are unknown, a plan serves just one size."""
    extents: dict[Any, Any] = {_named(n): n for tensor in problem.inputs.values() for n in tensor.shape if varies(n)}
    attrs = [each for value in problem.attrs.values() for each in (value if isinstance(value, list) else [value])]
    settings = list(filter(varies, attrs))
    if not extents and not settings:
        return outputs
    if rule := _RULES.get(signature.name):
        return {name: replace(tensor, shape=tuple(rule(problem))) for name, tensor in outputs.items()}
    if not settings:
        shapes = {name: list(map(_named, tensor.shape)) for name, tensor in problem.inputs.items()}
        types = _inferred(signature, node, shapes)
        found: dict[str, Any] = {
            name: tuple(
                dim.dim_value if dim.HasField("dim_value") else extents.get(dim.dim_param)
                for dim in kind.tensor_type.shape.dim
            )
            for name, kind in types.items()
        }
        if all(tuple(map(plain, found.get(name, [None]))) == tensor.shape for name, tensor in outputs.items()):
            return {name: replace(tensor, shape=found[name]) for name, tensor in outputs.items()}
    for number in (*extents.values(), *settings):
        number.pin(f"ONNX's shape inference for {signature.name} needs this size as a number")
    return outputs


def _named(extent: Any) -> int | str:
    return f"n{extent.place}" if varies(extent) else int(extent)


def _reshaped(problem: Problem) -> list[int]:
    data, copies = problem.inputs["data"], not problem.attrs["allowzero"]
    shape = [data.shape[axis] if copies and n == 0 else n for axis, n in enumerate(problem.attrs["shape"])]
    return [data.size // -math.prod(shape) if extent == -1 else extent for extent in shape]


def _concatenated(problem: Problem) -> list[int]:
    axis, shape = problem.axis("inputs0"), problem.inputs["inputs0"].shape
    return [*shape[:axis], sum(tensor.shape[axis] for tensor in problem.inputs.values()), *shape[axis + 1 :]]


def _expanded(problem: Problem) -> list[int]:
    ours, theirs = problem.inputs["input"].shape, problem.attrs["shape"]
    padded = [[1] * (max(len(ours), len(theirs)) - len(shape)) + list(shape) for shape in (ours, theirs)]
    return [wanted if extent == 1 else extent for extent, wanted in zip(*padded, strict=True)]


def _flattened(problem: Problem) -> list[int]:
    shape, axis = problem.inputs["input"].shape, problem.attrs["axis"]
    return [math.prod(shape[:axis]), math.prod(shape[axis:])]


# ONNX passes a symbolic extent on, but does no arithmetic with it. These common ops need some.
_RULES: dict[str, Callable[[Problem], list[int]]] = {
    "Concat": _concatenated,
    "Expand": _expanded,
    "Flatten": _flattened,
    "Reshape": _reshaped,
}
