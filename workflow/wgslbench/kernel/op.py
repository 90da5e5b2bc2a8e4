"""An op's contract: the tensors and attributes that it takes, and the outputs that follow from them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wgslbench.errors import InvalidProblem, unknown

Array = NDArray[Any]
Tensors = Mapping[str, Array]

FLOATS = ("float32", "float16")
NUMBERS = (*FLOATS, "int32", "uint32", "int16", "int8", "uint8")
DTYPES = (*NUMBERS, "bool", "int64")
MAX_RANK = 8
# Shaders index with u32, and the last workgroup may count past the end.
MAX_ELEMENTS = 2**31 - 1


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize


@dataclass(frozen=True)
class Problem:
    """One call of an op, without its data. `attrs` holds attributes and run-time scalars, defaults included."""

    inputs: dict[str, TensorType]
    attrs: dict[str, Any]
    outputs: dict[str, TensorType] = field(default_factory=dict)
    in_place: dict[str, str] = field(default_factory=dict)
    """For each output that holds an input when the plan starts, that input."""

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in (*self.inputs.values(), *self.outputs.values()))

    def axis(self, tensor: str) -> int:
        """The attribute `axis`, counted from the front of `tensor`."""
        rank, axis = len(self.inputs[tensor].shape), int(self.attrs["axis"])
        if not -rank <= axis < rank:
            raise InvalidProblem("attrs.axis", f"{axis} is out of range: {tensor} has rank {rank}")
        return axis % rank

    def flag(self, name: str) -> bool:
        """An attribute that is 0 or 1."""
        if self.attrs[name] not in (0, 1):
            raise InvalidProblem(f"attrs.{name}", f"must be 0 or 1, not {self.attrs[name]}")
        return bool(self.attrs[name])


@dataclass(frozen=True)
class Op:
    """What `kernels/<op>/__init__.py` exports as `OP`."""

    name: str
    inputs: Mapping[str, tuple[str, ...]]
    """The dtypes that each input may have. An int64 input reaches the kernel as int32."""
    infer: Callable[[Problem], dict[str, TensorType]]
    """The outputs' types. Raises InvalidProblem for what the op does not accept."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """Defaults, which also give the types. None stands for an optional list of integers."""
    args: tuple[str, ...] = ()
    """Required integers, such as TopK's k."""
    validate: Callable[[Problem, Tensors], None] = lambda problem, inputs: None
    """Raises InvalidProblem for data that has no answer."""

    def problem(self, inputs: Mapping[str, TensorType], attrs: Mapping[str, Any]) -> Problem:
        """Check a call against this contract, fill in defaults and infer the outputs."""
        _check_names("inputs", "input", inputs, required=tuple(self.inputs), known=tuple(self.inputs))
        _check_names("attrs", "attribute", attrs, required=self.args, known=(*self.attrs, *self.args))
        examples = dict.fromkeys(self.args, 0) | dict(self.attrs)
        problem = Problem(
            {name: self._device_type(name, inputs[name]) for name in self.inputs},
            {name: _typed(name, attrs.get(name, example), example) for name, example in examples.items()},
        )
        return replace(problem, outputs=self.infer(problem))

    def _device_type(self, name: str, tensor: TensorType) -> TensorType:
        if tensor.dtype not in self.inputs[name]:
            cause = "64-bit data is not supported" if tensor.dtype.endswith("64") else "not supported"
            allowed = ", ".join(self.inputs[name])
            raise InvalidProblem(f"inputs.{name}.dtype", f"{tensor.dtype}: {cause}; {self.name} takes {allowed}")
        if len(tensor.shape) > MAX_RANK:
            raise InvalidProblem(f"inputs.{name}.shape", f"rank {len(tensor.shape)} is over the limit of {MAX_RANK}")
        if math.prod(max(extent, 1) for extent in tensor.shape) > MAX_ELEMENTS:
            raise InvalidProblem(f"inputs.{name}.shape", f"over the limit of {MAX_ELEMENTS:,} elements")
        return replace(tensor, dtype="int32") if tensor.dtype == "int64" else tensor


def to_device_type(name: str, array: Array) -> Array:
    """Narrow int64 to int32, which is all that WGSL has."""
    if array.dtype != np.int64:
        return array
    narrowed = array.astype(np.int32)
    if (lost := array[narrowed != array]).size:
        raise InvalidProblem(f"inputs.{name}", f"{lost[0]} is out of range: it does not fit in int32")
    return narrowed


def _check_names(
    section: str, kind: str, given: Mapping[str, Any], required: tuple[str, ...], known: tuple[str, ...]
) -> None:
    for name in given:
        if name not in known:
            raise InvalidProblem(f"{section}.{name}", unknown(kind, name, known))
    for name in required:
        if name not in given:
            raise InvalidProblem(name, f"this {kind} is required")


def _typed(name: str, value: Any, example: Any) -> Any:
    """`value` as plain Python data of the type that `example` has."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if example is None or isinstance(example, list | tuple):
        expected = "a list of integers"
        if plain is None and example is None:
            return None
        if isinstance(plain, list | tuple):
            return [_typed(name, item, 0) for item in plain]
    elif isinstance(example, str):
        expected = "a string"
        if isinstance(plain, str):
            return plain
    elif isinstance(example, float):
        expected = "a number"
        if isinstance(plain, int | float):
            return float(plain)
    else:
        expected = "an integer"
        # ONNX gives run-time scalars as tensors of one element.
        plain = value.item() if isinstance(value, np.ndarray) and value.size == 1 else plain
        if isinstance(plain, int) or (isinstance(plain, float) and plain.is_integer()):
            return int(plain)
    raise InvalidProblem(f"attrs.{name}", f"must be {expected}, not {value!r}")
