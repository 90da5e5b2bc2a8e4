"""What one node gives, from what it takes."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from wgslbench.errors import UserError
from wgslbench.kernel.dtypes import Array, TensorType
from wgslbench.kernel.onnx_ops.shapes import INFERENCE_ERRORS, infer, inference_cause
from wgslbench.kernel.onnx_ops.signature import SUCCESSORS, refusal, signature
from wgslbench.onnx_cases.calls import call_of
from wgslbench.onnx_cases.values import MAX_KNOWN_ELEMENTS, Value


class Misfit(UserError):
    """A node does not take the shapes that it is given."""


def outputs_of(node: Any, schema: Any, opsets: Mapping[str, int], inputs: Sequence[Value | None]) -> list[Value]:
    """Their types may leave something open, or be missing. Raises Misfit."""
    given = {name: value for name, value in zip(node.input, inputs, strict=True) if value}
    deciding = [name for name in _deciding(node, schema) if name in given]
    data = {name: onnx.numpy_helper.from_array(given[name].read()) for name in deciding if given[name].is_known}
    imports = [onnx.helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    try:
        types = {name: value.type for name, value in given.items()}
        types = onnx.shape_inference.infer_node_outputs(schema, node, types, data, None, imports)
    except INFERENCE_ERRORS as error:
        if any(value.gap for value in given.values()):
            return []
        raise Misfit(inference_cause(error)) from error
    outputs = [Value(types.get(name, onnx.TypeProto())) for name in node.output]
    is_open = any(name and not value.tensor for name, value in zip(node.output, outputs, strict=True))
    if any(value.tensor and min(value.tensor.shape, default=0) < 0 for value in outputs):
        raise Misfit("an output would have a negative size")
    if node.op_type in ("Shape", "Size") and inputs[0] and (tensor := inputs[0].tensor):
        return [Value.constant(_measured(node, tensor))]
    is_sized = all(value.tensor for value in given.values()) and len(data) == len(set(deciding))
    if is_open and is_sized and not node.domain:
        outputs = _by_newest_opset(node, schema.since_version, inputs, outputs)
    if all(value.is_known for value in given.values()) and "random" not in (refusal(node.op_type) or ""):
        for place, value in enumerate(outputs):
            value.compute, value.needs = partial(_evaluated, node, opsets, list(given), place), list(given.values())
        if node.op_type in ("Compress", "NonZero", "Unique"):
            return [Value.constant(value.read()) for value in outputs]
    return outputs


def _deciding(node: Any, schema: Any) -> list[str]:
    """The inputs whose contents decide a shape."""
    name = SUCCESSORS.get(node.op_type, node.op_type)
    # Of the ops that are not served, SplitToSequence has such an input.
    args = {"split"} if node.domain or refusal(name) else set(signature(name).args)
    return [value for value, formal in zip(node.input, schema.inputs, strict=False) if formal.name in args]


def _measured(node: Any, tensor: TensorType) -> Array:
    ends = {attribute.name: attribute.i for attribute in node.attribute}
    return np.array(
        tensor.size if node.op_type == "Size" else tensor.shape[ends.get("start") : ends.get("end")], np.int64
    )


def _by_newest_opset(node: Any, opset: int, inputs: Sequence[Value | None], outputs: list[Value]) -> list[Value]:
    """Early opsets, and a few ops of any, have no shape inference."""
    # That may run the op's reference, for which the inputs must be small.
    is_small = all(value.tensor and value.tensor.size <= MAX_KNOWN_ELEMENTS for value in inputs if value)
    if node.op_type == "GroupNormalization" and inputs[0]:
        return [Value(inputs[0].type)]
    with suppress(UserError):
        if opset < 10 or is_small:
            call = call_of(node, opset, inputs, outputs)
            problem, sign = call.problem, signature(call.op)
            problem.attrs.update(dict.fromkeys(sign.args.keys() - problem.attrs.keys()))
            return [Value.of(tensor) for tensor in infer(sign, problem).values()][: len(outputs)]
    return outputs


def _evaluated(node: Any, opsets: Mapping[str, int], names: list[str], place: int, *arrays: Array) -> Array:
    describe = onnx.helper.make_empty_tensor_value_info
    graph = onnx.helper.make_graph([node], "node", list(map(describe, names)), [describe(node.output[place])])
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            (result,) = ReferenceEvaluator(graph, dict(opsets)).run(None, dict(zip(names, arrays, strict=True)))
    except Exception as error:
        raise Misfit(f"a shape needs {node.output[place]!r}, on which {node.op_type} fails: {error}") from error
    return np.asarray(result)
