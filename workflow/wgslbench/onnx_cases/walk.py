"""Follow a model's graph at one set of sizes, through its functions, branches and loops."""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from wgslbench.errors import UserError
from wgslbench.kernel.dtypes import is_float
from wgslbench.onnx_cases import control
from wgslbench.onnx_cases.inference import Misfit, outputs_of
from wgslbench.onnx_cases.model import check_extent, opsets_of, read_tensor, stored_type
from wgslbench.onnx_cases.sizes import Sizes
from wgslbench.onnx_cases.values import Gap, Value

# What a field of the wrong kind, or one that is missing, leads to.
MALFORMED = (LookupError, ValueError, TypeError, AttributeError, ArithmeticError)


@dataclass(frozen=True)
class Visit:
    node: Any
    name: str
    version: int | None
    """The opset that its op's definition dates from. None for an op that onnx does not know."""
    inputs: Sequence[Value | None]
    outputs: Sequence[Value | None]
    count: int
    """How often it runs in one run of the model."""

    @property
    def gap(self) -> Gap | None:
        return next((value.gap for value in (*self.inputs, *self.outputs) if value and value.gap), None)


@dataclass(frozen=True)
class Frame:
    """Where a node stands."""

    opsets: Mapping[str, int]
    values: MutableMapping[str, Value] = field(default_factory=dict)
    declared: Mapping[str, Any] = field(default_factory=dict)
    """The types that the model states. They may be stale, so they serve only where inference ends."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Those of the function's call."""
    prefix: str = ""
    place: tuple[object, ...] = ()
    """The same for a node at any sizes."""
    absent: frozenset[str] = frozenset()
    """The function's inputs that its call leaves out."""


class Walk:
    """Raises UserError."""

    def __init__(self, model: Any, folder: Path, sizes: Mapping[str, int]) -> None:
        self.sizes, self._folder, self._steps = Sizes(sizes), folder, 0
        self.visits: dict[tuple[object, ...], Visit] = {}
        self.notes: list[str] = []
        self._functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        stored = {each.name for each in model.graph.initializer}
        stored |= {each.values.name for each in model.graph.sparse_initializer}
        inputs = {each.name: self._input(each) for each in model.graph.input if each.name not in stored}
        if open_dims := dict.fromkeys(name for value in inputs.values() if value.gap for name in value.gap.dims):
            raise OpenSizes(list(open_dims), self.sizes.met)
        self.graph(model.graph, Frame(opsets_of(model), inputs), [], ())

    def graph(self, graph: Any, outer: Frame, inputs: Sequence[Value], step: tuple[object, ...]) -> list[Value]:
        """`step` tells this run of the graph from others in its frame."""
        values = {each.name: self._stored(each) for each in graph.initializer}
        for sparse in graph.sparse_initializer:
            values[sparse.values.name] = Value.of(stored_type(sparse.values.data_type, sparse.dims, sparse.values.name))
        values |= dict(zip((each.name for each in graph.input), inputs, strict=False))
        declared = {each.name: each.type for each in (*graph.value_info, *graph.output)}
        frame = replace(outer, values=ChainMap(values, outer.values), declared=declared, place=outer.place + step)
        return self._nodes(graph.node, frame, [each.name for each in graph.output])

    def _settled(self, name: str, inferred: Value, frame: Frame, gap: Gap) -> Value:
        """A value whose type is complete, if need be by what the model declares and `--dim` gives, or has a gap."""
        if inferred.tensor or inferred.type.WhichOneof("value") not in (None, "tensor_type"):
            return inferred
        ours, theirs = inferred.type.tensor_type, frame.declared.get(name, onnx.TypeProto()).tensor_type
        shaped = [each.shape.dim for each in (ours, theirs) if each.HasField("shape")]
        if not shaped or not (element := ours.elem_type or theirs.elem_type):
            return Value(inferred.type, gap=gap)
        same_rank = [dims for dims in shaped if len(dims) == len(shaped[0])]
        dims = [
            first if first.HasField("dim_value") or (first.dim_param and not self.sizes.is_given(last)) else last
            for first, last in zip(same_rank[0], same_rank[-1], strict=True)
        ]
        extents = self.sizes.extents(frame.prefix + name, dims)
        names = tuple(extent for extent in extents if isinstance(extent, str))
        left = (gap if gap.dims else replace(gap, dims=names)) if names else None
        return Value(onnx.helper.make_tensor_type_proto(element, extents), gap=left)

    def _input(self, declared: Any) -> Value:
        name, tensor = declared.name, declared.type.tensor_type
        if tensor.elem_type:
            stored_type(tensor.elem_type, (), name)
        gap = Gap(f"the input {name!r} has no stated rank")
        value = self._settled(name, Value(onnx.TypeProto()), Frame({}, declared={name: declared.type}), gap)
        if declared.type.WhichOneof("value") not in (None, "tensor_type"):
            return Value(declared.type)
        if value.gap and not value.gap.dims:
            raise UserError(f"{gap.cause}, so no shape follows from it: state its shape in the model")
        # An input such as `k` or `use_cache_branch` is a size too.
        is_number = value.tensor and value.tensor.size == 1 and not is_float(value.tensor.dtype)
        if value.tensor and is_number and (number := self.sizes.find(name)) is not None:
            return Value.constant(np.full(value.tensor.shape, number).astype(value.tensor.dtype))
        return value

    def _stored(self, tensor: Any) -> Value:
        kind = stored_type(tensor.data_type, tensor.dims, tensor.name)
        value = Value.of(kind, partial(read_tensor, tensor, self._folder))
        value.is_external = onnx.external_data_helper.uses_external_data(tensor)
        return value

    def _nodes(self, nodes: Sequence[Any], frame: Frame, results: Sequence[str]) -> list[Value]:
        self._steps += len(nodes) + 1
        check_extent(self._steps, depth=len(frame.place) // 2)
        for number, given in enumerate(nodes):
            name = f"{frame.prefix}{given.name or next(iter(given.output), given.op_type)}"
            inputs = [_found(frame, each) if each and each not in frame.absent else None for each in given.input]
            try:
                outputs = self._node(_bound(given, frame), name, replace(frame, place=(*frame.place, number)), inputs)
            except Misfit as error:
                shapes = ", ".join(str(list(value.tensor.shape)) for value in inputs if value and value.tensor)
                raise Misfit(f"node {name!r} ({given.op_type} of {shapes or 'nothing'}): {error}") from error
            except MALFORMED as error:
                raise UserError(f"it is damaged: node {name!r} is no valid {given.op_type}: {error}") from error
            frame.values.update(zip(given.output, outputs, strict=False))
        return [_found(frame, name) for name in results]

    def _node(self, node: Any, name: str, frame: Frame, inputs: list[Value | None]) -> Sequence[Value]:
        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            return self._function(function, node, name, frame, inputs)
        if node.domain not in frame.opsets:
            raise ValueError(f"the model has no opset for its domain {node.domain!r}")
        schema, given = _schema(node, frame.opsets[node.domain]), [value for value in inputs if value]
        gap = next((value.gap for value in given if value.gap), None)
        gap = gap or next((value.hidden_by for value in given if value.hidden_by), None)
        outputs, cause = [], f"the shape that {name!r} ({node.op_type}) gives depends on the data"
        if not schema:
            cause = f"{name!r} is a {node.op_type}, whose shapes neither onnx knows nor the model states"
        elif node.op_type == "Constant":
            return [self._constant(node.attribute[0])]
        elif node.op_type in control.OPS:
            outputs = control.follow(self, node, name, frame, inputs)
        elif all(value.type.WhichOneof("value") for value in given):
            outputs = outputs_of(node, schema, frame.opsets, inputs)
        outputs += [Value(onnx.TypeProto()) for _ in node.output[len(outputs) :]]
        outputs = [
            self._settled(each, value, frame, value.gap or gap or Gap(cause))
            for each, value in zip(node.output, outputs, strict=False)
        ]
        if node.op_type in ("Shape", "Size") or all(value.is_known or value.hidden_by for value in given):
            for value in outputs:
                value.hidden_by = None if value.is_known else gap
        if not (schema and node.op_type in control.OPS):
            wanted = [value if each else None for each, value in zip(node.output, outputs, strict=True)]
            self.visits[frame.place] = Visit(node, name, schema and schema.since_version, inputs, wanted, 1)
        return outputs

    def _constant(self, attribute: Any) -> Value:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.TensorProto):
            return self._stored(value)
        if isinstance(value, onnx.SparseTensorProto):
            return Value.of(stored_type(value.values.data_type, value.dims, value.values.name))
        dtype = "float32" if "float" in attribute.name else "int64" if "int" in attribute.name else object
        return Value.constant(np.array(value, dtype))

    def _function(self, function: Any, node: Any, name: str, frame: Frame, inputs: list[Value | None]) -> list[Value]:
        inner = Frame(
            {**frame.opsets, **opsets_of(function)},
            {formal: value for formal, value in zip(function.input, inputs, strict=False) if value},
            {each.name: each.type for each in function.value_info},
            {each.name: each for each in (*function.attribute_proto, *node.attribute)},
            f"{name}/",
            (*frame.place, "call"),
        )
        inner = replace(inner, absent=frozenset(function.input) - inner.values.keys())
        return self._nodes(function.node, inner, function.output)


class OpenSizes(UserError):
    """`names` are the inputs' sizes that no `--dim` gives, of all those `known`."""

    def __init__(self, names: list[str], known: set[str]) -> None:
        super().__init__()
        self.names, self.known = names, known


def _schema(node: Any, opset: int) -> Any:
    """Optimisers use an op such as LayerNormalization in opsets before its first, so that one then serves."""
    opsets = range(opset, max(opset, onnx.defs.onnx_opset_version()) + 1) if not node.domain else [opset]
    first = next((each for each in opsets if onnx.defs.has(node.op_type, each, node.domain)), None)
    return None if first is None else onnx.defs.get_schema(node.op_type, first, node.domain)


def _found(frame: Frame, name: str) -> Value:
    if name not in frame.values:
        raise UserError(f"it is damaged: nothing gives the tensor {name!r} before it is used")
    return frame.values[name]


def _bound(node: Any, frame: Frame) -> Any:
    """With the attributes that its function's call gives, and without the inputs that this leaves out."""
    if not (node.domain == "ai.onnx" or frame.absent or any(attribute.ref_attr_name for attribute in node.attribute)):
        return node
    domain = "" if node.domain == "ai.onnx" else node.domain
    inputs = ["" if name in frame.absent else name for name in node.input]
    bound = onnx.helper.make_node(node.op_type, inputs, node.output, node.name, domain=domain, overload=node.overload)
    for attribute in node.attribute:
        if given := frame.attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute:
            bound.attribute.append(given)
            bound.attribute[-1].name = attribute.name
    return bound
