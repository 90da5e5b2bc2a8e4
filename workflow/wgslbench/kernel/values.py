"""A dispatch's uniforms and overrides, checked against the shader's types."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from wgslbench import wgsl
from wgslbench.errors import unknown
from wgslbench.kernel.dtypes import whole_range
from wgslbench.kernel.windows import padded
from wgslbench.wgsl.types import Indexable


def uniform(variable: wgsl.Resource, value: Any) -> tuple[int, ...]:
    """Its words, laid out by WGSL's rules with zeros between. Raises WgslError, naming the member."""
    data = bytearray(padded(variable.type.size))
    with _blaming("uniforms", variable.line):
        _store(data, 0, variable.type, value, variable.name)
    return tuple(np.frombuffer(data, "<u4").tolist())


def override(constant: wgsl.Override, value: Any) -> float:
    """As WebGPU takes it. Raises WgslError."""
    with _blaming("overrides", constant.line):
        number = float(_scalar(constant.type, value, constant.name).item())
        if not math.isfinite(number):
            raise ValueError(f"{constant.name}: WebGPU takes only finite values, not {number}")
    return number


@contextmanager
def _blaming(keyword: str, line: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise wgsl.WgslError(f"{keyword}: {error}", line) from error


def _scalar(kind: wgsl.Type, given: Any, field: str) -> np.generic:
    """Only floats may be rounded."""
    value = given.item() if isinstance(given, np.generic | np.ndarray) and given.size == 1 else given
    if not isinstance(kind, wgsl.Scalar) or not isinstance(value, int | float):
        raise ValueError(f"{field}: {_shown(given)} is no {kind}")
    if kind.dtype.kind == "f":
        with np.errstate(over="ignore"):
            fits = math.isfinite(kind.dtype.type(value)) == math.isfinite(value)
    else:
        low, high = whole_range(kind.dtype.name)
        fits = low <= value <= high and value % 1 == 0
    if not fits:
        raise ValueError(f"{field}: {value!r} does not fit in {kind}")
    result: np.generic = kind.dtype.type(value)
    return result


def _store(data: bytearray, offset: int, kind: wgsl.Type, value: Any, field: str) -> None:
    if isinstance(kind, wgsl.Struct):
        _check_members(kind, value, field)
        for member in kind.members:
            _store(data, offset + member.offset, member.type, value[member.name], f"{field}.{member.name}")
    elif isinstance(kind, Indexable):
        for index, item in enumerate(_items(kind, value, field)):
            _store(data, offset + index * kind.stride, kind.element, item, f"{field}[{index}]")
    else:
        data[offset : offset + kind.size] = _scalar(kind, value, field).tobytes()


def _check_members(kind: wgsl.Struct, value: Any, field: str) -> None:
    names = [member.name for member in kind.members]
    if not isinstance(value, Mapping):
        raise ValueError(f"{field}: {kind} takes a dict of {', '.join(names)}, not {_shown(value)}")
    for name in value:
        if name not in names:
            raise ValueError(f"{field}: {unknown('member', name, names)}")
    if missing := [f"{field}.{name}" for name in names if name not in value]:
        raise ValueError(f"no value for {', '.join(missing)}")


def _items(kind: Indexable, value: Any, field: str) -> Sequence[Any]:
    """One for each element. The numbers of a matrix, or of an array of vectors, may also come in one flat list."""
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, Sequence) or isinstance(items, str):
        raise ValueError(f"{field}: {kind} takes a list, not {_shown(value)}")
    each = _numbers_in(kind.element)
    if each > 1 and len(items) == _numbers_in(kind):
        return [items[start : start + each] for start in range(0, len(items), each)]
    if len(items) != kind.count:
        flat = f", or {_numbers_in(kind)} numbers" if each > 1 else ""
        raise ValueError(f"{field}: {kind} takes {kind.count} values{flat}, not {len(items)}")
    return items


def _numbers_in(kind: wgsl.Type) -> int:
    return (kind.count or 1) * _numbers_in(kind.element) if isinstance(kind, Indexable) else 1


def _shown(value: Any) -> str:
    return f"{value!r:.60}"
