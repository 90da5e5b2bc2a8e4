"""The element types, and how each lies in a device's buffer."""

import importlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FLOATS = ("float32", "float16")
NUMBERS = (*FLOATS, "int32", "uint32", "int16", "int8", "uint8")
# Two to a byte, the first in the low half, as in ONNX.
NIBBLES = ("int4", "uint4")
# What a 64-bit input becomes unless its op keeps it wide.
NARROWED = {"int64": "int32", "uint64": "uint32"}
DTYPES = (*NUMBERS, "uint16", "bool", "bfloat16", *NIBBLES, *NARROWED)


def _library_of(dtype: object) -> Any:
    """Importing ml_dtypes teaches NumPy its types. That takes half a second, so it waits until one of them turns up."""
    return importlib.import_module("ml_dtypes") if str(dtype) in ("bfloat16", *NIBBLES) else np


def numpy_type(dtype: str) -> np.dtype[Any]:
    _library_of(dtype)
    return np.dtype(dtype)


def float_info(dtype: Any) -> Any:
    return _library_of(dtype).finfo(dtype)


@dataclass(frozen=True)
class TensorType:
    """Wherever one exists, NumPy knows its `dtype` by name."""

    shape: tuple[int, ...]
    dtype: str

    def __post_init__(self) -> None:
        _library_of(self.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorType, (self.shape, self.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bits(self) -> int:
        """Of one element on the device."""
        return 4 if self.dtype in NIBBLES else 8 * self.itemsize

    @property
    def itemsize(self) -> int:
        """The bytes of one element in NumPy, and on the device for all but the 4-bit types."""
        return np.dtype(self.dtype).itemsize

    @property
    def nbytes(self) -> int:
        """On the device."""
        return (self.size * self.bits + 7) // 8


def is_float(dtype: str) -> bool:
    return "float" in dtype


def whole_range(dtype: str) -> tuple[int, int]:
    """The least and the greatest value of a type that is no float."""
    if dtype == "bool":
        return 0, 1
    info = _library_of(dtype).iinfo(dtype)
    return int(info.min), int(info.max)


def to_bytes(array: Array) -> Array:
    """The flat uint8 array that the device holds. Blocks of a 4-bit tensor must be even in size, but for the last."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if array.dtype.name not in NIBBLES:
        return data
    packed = data[::2] & 0xF
    packed[: data.size // 2] |= data[1::2] << 4
    return packed


def from_bytes(data: Array, tensor: TensorType) -> Array:
    """The tensor at the start of a flat uint8 array. It shares that memory, unless it had to be unpacked."""
    data = data[: tensor.nbytes]
    if tensor.dtype in NIBBLES:
        data = np.stack([data & 0xF, data >> 4], axis=1).reshape(-1)[: tensor.size]
    return data.view(tensor.dtype).reshape(tensor.shape)
