"""Make a tensor's data from its spec. Equal recipes give equal bytes."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.op import Array, TensorType
from wgslbench.spec.schema import TensorSpec

BLOCK = 2**22


@dataclass(frozen=True)
class Recipe:
    """A spec with its defaults filled in, and without what its `dist` ignores."""

    type: TensorType
    dist: str
    settings: dict[str, Any]
    file: Path | None = None

    def blocks(self) -> Iterator[Array]:
        """The flat data, in pieces, so that a large tensor is never held twice."""
        settings, dtype, size = self.settings, self.type.dtype, self.type.size
        random = np.random.default_rng(settings.get("seed"))
        stored = np.load(self.file, mmap_mode="r") if self.file else None
        for start in range(0, size, BLOCK):
            count = min(BLOCK, size - start)
            block: Array
            if stored is not None:
                block = stored.flat[start : start + count]
            elif self.dist == "values":
                block = np.array(settings["values"][start : start + count])
            elif self.dist == "choice":
                block = random.choice(_cast(np.array(settings["values"]), dtype), count)
            elif self.dist == "normal":
                block = random.standard_normal(count, np.float32) * np.float32(settings["scale"])
            elif self.dist == "randint":
                block = random.integers(settings["min"], settings["max"], count)
            else:
                places = random.random(count) * size if self.dist == "uniform" else np.arange(start, start + count)
                low, high = settings["min"], settings["max"]
                block = _below(low + places * (high - low) / size, low, high, dtype)
            yield _cast(block, dtype)


def recipe(name: str, spec: TensorSpec, folder: Path) -> Recipe:
    """`folder` holds the case file. Raises InvalidProblem."""
    tensor = TensorType(spec.shape, spec.dtype)
    try:
        if spec.file is not None:
            return Recipe(tensor, "file", {}, _checked_file(folder / spec.file.replace("\\", "/"), tensor))
        dist, settings = _settings(spec, tensor)
    except (ValueError, TypeError, OverflowError, OSError, EOFError) as error:
        raise InvalidProblem(f"inputs.{name}", str(error)) from error
    if dist not in ("values", "ramp"):
        settings["seed"] = zlib.crc32(name.encode()) if spec.seed is None else spec.seed
    return Recipe(tensor, dist, settings)


def _settings(spec: TensorSpec, tensor: TensorType) -> tuple[str, dict[str, Any]]:
    whole = np.dtype(spec.dtype).kind != "f"
    bounded = spec.min is not None or spec.max is not None
    if spec.dist == "empty":
        raise ValueError("dist 'empty' is for outputs")
    if spec.dist == "constant" or (spec.dist is None and spec.value is not None):
        return "choice", {"values": _numbers([0 if spec.value is None else spec.value], spec.dtype)}
    if spec.dist == "choice":
        if not spec.values:
            raise ValueError("dist 'choice' needs `values`")
        return "choice", {"values": _numbers(spec.values, spec.dtype)}
    if spec.values is not None:
        values = _numbers(spec.values, spec.dtype)
        if len(values) != tensor.size:
            raise ValueError(f"`values` has {len(values)} elements, but the shape has {tensor.size}")
        return "values", {"values": values}
    dist = spec.dist or ("randint" if whole and bounded else "normal")
    if dist == "normal":
        return dist, {"scale": 1.0 if spec.scale is None else spec.scale}
    if spec.max is None and (whole or dist == "randint"):
        raise ValueError(f"dist {dist!r} on whole numbers needs `max`")
    low, high = spec.min or 0, 1 if spec.max is None else spec.max
    if dist == "randint" or (whole and dist == "uniform"):
        dist, low, high = "randint", math.ceil(low), math.ceil(high)
    if dist != "ramp" and low >= high:
        raise ValueError(f"`min` ({low:g}) must be less than `max` ({high:g}), which is exclusive")
    _numbers([low, high - 1] if dist == "randint" else [], spec.dtype if whole else "int64")
    return dist, {"min": low, "max": high}


def _numbers(values: list[Any], dtype: str) -> list[float]:
    """Flatten a list that may spell "NaN" and "-inf" as strings, and check that it fits `dtype`."""
    numbers = np.array([float(value) for value in np.array(values, dtype=object).flat])
    if np.dtype(dtype).kind != "f" and (misfits := numbers[_cast(np.nan_to_num(numbers), dtype) != numbers]).size:
        raise ValueError(f"{misfits[0]:g} does not fit in {dtype}")
    return list(numbers.tolist())


def _checked_file(file: Path, tensor: TensorType) -> Path:
    with file.open("rb") as stream:
        np.lib.format.read_magic(stream)
    stored = np.load(file, mmap_mode="r")
    if (stored.shape, stored.dtype.name) != (tensor.shape, tensor.dtype):
        declared = f"{tensor.dtype} {list(tensor.shape)}"
        raise ValueError(f"{file.name} holds {stored.dtype.name} {list(stored.shape)}, not {declared}")
    return file


def _below(numbers: Array, low: float, high: float, dtype: str) -> Array:
    if np.dtype(dtype).kind != "f":
        return np.asarray(np.floor(numbers))
    # Rounding to the narrower type must not reach the exclusive bound.
    rounded, bounds = _cast(numbers, dtype), _cast(np.array([low, high]), dtype)
    return np.where(rounded == bounds[1], np.nextafter(bounds[1], bounds[0]), rounded)


def _cast(numbers: Array, dtype: str) -> Array:
    """Integers round and saturate."""
    if numbers.dtype.kind == "f" and np.dtype(dtype).kind != "f":
        # int64 is narrowed to int32 later, which refuses what does not fit; 2**62 is exact as a float.
        limits = {"bool": (0, 1), "int64": (-(2**62), 2**62)}.get(dtype) or (np.iinfo(dtype).min, np.iinfo(dtype).max)
        numbers = np.clip(np.rint(numbers, dtype=np.float64), *limits)
    with np.errstate(over="ignore"):
        return numbers.astype(dtype, copy=False)
