"""A dispatch's uniforms and overrides, checked against the shader's types."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from wgslbench import wgsl
from wgslbench.errors import unknown
from wgslbench.kernel.dtypes import whole_range
from wgslbench.kernel.symbolic import Symbolic, apply, plain, whole
from wgslbench.kernel.windows import padded
from wgslbench.wgsl.types import Indexable


def uniform(variable: wgsl.Resource, value: Any) -> tuple[int, ...]:
    """Its words, laid out by WGSL's rules with zeros between. Raises WgslError, naming the member."""
    data, symbolic = bytearray(padded(variable.type.size)), {}
    with _blaming("uniforms", variable.line):
        for offset, kind, number, field in _leaves(0, variable.type, value, variable.name):
            data[offset : offset + kind.size] = _scalar(kind, plain(number), field).tobytes()
            if isinstance(number, Symbolic) and kind.size == 4:
                symbolic[offset // 4] = _word(kind, number)
            elif isinstance(number, Symbolic):
                number.pin(f"the uniform {field}, which is less than a word,")
    return tuple(symbolic.get(index, word) for index, word in enumerate(np.frombuffer(data, "<u4").tolist()))


def _word(kind: wgsl.Type, number: Any) -> Any:
    assert isinstance(kind, wgsl.Scalar)
    if kind.dtype.kind == "f":
        return apply("f32_bits", number)
    low, high = whole_range(kind.dtype.name)
    # The present value fits, so these comparisons only leave their guards.
    assert low <= number <= high and number == whole(number)
    return whole(number) % 2**32 if low else whole(number)


def override(constant: wgsl.Override, value: Any) -> float:
    """As WebGPU takes it. Raises WgslError."""
    value = value.pin(f"the override {constant.name}") if isinstance(value, Symbolic) else value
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


def _leaves(offset: int, kind: wgsl.Type, value: Any, field: str) -> Iterator[tuple[int, wgsl.Type, Any, str]]:
    """The offset, type, value and name of each scalar."""
    if isinstance(kind, wgsl.Struct):
        _check_members(kind, value, field)
        for member in kind.members:
            yield from _leaves(offset + member.offset, member.type, value[member.name], f"{field}.{member.name}")
    elif isinstance(kind, Indexable):
        for index, item in enumerate(_items(kind, value, field)):
            yield from _leaves(offset + index * kind.stride, kind.element, item, f"{field}[{index}]")
    else:
        yield offset, kind, value, field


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
