"""A problem as an ONNX node. The problem's tensors have ONNX's names here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.dtypes import DTYPES, Array, TensorType
from wgslbench.kernel.onnx_ops.signature import DTYPE, TYPED_BY_ATTRIBUTE, Parameter, Signature, element_type
from wgslbench.kernel.op import Problem
from wgslbench.kernel.symbolic import plain

MAX_OUTPUTS = 1024


@dataclass(frozen=True)
class Node:
    proto: Any
    dtypes: dict[str, str]
    """Of each input tensor, as ONNX wants it: an index may have to be int64."""
    args: dict[str, Array]


def make_node(signature: Signature, problem: Problem, outputs: Collection[str]) -> Node:
    """Attributes that have their default are left out, so that the node also suits an opset that lacks them."""
    attrs = {name: _plain(value) for name, value in problem.attrs.items() if value is not None}
    dtype = attrs.pop(DTYPE) if signature.name in TYPED_BY_ATTRIBUTE else "float32"
    if dtype not in DTYPES:
        raise InvalidProblem(f"attrs.{DTYPE}", f"must be one of {', '.join(DTYPES)}, not {dtype!r}")
    args = {name: _arg(name, attrs.pop(name), signature, dtype) for name in signature.args if name in attrs}
    if signature.name == "ConstantOfShape":
        attrs["value"] = onnx.numpy_helper.from_array(np.array([attrs["value"]]).astype(dtype))
    inputs = _places(signature.inputs, [*problem.inputs, *args])
    proto = onnx.helper.make_node(signature.name, inputs, _places(signature.outputs, outputs))
    for name, value in attrs.items():
        if value != signature.attrs[name]:
            kind = int(signature.schema.attributes[name].type)
            proto.attribute.append(onnx.helper.make_attribute(name, value, attr_type=kind))
    indices = {each.name for each in signature.inputs if each.is_index}
    allowed = {each.name: each.dtypes for each in signature.inputs}
    dtypes = {
        name: "int64" if name in indices and tensor.dtype not in allowed[name] else tensor.dtype
        for name, tensor in problem.inputs.items()
    }
    return Node(proto, dtypes, args)


def make_model(node: Node, inputs: Mapping[str, TensorType], opset: int, copies: Sequence[Any] = ()) -> Any:
    """Of the node, or of `copies` of it."""
    helper, nodes = onnx.helper, copies or [node.proto]
    graph = helper.make_graph(
        nodes,
        node.proto.op_type,
        [helper.make_tensor_value_info(name, element_type(each.dtype), each.shape) for name, each in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for each in nodes for name in each.output if name],
        [onnx.numpy_helper.from_array(array, name) for name, array in node.args.items()],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])


def every_output(signature: Signature, problem: Problem) -> list[str]:
    """The names of those that this call can have."""
    names, attrs = [each.name for each in signature.outputs], problem.attrs
    if signature.outputs[0].is_variadic:
        count = plain(attrs["num_outputs"]) or len(attrs["split"] or ())
        if not 0 < count <= MAX_OUTPUTS:
            raise InvalidProblem("attrs.num_outputs", f"give this or `split`, for 1 to {MAX_OUTPUTS:,} outputs")
        return [f"{names[0]}{number}" for number in range(count)]
    # BatchNormalization has running statistics only in training, and Attention gives no cache if it is kept outside.
    if attrs.get("training_mode") == 0:
        return names[:1]
    return [name for name in names if not ("nonpad_kv_seqlen" in problem.inputs and name.startswith("present_"))]


def _numbered(parameter: Parameter, names: Collection[str]) -> list[str]:
    """Those of `names` that stand for a parameter."""
    every = [f"{parameter.name}{n}" for n in range(len(names))] if parameter.is_variadic else [parameter.name]
    return [name for name in every if name in names]


def _places(parameters: Sequence[Parameter], names: Collection[str]) -> list[str]:
    """With an empty name for an optional one that is left out."""
    places = [name for parameter in parameters for name in _numbered(parameter, names) or [""]]
    while places and not places[-1]:
        places.pop()
    return places


def _arg(name: str, value: Any, signature: Signature, float_dtype: str) -> Array:
    is_float = np.asarray(signature.args[name]).dtype.kind == "f"
    try:
        array = np.array(value).astype(float_dtype) if is_float else np.array(value, np.int64)
    except OverflowError as error:
        raise InvalidProblem(f"args.{name}", f"{value} does not fit in int64") from error
    return array.reshape(1) if signature.name == "TopK" else array


def _plain(value: Any) -> Any:
    return [plain(item) for item in value] if isinstance(value, list) else plain(value)
