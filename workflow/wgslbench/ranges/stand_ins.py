"""Python's `int`, `float` and `math` give only plain numbers. While a planner is traced, its modules see these."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from wgslbench.kernel.symbolic import Symbolic, apply, plain, varies


class _Conversion(type):
    """Passes for `int` or `float` also in `isinstance`, and as a dtype."""

    dtype: np.dtype[Any]
    keep: Callable[[Any], Any]

    def __call__(cls, *given: Any, **keywords: Any) -> Any:
        if len(given) != 1 or not varies(given[0]):
            return cls.__mro__[1](*given, **keywords)
        # A size that was rounded to a power of two has few values, and is far cheaper to work with as a plain number.
        return cls.__mro__[1](given[0]) if given[0].is_coarse else cls.keep(given[0])

    def __instancecheck__(cls, given: Any) -> bool:
        return isinstance(plain(given) if varies(given) else given, cls.__mro__[1])


def _folding(operator: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def function(*given: Any, **keywords: Any) -> Any:
        given = (list(given[0]),) if len(given) == 1 and original is not math.gcd else given
        items = given[0] if isinstance(given[0], list) and len(given) == 1 else given
        are_numbers = all(isinstance(plain(item), int | float) for item in items)
        if keywords or not are_numbers or not any(map(varies, items)):
            return original(*given, **keywords)
        return reduce(lambda a, b: apply(operator, *(item if varies(item) else plain(item) for item in (a, b))), items)

    return function


def _where_symbolic(original: Callable[..., Any], symbolic: Callable[..., Any]) -> Callable[..., Any]:
    def function(*given: Any, **keywords: Any) -> Any:
        return (symbolic if any(map(varies, (*given, *keywords.values()))) else original)(*given, **keywords)

    return function


def _log(number: Any, *base: Any) -> Any:
    return apply("log", number) / apply("log", *base) if base else apply("log", number)


_BUILT_INS = {
    "int": _Conversion("int", (int,), {"dtype": np.dtype(int), "keep": staticmethod(Symbolic.__trunc__)}),
    "float": _Conversion("float", (float,), {"dtype": np.dtype(float), "keep": staticmethod(partial(apply, "float"))}),
    "min": _folding("min", min),
    "max": _folding("max", max),
}
_MATH = {
    "gcd": _folding("gcd", math.gcd),
    "log": _where_symbolic(math.log, _log),
    "log2": partial(apply, "log2"),
    "sqrt": partial(apply, "sqrt"),
    "isqrt": _where_symbolic(math.isqrt, lambda number: math.floor(apply("sqrt", number))),
    "pow": _where_symbolic(math.pow, lambda base, exponent: (base * 1.0) ** exponent),
}
_BY_IDENTITY = {id(getattr(math, name)): function for name, function in _MATH.items()}
_BY_IDENTITY[id(math)] = SimpleNamespace(**vars(math) | _MATH)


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
