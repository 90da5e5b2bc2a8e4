"""Put an `Op` together from ONNX's schema, shape inference and reference."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from wgslbench.errors import UserError, unknown
from wgslbench.kernel.dtypes import NARROWED, Array, TensorType
from wgslbench.kernel.onnx_ops import data, reference, shapes
from wgslbench.kernel.onnx_ops.naming import inverse, renamed, renamed_problem
from wgslbench.kernel.onnx_ops.signature import INDEX_DTYPES, signature
from wgslbench.kernel.op import Op, Problem, Tensors


def contract(name: str, names: Mapping[str, str] | None = None, **fields: Any) -> Op:
    """`names` has our own for any of ONNX's inputs and outputs. Raises UserError for an op that cannot be served."""
    sign, ours = signature(name.removeprefix("ai.onnx.")), dict(names or {})
    parameters, theirs = {each.name: each for each in (*sign.inputs, *sign.outputs)}, inverse(ours)
    for given in ours.keys() - parameters.keys():
        raise UserError(f"{sign.name}: names: {unknown('input or output', given, parameters)}")
    keywords = [field.name for field in dataclasses.fields(Op)]
    for given in fields.keys() - keywords:
        raise UserError(f"{sign.name}: {unknown('keyword', given, ['names', *keywords])}")
    index_outputs = renamed({each.name: each for each in sign.outputs if each.is_index}, ours)

    def infer(problem: Problem) -> dict[str, TensorType]:
        outputs = renamed(shapes.infer(sign, renamed_problem(problem, theirs)), ours)
        narrow = index_outputs.keys() - op.wide
        return {key: TensorType(tensor.shape, "uint32") if key in narrow else tensor for key, tensor in outputs.items()}

    def answer(problem: Problem, inputs: Tensors) -> Tensors:
        expected = reference.reference(sign, renamed_problem(problem, theirs), renamed(inputs, theirs))
        return renamed(expected, ours | {reference.ATOL + old: reference.ATOL + new for old, new in ours.items()})

    def validate(problem: Problem, inputs: Tensors) -> None:
        data.validate(sign.name, renamed_problem(problem, theirs), renamed(inputs, theirs))

    def generate(make: data.Generator, problem: Problem, random: np.random.Generator) -> Array:
        return make(renamed_problem(problem, theirs), random)

    tensors = renamed({each.name: each for each in sign.tensors}, ours)
    generators = data.generators(sign.name, [each.name for each in sign.tensors])
    own: dict[str, Any] = {
        "inputs": {
            key: tuple(dict.fromkeys(INDEX_DTYPES + each.dtypes)) if each.is_index else each.dtypes
            for key, each in tensors.items()
        },
        "infer": infer,
        "attrs": sign.attrs,
        "args": tuple(renamed(sign.args, ours)),
        "examples": renamed({**sign.examples, **sign.args}, ours),
        "validate": validate,
        "optional": tuple(key for key, each in renamed(parameters, ours).items() if each.is_optional),
        "variadic": next((key for key, each in tensors.items() if each.is_variadic), None),
        # Arithmetic on narrowed data could overflow unseen, so only indices are narrowed.
        "wide": tuple(key for key, each in tensors.items() if NARROWED.keys() & each.dtypes and not each.is_index),
        "generate": {key: partial(generate, make) for key, make in renamed(generators, ours).items()},
        "reference": answer,
        "check": reference.check,
    }
    op = Op(sign.name, **own | fields)
    return op
