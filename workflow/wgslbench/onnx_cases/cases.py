"""A call as a case of a workspace's op, which may have names of its own."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.dtypes import Array, is_float
from wgslbench.kernel.onnx_ops.naming import input_names, output_names, renamed
from wgslbench.kernel.onnx_ops.signature import op_names, signature
from wgslbench.kernel.op import Op, Problem
from wgslbench.onnx_cases.calls import Call

Json = dict[str, Any]


@dataclass(frozen=True)
class Fitted:
    case: Json
    """Without a name or data."""
    problem: Problem
    names: dict[str, str]
    """The op's, for each of the call's tensors."""


def fit(call: Call, op: Op) -> Fitted:
    """Raises InvalidProblem if the op does not take this call, or means something else by it."""
    given = call.problem
    if is_standard := call.op in op_names():
        names, defaults = input_names(sign := signature(call.op), op), sign.attrs
        if sign.inputs[0].is_variadic and not op.variadic:
            names = dict(zip(given.inputs, op.inputs, strict=False))
    else:
        names, defaults = dict(zip(map(str, range(len(op.inputs))), op.inputs, strict=True)), {}
    # An op that lacks one of ONNX's attributes is taken to have its default.
    attrs = {
        name: value
        for name, value in renamed(given.attrs, names).items()
        if value is not None and (name in op.attrs or value != defaults.get(name))
    }
    inputs = renamed(given.inputs, names)
    every = list(op.problem(inputs, attrs).outputs)
    names |= output_names(sign, every) if is_standard else {str(n) + " out": name for n, name in enumerate(every)}
    outputs = renamed(given.outputs, names)
    problem = op.problem(inputs, attrs, outputs)
    for name, tensor in outputs.items():
        if (shape := problem.outputs[name].shape) != tensor.shape:
            raise InvalidProblem(f"outputs.{name}", f"the op gives {list(shape)}, but the node {list(tensor.shape)}")
    case = {
        "attrs": {k: v for k, v in attrs.items() if k not in op.args and (v != op.attrs[k] or k == "axis")},
        "args": {name: attrs[name] for name in op.args if name in attrs},
        "outputs": list(problem.outputs) if len(problem.outputs) < len(every) else None,
    }
    tensors = {name: {"shape": list(inputs[name].shape), "dtype": inputs[name].dtype} for name in problem.inputs}
    places = [*given.inputs, *given.outputs]
    return Fitted(
        {key: value for key, value in case.items() if value} | {"inputs": tensors},
        problem,
        dict(zip(places, renamed(dict.fromkeys(places), names), strict=True)),
    )


def first_shape(case: Json) -> list[int | str]:
    return next((tensor["shape"] for tensor in case["inputs"].values()), [])


def listed(array: Array) -> list[float | str]:
    """The `values` of a tensor."""
    if not is_float(array.dtype.name):
        return [int(element) for element in array.flat]
    # A fraction's shortest digits give it back in its own type. A whole number must be exact in any.
    return [
        json.dumps(number) if not math.isfinite(number) else number if number.is_integer() else float(str(element))
        for element, number in ((element, float(element)) for element in array.flat)
    ]


def file_text(op: str, cases: Iterable[Json], **keys: str) -> str:
    """With a line for each case."""
    head = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in {"op": op, **keys}.items())
    lines = ",\n".join(f"    {json.dumps(case)}" for case in cases)
    return f'{{\n  "formatVersion": 1,\n{head}  "cases": [\n{lines}\n  ]\n}}\n'
