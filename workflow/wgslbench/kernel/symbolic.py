"""Numbers that record what a planner does with them, so that one plan can serve a range of sizes.

Arithmetic gives expressions. A comparison gives a plain bool, and a guard that says where it comes out so. Any other
use, such as an index or text, pins the expression to its present value. So a trace is right wherever its guards hold.
"""

import inspect
import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from wgslbench.kernel.expressions import DIM, NUMBER, OPERATORS, Node

# The operand that leaves the other as it is.
_RIGHT_NEUTRAL = {"+": 0, "-": 0, "*": 1, "//": 1, "<<": 0, ">>": 0}
_LEFT_NEUTRAL = {"+": 0, "*": 1}
# What the last operand must be, so that an expression can be evaluated wherever its guards hold.
_DOMAINS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("/", "//", "%"), bool),
    **dict.fromkeys(("<<", ">>", "sqrt"), lambda operand: operand >= 0),
    **dict.fromkeys(("log2", "log"), lambda operand: operand > 0),
}


@dataclass(frozen=True)
class Pin:
    value: float
    cause: str | list[tuple[str, int | None]]
    """In words, or the stack."""
    is_text: bool


class Tracer:
    """The nodes of many traces, and the guards of the latest."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._places: dict[tuple[Node, type], int] = {}
        self.guards: dict[int, Pin | None] = {}

    def dim(self, name: str, value: int) -> Any:
        return Symbolic(self, self.node(DIM, name), value)

    def node(self, *node: Any) -> int:
        # The type tells 1 from 1.0.
        place = self._places.setdefault((node, type(node[1])), len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        return place

    def place(self, number: Any) -> int:
        return number.place if isinstance(number, Symbolic) else self.node(NUMBER, plain(number))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """The sizes that an exception's message names decide nothing."""
        try:
            yield
        except Exception:
            while self.guards and (pin := next(reversed(self.guards.values()))) and pin.is_text:
                self.guards.popitem()
            raise


def plain(number: Any) -> Any:
    """Its value now, with no guard."""
    return number.value if isinstance(number, Symbolic) else number.item() if isinstance(number, np.generic) else number


def varies(number: Any) -> bool:
    """Whether it follows from a range's dims. A planner may build on the alignment of an extent that does not."""
    return isinstance(number, Symbolic)


def apply(operator: str, *operands: Any) -> Any:
    """One of OPERATORS, on symbolic or plain numbers."""
    tracer = next((operand.tracer for operand in operands if isinstance(operand, Symbolic)), None)
    if not tracer:
        return OPERATORS[operator](*operands)
    first, last = operands[0], operands[-1]
    for neutral, operand, other in ((_RIGHT_NEUTRAL, last, first), (_LEFT_NEUTRAL, first, last)):
        if type(operand) is int and neutral.get(operator) == operand and type(other.value) is int:
            return other
    if operator in _DOMAINS:
        _DOMAINS[operator](last)
    value = OPERATORS[operator](*map(plain, operands))
    is_coarse = operator == "bit_length" or all(operand.is_coarse for operand in operands if varies(operand))
    return Symbolic(tracer, tracer.node(operator, *map(tracer.place, operands)), value, is_coarse)


def least(*values: int) -> int:
    """Unlike `min`, it makes no guard."""
    return reduce(lambda a, b: apply("min", a, b), values)


def most(*values: int) -> int:
    return reduce(lambda a, b: apply("max", a, b), values)


def whole(number: Any) -> int:
    """Like `int`, but a symbolic number stays so."""
    return number.__trunc__() if isinstance(number, Symbolic) else int(number)


def _binary(operator: str, is_reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(plain(other), int | float):
            return NotImplemented
        other = other if varies(other) else plain(other)
        return apply(operator, other, self) if is_reflected else apply(operator, self, other)

    return method


def _comparison(operator: str, opposite: str, is_reflected: bool = False) -> Callable[[Any, Any], Any]:
    """`opposite` holds of the swapped operands where `operator` does not."""

    def method(self: Any, other: Any) -> Any:
        if not isinstance(plain(other), int | float):
            return NotImplemented
        left, right = (other, self) if is_reflected else (self, other)
        holds = OPERATORS[operator](plain(left), plain(right))
        guard = apply(operator, left, right) if holds else apply(opposite, right, left)
        self.tracer.guards.setdefault(guard.place)
        return holds

    return method


class Symbolic:
    """No subclass of int, since Python would read such a one's value unseen."""

    __slots__ = ("is_coarse", "place", "tracer", "value")

    def __init__(self, tracer: Tracer, place: int, value: Any, is_coarse: bool = False) -> None:
        self.tracer, self.place, self.value = tracer, place, value
        self.is_coarse = is_coarse
        """It follows from bit lengths alone."""

    def pin(self, cause: str = "", is_text: bool = False) -> Any:
        """Its value, which the trace holds only for."""
        guard = apply("==", self, self.value).place
        if guard not in self.tracer.guards or (not is_text and self.tracer.guards[guard]):
            self.tracer.guards[guard] = Pin(self.value, cause or _stack(), is_text)
        return self.value

    __add__, __radd__ = _binary("+"), _binary("+", True)
    __sub__, __rsub__ = _binary("-"), _binary("-", True)
    __mul__, __rmul__ = _binary("*"), _binary("*", True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", True)
    __mod__, __rmod__ = _binary("%"), _binary("%", True)
    __pow__, __rpow__ = _binary("**"), _binary("**", True)
    __lshift__, __rlshift__ = _binary("<<"), _binary("<<", True)
    __rshift__, __rrshift__ = _binary(">>"), _binary(">>", True)
    __and__ = __rand__ = _binary("&")
    __or__ = __ror__ = _binary("|")
    __xor__ = __rxor__ = _binary("^")
    __lt__, __gt__ = _comparison("<", "<="), _comparison("<", "<=", True)
    __le__, __ge__ = _comparison("<=", "<"), _comparison("<=", "<", True)
    __eq__, __ne__ = _comparison("==", "!="), _comparison("!=", "==")

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __neg__(self) -> Any:
        return 0 - self

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return apply("max", self, -self)

    def __invert__(self) -> Any:
        return -1 - self

    def __floor__(self) -> Any:
        return self if isinstance(self.value, int) else apply("floor", self)

    def __ceil__(self) -> Any:
        return self if isinstance(self.value, int) else -apply("floor", -self)

    def __trunc__(self) -> Any:
        return self.__floor__() if isinstance(self.value, int) or self >= 0 else self.__ceil__()

    def __round__(self, digits: int | None = None) -> Any:
        return apply("round", self) if digits is None else round(self.pin(), digits)

    def bit_length(self) -> Any:
        return apply("bit_length", self)

    def __getattr__(self, name: str) -> Any:
        """NumPy looks for its functions among an object's methods."""
        if name in ("sqrt", "log2", "log"):
            return lambda: apply(name, self)
        if name.startswith("_") or not hasattr(self.value, name):
            raise AttributeError(f"{type(self.value).__name__!r} object has no attribute {name!r}")
        return getattr(self.pin(), name)

    def __deepcopy__(self, memo: object) -> Any:
        return self

    def __index__(self) -> int:
        return int(self.pin().__index__())

    def __int__(self) -> int:
        return int(self.pin())

    def __float__(self) -> float:
        return float(self.pin())

    def __hash__(self) -> int:
        return hash(self.pin())

    def __repr__(self) -> str:
        return repr(self.pin(is_text=True))

    def __format__(self, specification: str) -> str:
        return format(self.pin(is_text=True), specification)


numbers.Integral.register(Symbolic)


def _stack() -> list[tuple[str, int | None]]:
    """The outermost frame first."""
    frames, frame = list[tuple[str, int | None]](), inspect.currentframe()
    while frame:
        frames.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return frames[::-1]
