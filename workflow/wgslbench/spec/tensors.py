"""Make a tensor's data from its spec. Equal recipes give equal bytes."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.dtypes import Array, TensorType, is_float, whole_range
from wgslbench.kernel.symbolic import varies
from wgslbench.spec.schema import OutputSpec, TensorSpec

BLOCK = 2**22
# The `dist` of an input that its op makes.
BY_THE_OP = "op"


@dataclass(frozen=True)
class Recipe:
    """A spec with its defaults filled in."""

    type: TensorType
    dist: str
    settings: dict[str, Any]
    file: Path | None = None

    def blocks(self) -> Iterator[Array]:
        """The flat data, in pieces, so that a large tensor is never held twice."""
        settings, dtype, size = self.settings, self.type.dtype, self.type.size
        random = np.random.default_rng(settings.get("seed"))
        stored = _load(self.file, dtype) if self.file else None
        for start in range(0, size, BLOCK):
            count = min(BLOCK, size - start)
            block: Array
            if stored is not None:
                block = stored.flat[start : start + count]
            elif self.dist == "values":
                block = _array(settings["values"][start : start + count], dtype)
            elif self.dist == "choice":
                block = random.choice(_array(settings["values"], dtype), count)
            elif self.dist == "normal":
                block = random.standard_normal(count, np.float32) * np.float32(settings["scale"])
                block = block + np.float64(settings["mean"]) if "mean" in settings else block
            elif self.dist == "randint":
                block = random.integers(
                    settings["min"], settings["max"], count, np.uint64 if dtype == "uint64" else np.int64
                )
            else:
                places = random.random(count) * size if self.dist == "uniform" else np.arange(start, start + count)
                low, high = float(settings["min"]), float(settings["max"])
                block = _below(low + places * (high - low) / size, low, high, dtype)
            yield _cast(block, dtype)

    def array(self) -> Array:
        return np.concatenate([np.empty(0, self.type.dtype), *self.blocks()]).reshape(self.type.shape)


def recipe(name: str, spec: TensorSpec, folder: Path, op_makes_it: bool = False) -> Recipe:
    """An input's. `folder` holds the case file. Raises InvalidProblem."""
    tensor = TensorType(spec.shape, spec.dtype)
    with _blaming(f"inputs.{name}"):
        if spec.file is not None:
            return Recipe(tensor, "file", {}, _checked_file(folder, spec.file, tensor))
        dist, settings = (
            (BY_THE_OP, {}) if op_makes_it and not (spec.dist or spec.data_keys) else _settings(spec, tensor)
        )
    if dist not in ("values", "ramp"):
        settings["seed"] = zlib.crc32(name.encode()) if spec.seed is None else spec.seed
    return Recipe(tensor, dist, settings)


def extremes(spec: TensorSpec, folder: Path | None) -> Array | None:
    """An array whose least and greatest bound an input's integers, where that is known before they are made."""
    # A fault shows when the recipe is made.
    with suppress(ValueError, TypeError, OverflowError, OSError, EOFError):
        if spec.file is not None:
            return (
                _load(_checked_file(folder, spec.file, TensorType(spec.shape, spec.dtype)), spec.dtype)
                if folder
                else None
            )
        if not varies(spec.max):
            dist, settings = _settings(spec, TensorType(spec.shape, spec.dtype))
            if "values" in settings:
                return np.array(settings["values"], spec.dtype)
            return None if dist == "normal" else np.array([settings["min"], settings["max"] - 1])
    return None


def answer(name: str, spec: OutputSpec, tensor: TensorType, folder: Path, widened: str | None) -> Recipe | None:
    """What a case expects of an output, if anything. Floats keep all the digits that they were given with."""
    precise = TensorType(tensor.shape, "float64") if is_float(tensor.dtype) else tensor
    with _blaming(f"outputs.{name}"):
        if spec.file is not None:
            file = _checked_file(folder, spec.file, tensor, widened or precise.dtype)
            return Recipe(TensorType(tensor.shape, _load(file, tensor.dtype).dtype.name), "file", {}, file)
        return None if spec.values is None else Recipe(precise, "values", {"values": _elements(spec.values, precise)})


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OverflowError, OSError, EOFError) as error:
        raise InvalidProblem(field, str(error)) from error


def _settings(spec: TensorSpec, tensor: TensorType) -> tuple[str, dict[str, Any]]:
    whole = not is_float(spec.dtype)
    if spec.dist == "empty":
        raise ValueError("dist 'empty' is for outputs")
    if spec.dist == "constant" or spec.value is not None:
        return "choice", {"values": _numbers([0 if spec.value is None else spec.value], spec.dtype)}
    if spec.dist == "choice":
        if not spec.values:
            raise ValueError("dist 'choice' needs `values`")
        return "choice", {"values": _numbers(spec.values, spec.dtype)}
    if spec.values is not None:
        return "values", {"values": _elements(spec.values, tensor)}
    dist = spec.dist or ("normal" if spec.min is None and spec.max is None else "uniform")
    if dist == "normal":
        return dist, {"scale": 1.0 if spec.scale is None else spec.scale} | ({"mean": spec.mean} if spec.mean else {})
    if spec.max is None and (whole or dist == "randint"):
        raise ValueError(f"dist {dist!r} on whole numbers needs `max`")
    low, high = spec.min or 0, 1 if spec.max is None else spec.max
    if dist == "randint" or (whole and dist == "uniform"):
        dist, low, high = "randint", math.ceil(low), math.ceil(high)
    if dist != "ramp" and low >= high:
        raise ValueError(f"`min` ({low:g}) must be less than `max` ({high:g}), which is exclusive")
    _numbers([low, high - 1] if dist == "randint" else [], spec.dtype if whole else "int64")
    return dist, {"min": low, "max": high}


def _elements(values: list[Any], tensor: TensorType) -> list[float]:
    numbers, nesting = _numbers(values, tensor.dtype), np.array(values, dtype=object).shape
    if len(numbers) != tensor.size:
        raise ValueError(f"`values` has {len(numbers)} elements, but the shape has {tensor.size}")
    if len(nesting) == len(tensor.shape) and nesting != tensor.shape:
        raise ValueError(f"`values` are nested as {list(nesting)}, but the shape is {list(tensor.shape)}")
    return numbers


def _numbers(values: list[Any], dtype: str) -> list[float]:
    """Flatten a list that may spell "NaN" and "-inf" as strings, and check that it fits `dtype`."""
    flat = np.array(values, dtype=object).flat
    if is_float(dtype):
        return [float(value) for value in flat]
    low, high = whole_range(dtype)
    numbers = [value if isinstance(value, int) else float(value) for value in flat]
    for number in numbers:
        if not low <= number <= high or number % 1:
            raise ValueError(f"{number:.20g} does not fit in {dtype}")
    return list(map(int, numbers))


def _array(numbers: list[float], dtype: str) -> Array:
    return _cast(np.array(numbers, np.float64), dtype) if is_float(dtype) else np.array(numbers, dtype)


def _checked_file(folder: Path, name: str, tensor: TensorType, other_dtype: str = "") -> Path:
    file = folder / name.replace("\\", "/")
    with file.open("rb") as stream:
        np.lib.format.read_magic(stream)
    stored = _load(file, tensor.dtype)
    if stored.shape != tensor.shape or stored.dtype.name not in (tensor.dtype, other_dtype):
        declared = f"{tensor.dtype} {list(tensor.shape)}"
        raise ValueError(f"{file.name} holds {stored.dtype.name} {list(stored.shape)}, not {declared}")
    return file


def _load(file: Path, dtype: str) -> Array:
    """`numpy.save` writes the types of ml_dtypes as bare bytes."""
    stored: Array = np.load(file, mmap_mode="r")
    is_bare = stored.dtype.kind == np.dtype(dtype).kind == "V" and stored.itemsize == np.dtype(dtype).itemsize
    return stored.view(dtype) if is_bare else stored


def _below(numbers: Array, low: float, high: float, dtype: str) -> Array:
    if not is_float(dtype):
        return np.asarray(np.floor(numbers))
    # Rounding to the narrower type must not reach the exclusive bound.
    rounded, bounds = _cast(numbers, dtype), _cast(np.array([low, high]), dtype)
    return np.where(rounded == bounds[1], np.nextafter(bounds[1], bounds[0]), rounded)


def _cast(numbers: Array, dtype: str) -> Array:
    """Integers round and saturate."""
    if numbers.dtype.kind == "f" and not is_float(dtype):
        low, high = whole_range(dtype)
        # As a float, the greatest 64-bit integer would round up and out of range.
        numbers = np.clip(np.rint(numbers, dtype=np.float64), low, np.nextafter(high + 1.0, 0) // 1)
    with np.errstate(over="ignore"):
        return numbers.astype(dtype, copy=False)
