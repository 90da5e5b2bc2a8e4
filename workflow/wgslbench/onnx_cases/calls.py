"""A node of any opset as a call of its op in the newest one, with the meaning that it had."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.dtypes import TensorType
from wgslbench.kernel.onnx_ops.signature import (
    DTYPE,
    SUCCESSORS,
    Parameter,
    Signature,
    attribute_value,
    defaults,
    shortest,
    signature,
)
from wgslbench.kernel.op import Problem
from wgslbench.onnx_cases.values import Value

# Attributes that became inputs under another name.
_MOVED = {("TopK", "k"): "K", ("Pad", "paddings"): "pads", ("Pad", "value"): "constant_value"}
_DROPPED = ("consumed_inputs", "is_test", "broadcast", "output_sequence")
# Where these args depend on data, the shape of the output still tells them.
_FROM_OUTPUT = {"ConstantOfShape": "input", "Expand": "shape", "Reshape": "shape"}


@dataclass
class Call:
    """With ONNX's names. `attrs` has the args too, and None for what is left out."""

    op: str
    inputs: dict[str, Value]
    attrs: dict[str, Any]
    outputs: dict[str, Value]

    @property
    def problem(self) -> Problem:
        return Problem(types_of(self.inputs), self.attrs, types_of(self.outputs))


def types_of(values: Mapping[str, Value]) -> dict[str, TensorType]:
    return {name: value.tensor for name, value in values.items() if value.tensor}


def call_of(node: Any, opset: int, inputs: Sequence[Value | None], outputs: Sequence[Value | None]) -> Call:
    """Raises UserError for an op that cannot be served, and InvalidProblem for a node that cannot."""
    old = onnx.defs.get_schema(node.op_type, opset)
    sign, version = signature(SUCCESSORS.get(node.op_type, node.op_type)), old.since_version
    if sign.name == "Resize" and version < 11:
        inputs = [inputs[0], None, *inputs[1:]]
    given = defaults(old) | {attribute.name: attribute_value(attribute) for attribute in node.attribute}
    call = Call(sign.name, _named(sign.inputs, inputs), {}, _named(sign.outputs, outputs))
    call.attrs = {_MOVED.get((sign.name, name), name): value for name, value in given.items() if value is not None}
    _take_args(call, sign)
    _restore_meaning(call, version)
    for name in call.attrs.keys() & {each.name for each in sign.tensors}:
        dtype = next(iter(call.problem.inputs.values())).dtype
        with np.errstate(over="ignore"):
            call.inputs[name] = Value.constant(np.array(call.attrs.pop(name)).astype(dtype))
    call.attrs = dict(sign.attrs) | {name: value for name, value in call.attrs.items() if name not in _DROPPED}
    return call


def _named(parameters: Sequence[Parameter], values: Sequence[Value | None]) -> dict[str, Value]:
    names = [each.name for each in parameters]
    if parameters[0].is_variadic:
        names = [f"{names[0]}{number}" for number in range(len(values))]
    return {name: value for name, value in zip(names, values, strict=False) if value}


def _take_args(call: Call, sign: Signature) -> None:
    output = next(iter(call.problem.outputs.values()), None)
    for name in call.inputs.keys() & sign.args.keys():
        value = call.inputs.pop(name)
        if value.is_known:
            array, example = value.read(), sign.args[name]
            is_float = np.asarray(example).dtype.kind == "f"
            numbers = [shortest(float(each)) if is_float else int(each) for each in array.flat]
            if numbers or call.op != "Resize":
                call.attrs[name] = numbers if isinstance(example, list) or len(numbers) != 1 else numbers[0]
            if call.op == "Range":
                call.attrs[DTYPE] = array.dtype.name
        elif output and (call.op == "TopK" or _FROM_OUTPUT.get(call.op) == name):
            call.attrs[name] = output.shape[call.attrs["axis"]] if call.op == "TopK" else list(output.shape)
        else:
            raise InvalidProblem(f"args.{name}", "it depends on the data")
    if call.op == "ConstantOfShape" and "value" in call.attrs:
        array = onnx.numpy_helper.to_array(call.attrs["value"])
        call.attrs |= {"value": float(array.flat[0]), DTYPE: array.dtype.name}


def _restore_meaning(call: Call, version: int) -> None:
    """The old defaults are filled in already. This is what else has changed."""
    op, attrs, types = call.op, call.attrs, call.problem.inputs
    if op in ("Hardmax", "LogSoftmax", "Softmax") and version < 13:
        # All axes from `axis` on counted as one.
        shape = types["input"].shape
        if shape and (axis := attrs["axis"] % len(shape)) < len(shape) - 1:
            rows = (math.prod(shape[:axis]), math.prod(shape[axis:]))
            call.inputs, attrs["axis"] = {"input": call.inputs["input"].reshaped(rows)}, -1
            call.outputs = {
                name: value.reshaped(rows) if value.tensor else value for name, value in call.outputs.items()
            }
    elif op == "Resize" and version < 11:
        # Nearest neighbours were rounded down when enlarging, and up when shrinking.
        rounding = "ceil" if min(attrs["scales"]) < 1 else "floor"
        if attrs["mode"] == "nearest" and rounding == "ceil" and max(attrs["scales"]) > 1:
            raise InvalidProblem("args.scales", f"no later opset rounds as {version} does when some axes shrink")
        attrs |= {"coordinate_transformation_mode": "asymmetric", "nearest_mode": rounding}
        attrs["mode"] = attrs["mode"].removeprefix("bi")
    elif op == "GridSample" and version < 20:
        attrs["mode"] = attrs["mode"].removeprefix("bi")
    elif op == "HammingWindow" and version < 29 and "alpha" in signature(op).attrs:
        attrs |= {"alpha": 25 / 46, "beta": 21 / 46}
    elif op == "RoiAlign" and version < 16:
        attrs["coordinate_transformation_mode"] = "output_half_pixel"
    elif op == "Split" and "split" not in attrs:
        attrs.setdefault("num_outputs", len(call.outputs))
    elif op == "GroupNormalization" and version < 21:
        # Scale and bias were given for each group, and are now for each channel.
        for name in ("scale", "bias"):
            call.inputs[name] = Value.of(TensorType(types["X"].shape[1:2], types[name].dtype))
    elif op == "BatchNormalization" and version < 14:
        if len(call.outputs) > 1 or not attrs.pop("spatial", 1):
            raise InvalidProblem("attrs", f"no later opset trains, or keeps statistics, as {version} does")
    elif attrs.get("broadcast") and "axis" in attrs:
        # B was lined up with A from `axis`, and now is from the end.
        after = len(types["A"].shape) - attrs.pop("axis") - len(types["B"].shape)
        call.inputs["B"] = call.inputs["B"].reshaped(types["B"].shape + (1,) * after)
    elif op == "PRelu" and version < 7 and len(types["slope"].shape) == 1:
        call.inputs["slope"] = call.inputs["slope"].reshaped(types["slope"].shape + (1,) * (len(types["X"].shape) - 2))
    elif "broadcast" in attrs:
        attrs.pop("axis", None)
