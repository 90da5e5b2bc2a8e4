"""An ONNX op's schema in our terms: its tensors, args and attributes, or the reason why no kernel can serve it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import onnx

from wgslbench.errors import UserError, unknown
from wgslbench.kernel.dtypes import DTYPES, NARROWED

INDEX_DTYPES = ("int32", "uint32", "int64")
# For the ops that make a tensor of numbers alone, this attribute of ours gives the type that ONNX takes from them.
DTYPE = "dtype"
TYPED_BY_ATTRIBUTE = ("ConstantOfShape", "Range")

_INT, _INTS, _FLOAT, _FLOATS = 0, [0], 0.0, [0.0]
# The inputs that decide an output's shape or the axis to work along, each with a value of its type.
_ARGS: dict[str, dict[str, Any]] = {
    **{name: {"size": _INT} for name in ("BlackmanWindow", "HammingWindow", "HannWindow")},
    **{name: {"shape": _INTS} for name in ("CenterCropPad", "Expand", "Reshape")},
    **{name: {"axis": _INT} for name in ("CumProd", "CumSum")},
    "AffineGrid": {"size": _INTS},
    "Col2Im": {"image_shape": _INTS, "block_shape": _INTS},
    "ConstantOfShape": {"input": _INTS},
    "DFT": {"dft_length": _INT, "axis": _INT},
    "MaxUnpool": {"output_shape": _INTS},
    "MelWeightMatrix": {"num_mel_bins": _INT, "dft_length": _INT, "sample_rate": _INT},
    "OneHot": {"depth": _INT},
    "Pad": {"pads": _INTS},
    "Range": {"start": _FLOAT, "limit": _FLOAT, "delta": _FLOAT},
    "Resize": {"roi": _FLOATS, "scales": _FLOATS, "sizes": _INTS},
    "STFT": {"frame_step": _INT, "frame_length": _INT},
    "Slice": {"starts": _INTS, "ends": _INTS, "steps": _INTS},
    "Split": {"split": _INTS},
    "Tile": {"repeats": _INTS},
    "TopK": {"K": _INT},
    "Unpack": {"count": _INT},
}
_COMMON_ARGS = {"axes": _INTS}
_EXAMPLES = {"INT": _INT, "INTS": _INTS, "FLOAT": _FLOAT, "FLOATS": _FLOATS, "STRING": "", "STRINGS": [""]}
# The only such attribute that a served op has is one number.
_EXAMPLES["TENSOR"] = _FLOAT
_REASONS = {
    "it has control flow": "If|Loop|Scan|SequenceMap",
    "it works on sequences or optional values": ".*Sequence(?<!ReverseSequence).*|Optional.*",
    "it works on strings": "String.*|RegexFullMatch",
    "its output is random": "Random.*|Bernoulli|Multinomial|Dropout",
    "its output's shape depends on the data": "Compress|ImageDecoder|NonMaxSuppression|NonZero|Unique",
    "it computes nothing": "Constant",
}
SUCCESSORS = {"Scatter": "ScatterElements", "Upsample": "Resize"}


@dataclass(frozen=True)
class Parameter:
    """An input or output."""

    name: str
    dtypes: tuple[str, ...]
    """Those of ours that ONNX allows."""
    is_optional: bool
    is_variadic: bool
    is_index: bool


@dataclass(frozen=True)
class Signature:
    name: str
    schema: Any
    inputs: tuple[Parameter, ...]
    """In a node's order, with the args."""
    outputs: tuple[Parameter, ...]
    args: Mapping[str, Any]
    """A value of each one's type."""
    attrs: Mapping[str, Any]
    """The default, or None."""
    examples: Mapping[str, Any]
    """A value of each attribute's type."""

    @property
    def tensors(self) -> list[Parameter]:
        return [parameter for parameter in self.inputs if parameter.name not in self.args]

    @property
    def required_attrs(self) -> list[str]:
        return [name for name, attribute in self.schema.attributes.items() if attribute.required]


@cache
def op_names() -> list[str]:
    """Of ONNX's own domain."""
    return sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain})


def refusal(name: str) -> str | None:
    """Why this op of ONNX's cannot be served."""
    if name in SUCCESSORS:
        return f"it is deprecated in favour of {SUCCESSORS[name]}"
    return next((reason for reason, pattern in _REASONS.items() if re.fullmatch(pattern, name)), None)


@cache
def signature(name: str) -> Signature:
    """In the newest opset. Raises UserError."""
    if name not in op_names():
        raise UserError(unknown("ONNX op", name, op_names()).partition("Known")[0].rstrip("; "))
    if reason := refusal(name):
        raise UserError(f"ONNX's {name} cannot be served: {reason}")
    schema = onnx.defs.get_schema(name)
    inputs = tuple(_parameter(formal, name) for formal in schema.inputs)
    examples = _COMMON_ARGS | _ARGS.get(name, {})
    own = {DTYPE: "float32"} if name in TYPED_BY_ATTRIBUTE else {}
    return Signature(
        name,
        schema,
        inputs,
        tuple(_parameter(formal, name) for formal in schema.outputs),
        {parameter.name: examples[parameter.name] for parameter in inputs if parameter.name in examples},
        defaults(schema) | own | ({"value": 0.0} if name == "ConstantOfShape" else {}),
        {key: _EXAMPLES[attribute.type.name] for key, attribute in schema.attributes.items()},
    )


def defaults(schema: Any) -> dict[str, Any]:
    return {
        name: attribute_value(attribute.default_value) if attribute.default_value.type else None
        for name, attribute in sorted(schema.attributes.items())
    }


def attribute_value(attribute: Any) -> Any:
    """As plain data, with a float32 as the short number that it was made from."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        return value.decode() if isinstance(value, bytes) else shortest(value) if isinstance(value, float) else value

    return plain(onnx.helper.get_attribute_value(attribute))


def shortest(number: float) -> float:
    """The number with the fewest digits that is the same float32. Whole numbers stay exact."""
    return number if number.is_integer() else float(str(np.float32(number)))


def element_type(dtype: str) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def dtype_name(element: int) -> str:
    return str(onnx.helper.tensor_dtype_to_np_dtype(element).name)


def _parameter(formal: Any, op: str) -> Parameter:
    spelled = {dtype: f"tensor({onnx.TensorProto.DataType.Name(element_type(dtype)).lower()})" for dtype in DTYPES}
    dtypes = tuple(dtype for dtype in DTYPES if spelled[dtype] in formal.types)
    is_index = set(dtypes) <= {"int32", *NARROWED} and "int64" in dtypes
    is_variadic = formal.option.name == "Variadic"
    return Parameter(
        # The variadic `data_0` is given as `data_0`, `data_1`, ...
        formal.name.removesuffix("0") if is_variadic else formal.name,
        dtypes,
        formal.option.name == "Optional",
        is_variadic,
        is_index or (op, formal.name) == ("OneHot", "indices"),
    )
