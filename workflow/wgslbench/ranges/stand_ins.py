"""`int`, `float`, `math` and NumPy give only plain numbers. While a planner is traced, its modules see these."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from itertools import zip_longest
from types import ModuleType
from typing import Any

import numpy as np

from wgslbench.kernel.symbolic import apply, plain, varies, whole


class _Conversion(type):
    """Of a number type's stand-in, which passes for it also in `isinstance` and as a dtype."""

    original: Any

    @property
    def dtype(cls) -> Any:
        return np.dtype(cls.original)

    def __call__(cls, *given: Any, **keywords: Any) -> Any:
        # A size that was rounded to a power of two has few values, and is far cheaper to work with as a plain number.
        if len(given) != 1 or not varies(given[0]) or given[0].is_coarse:
            return cls.original(*given, **keywords)
        return apply("float", given[0]) if cls.dtype.kind == "f" else whole(given[0])

    def __instancecheck__(cls, given: Any) -> bool:
        return isinstance(plain(given) if varies(given) else given, cls.original)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.original, name)


def _conversion(original: type) -> _Conversion:
    return _Conversion(original.__name__, (), {"original": original})


class _Module:
    def __init__(self, original: ModuleType, own: Mapping[str, Any]) -> None:
        self._original = original
        vars(self).update(own)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


def _folding(operator: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def function(*given: Any, **keywords: Any) -> Any:
        given = (list(given[0]),) if len(given) == 1 and original is not math.gcd else given
        items = given[0] if isinstance(given[0], list) and len(given) == 1 else given
        are_numbers = all(isinstance(plain(item), int | float) for item in items)
        if keywords or not are_numbers or not any(map(varies, items)):
            return original(*given, **keywords)
        return reduce(lambda a, b: apply(operator, *(item if varies(item) else plain(item) for item in (a, b))), items)

    return function


def _holds_symbolic(value: Any) -> bool:
    return any(map(_holds_symbolic, value)) if isinstance(value, list | tuple) else varies(value)


def _where_symbolic(original: Callable[..., Any], symbolic: Callable[..., Any]) -> Callable[..., Any]:
    def function(*given: Any, **keywords: Any) -> Any:
        return (symbolic if _holds_symbolic([*given, *keywords.values()]) else original)(*given, **keywords)

    return function


def _log(number: Any, *base: Any) -> Any:
    return apply("log", number) / apply("log", *base) if base else apply("log", number)


def _broadcast_shapes(*shapes: Any) -> tuple[Any, ...]:
    result = []
    for extents in zip_longest(*(reversed(shape) for shape in shapes), fillvalue=1):
        first, *others = [extent for extent in extents if extent != 1] or [1]
        if any(other != first for other in others):
            raise ValueError("shape mismatch: objects cannot be broadcast to a single shape")
        result.append(first)
    return tuple(reversed(result))


def _untyped(original: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy keeps symbolic numbers as objects, unless it is given a dtype."""
    return _where_symbolic(original, lambda values, *given, dtype=None, **keywords: original(values, **keywords))


_BUILT_INS = {
    "int": _conversion(int),
    "float": _conversion(float),
    "min": _folding("min", min),
    "max": _folding("max", max),
}
_NUMPY = {
    **{name: _conversion(getattr(np, name)) for name in ("int32", "uint32", "int64", "uint64", "float32", "float64")},
    **{name: _untyped(getattr(np, name)) for name in ("array", "asarray", "prod", "cumprod")},
    "broadcast_shapes": _where_symbolic(np.broadcast_shapes, _broadcast_shapes),
}
_MATH = {
    "gcd": _folding("gcd", math.gcd),
    "log": _where_symbolic(math.log, _log),
    "log2": partial(apply, "log2"),
    "sqrt": partial(apply, "sqrt"),
    "isqrt": _where_symbolic(math.isqrt, lambda number: math.floor(apply("sqrt", number))),
    "pow": _where_symbolic(math.pow, lambda base, exponent: (base * 1.0) ** exponent),
}
_BY_IDENTITY: dict[int, Any] = {id(getattr(math, name)): function for name, function in _MATH.items()}
_BY_IDENTITY |= {id(math): _Module(math, _MATH), id(np): _Module(np, _NUMPY)}


@contextmanager
def stand_ins(package: str) -> Iterator[None]:
    """In the loaded modules of a workspace's kernels."""
    with ExitStack() as undo:
        for names in [vars(module) for name, module in sys.modules.items() if name.startswith(f"{package}.")]:
            for name in _BUILT_INS.keys() - names.keys():
                undo.callback(names.pop, name)
                names[name] = _BUILT_INS[name]
            for name, value in names.items():
                stand_in = _BY_IDENTITY.get(id(value))
                # A cache would hash its arguments, which pins them.
                if hasattr(type(value), "cache_info"):
                    stand_in = _where_symbolic(value, value.__wrapped__)
                if stand_in:
                    undo.callback(names.__setitem__, name, value)
                    names[name] = stand_in
        yield
