"""Arithmetic on a range's dims, as data. dawn/js/ranges.mjs evaluates the same."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Node = tuple[Any, ...]
"""`("dim", name)`, `("number", value)`, or an operator and the places of its operands in a table of nodes."""
Sizes = Mapping[str, int]
"""A value for each dim."""
DIM, NUMBER = "dim", "number"

OPERATORS: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": operator.pow},
    **{"//": operator.floordiv, "%": operator.mod, "<<": operator.lshift, ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne},
    **{"min": min, "max": max, "gcd": math.gcd, "bit_length": int.bit_length},
    **{"floor": math.floor, "round": round, "float": float, "sqrt": math.sqrt, "log2": math.log2, "log": math.log},
    "f32_bits": lambda value: int(np.float32(value).view(np.uint32)),
}


class Columns:
    """The values of nodes at many sizes at once."""

    def __init__(self, nodes: Sequence[Node], sizes: Sequence[Sizes]) -> None:
        self._nodes, self._sizes = nodes, sizes
        self._known: dict[int, list[Any]] = {}

    def __getitem__(self, place: int) -> list[Any]:
        if place not in self._known:
            kind, *operands = self._nodes[place]
            if kind == NUMBER:
                self._known[place] = operands * len(self._sizes)
            elif kind == DIM:
                self._known[place] = [each[operands[0]] for each in self._sizes]
            else:
                self._known[place] = list(map(OPERATORS[kind], *map(self.__getitem__, operands)))
        return self._known[place]


@dataclass(frozen=True)
class Piece:
    """The sizes at which a planner takes one path."""

    guards: tuple[int, ...]
    """The conditions that hold there. Each may rely on those before it, as a division on its divisor."""
    numbers: tuple[int, ...] = ()


@dataclass(frozen=True)
class Piecewise:
    """A list of numbers as a function of the sizes."""

    nodes: tuple[Node, ...]
    pieces: tuple[Piece, ...]

    @staticmethod
    def of(table: Sequence[Node], pieces: Iterable[Piece]) -> "Piecewise":
        """With only the nodes that the pieces need, so that equal functions compare equal."""
        nodes: list[Node] = []
        moved: dict[int, int] = {}

        def move(place: int) -> int:
            if place not in moved:
                kind, *operands = table[place]
                nodes.append((kind, *(operands if kind in (DIM, NUMBER) else map(move, operands))))
                moved[place] = len(nodes) - 1
            return moved[place]

        kept = tuple(Piece(tuple(map(move, piece.guards)), tuple(map(move, piece.numbers))) for piece in pieces)
        return Piecewise(tuple(nodes), kept)

    def at(self, sizes: Sizes) -> list[int] | None:
        """None where no piece holds."""
        columns = Columns(self.nodes, [sizes])
        for piece in self.pieces:
            if all(columns[guard][0] for guard in piece.guards):
                return [columns[number][0] for number in piece.numbers]
        return None


def describe_sizes(sizes: Sizes) -> str:
    return ", ".join(f"{name}={value}" for name, value in sizes.items())
