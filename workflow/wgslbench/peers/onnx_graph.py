"""A problem as a model for ONNX Runtime. The op may come from ONNX, or be written by hand under one of its names."""

from dataclasses import replace
from typing import Any

import onnx

from wgslbench.errors import Unsupported
from wgslbench.kernel.dtypes import Array, TensorType
from wgslbench.kernel.onnx_ops.naming import input_names, inverse, output_names, renamed, renamed_problem
from wgslbench.kernel.onnx_ops.node import make_model, make_node
from wgslbench.kernel.onnx_ops.shapes import infer
from wgslbench.kernel.onnx_ops.signature import element_type, signature
from wgslbench.kernel.op import Op, Problem, Tensors

# The oldest that is tried. A runtime lags behind ONNX, so later ones serve only what this one lacks.
FIRST_OPSET = 18


class Graph:
    """Raises UserError if ONNX has no such op or call."""

    def __init__(self, op: Op, problem: Problem) -> None:
        self._signature = sign = signature(op.name)
        given = {name: TensorType(x.shape, problem.narrowed.get(name, x.dtype)) for name, x in problem.inputs.items()}
        every = list(op.problem(given, problem.attrs).outputs)
        self._theirs = inverse(input_names(sign, op) | output_names(sign, every))
        call = renamed_problem(problem, self._theirs)
        for name in call.attrs.keys() - sign.attrs.keys() - sign.args.keys():
            raise Unsupported(f"ONNX's {sign.name} has no attribute {name!r}")
        call = replace(call, attrs=dict.fromkeys(sign.args) | dict(sign.attrs) | call.attrs)
        self._types = infer(sign, call)
        if not call.outputs.keys() <= self._types.keys():
            raise Unsupported(f"ONNX's {sign.name} has other outputs")
        self.outputs = dict(zip(call.outputs, problem.outputs, strict=True))
        """The op's name for each of ONNX's."""
        self._node = make_node(sign, call, call.outputs)
        self._inputs = {name: TensorType(call.inputs[name].shape, dtype) for name, dtype in self._node.dtypes.items()}

    def opsets(self) -> list[int]:
        """One for each version of the op, from the oldest."""
        name, last = self._signature.name, max(self._signature.schema.since_version, FIRST_OPSET)
        opsets = [opset for opset in range(last, FIRST_OPSET - 1, -1) if onnx.defs.has(name, opset)]
        return sorted({onnx.defs.get_schema(name, opset).since_version: opset for opset in opsets}.values())

    def feeds(self, inputs: Tensors, opset: int) -> dict[str, Array]:
        types = self._input_types(opset)
        return {name: x.astype(types[name].dtype, copy=False) for name, x in renamed(inputs, self._theirs).items()}

    def model(self, opset: int, calls: int) -> Any:
        """Copy number `call` of the node gives the outputs `NAME:call`."""
        copies = [onnx.NodeProto() for _ in range(calls)]
        for call, node in enumerate(copies):
            node.CopyFrom(self._node.proto)
            node.output[:] = [name and f"{name}:{call}" for name in node.output]
        model = make_model(self._node, self._input_types(opset), opset, copies)
        for output in model.graph.output:
            tensor = self._types[output.name.rpartition(":")[0]]
            output.type.CopyFrom(onnx.helper.make_tensor_type_proto(element_type(tensor.dtype), tensor.shape))
        return model

    def _input_types(self, opset: int) -> dict[str, TensorType]:
        """An older version of the op may take indices only as int64."""
        formals = onnx.defs.get_schema(self._signature.name, opset).inputs
        wide = {formal.name for formal in formals if formal.types == {"tensor(int64)"}}
        return {name: replace(x, dtype="int64") if name in wide else x for name, x in self._inputs.items()}
