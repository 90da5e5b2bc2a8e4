"""Reduce a permutation to the fewest axes that describe it. `axes.wgsl` is the other half."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from wgslbench.kernel import Point, Problem, Unsupported, ceil_div, varies

from ..common.sizes import power_above, widest_vector
from . import permutation

WORD_BYTES = 4
VECTOR_SIZES = (16, 8, 4)

ByAxis = tuple[int, ...]


@dataclass(frozen=True)
class Axes:
    """In y's order, the fastest first. Extents and strides count elements of `itemsize` bytes."""

    extents: ByAxis
    x_order: tuple[int, ...]
    """The same axes, from the fastest in x to the slowest."""
    itemsize: int
    is_general: bool
    varying: frozenset[int]
    """The axes whose extents vary over a range."""

    @staticmethod
    def of(problem: Problem) -> "Axes":
        """Axes of one element go, axes that stay neighbours become one, and elements that do so fill up to a word."""
        x = problem.inputs["x"]
        kept = [axis for axis in reversed(range(len(x.shape))) if varies(x.shape[axis]) or x.shape[axis] != 1]
        groups: list[list[int]] = []
        for place in (kept.index(axis) for axis in reversed(permutation(problem)) if axis in kept):
            if groups and place == groups[-1][-1] + 1:
                groups[-1].append(place)
            else:
                groups.append([place])
        extents = tuple(math.prod(x.shape[kept[place]] for place in group) for group in groups) or (1,)
        x_order = tuple(sorted(range(len(groups)), key=groups.__getitem__)) or (0,)
        varying = frozenset(axis for axis, extent in enumerate(extents) if varies(extent))
        axes = Axes(extents, x_order, x.itemsize, problem.is_general, varying)
        return axes.in_vectors(axes.alignment([0], axes.per_word)) if axes.keeps_innermost else axes

    def in_vectors(self, width: int) -> "Axes":
        """With `width` neighbours along the innermost axis, which must stay in place, taken as one element."""
        extents = (ceil_div(self.extents[0], width), *self.extents[1:])
        axes = replace(self, extents=extents, itemsize=self.itemsize * width)
        if self.rank == 1 or 0 in self.varying or extents[0] > 1:
            return axes
        x_order, varying = tuple(axis - 1 for axis in self.x_order[1:]), frozenset(axis - 1 for axis in self.varying)
        return replace(axes, extents=extents[1:], x_order=x_order, varying=varying)

    def resized(self, axis: int, extent: int) -> "Axes":
        return replace(self, extents=(*self.extents[:axis], extent, *self.extents[axis + 1 :]))

    def nominal(self) -> "Axes":
        """What to weigh plans by: an extent that varies is rounded, so that one choice holds for an octave."""
        rounded = (int(power_above(extent)) if varies(extent) else extent for extent in self.extents)
        return replace(self, extents=tuple(rounded))

    def alignment(self, axes: Sequence[int], most: int) -> int:
        """The widest vector, up to `most`, that is sure to divide the product of these axes' extents."""
        return widest_vector(most, math.prod(self.extents[axis] for axis in axes if axis not in self.varying))

    @property
    def keeps_innermost(self) -> bool:
        return self.x_order[0] == 0

    def width(self, nbytes: int) -> int:
        """The elements in so many bytes."""
        return nbytes // self.itemsize

    @property
    def per_word(self) -> int:
        return WORD_BYTES // self.itemsize

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def size(self) -> int:
        return math.prod(self.extents)

    @property
    def y_order(self) -> tuple[int, ...]:
        return tuple(range(self.rank))

    @property
    def x_strides(self) -> ByAxis:
        return dense_strides(self.extents, self.x_order)

    @property
    def y_strides(self) -> ByAxis:
        return dense_strides(self.extents, self.y_order)

    @property
    def sizes(self) -> dict[str, int]:
        lists = {"extent": self.extents, "x_stride": self.x_strides, "y_stride": self.y_strides}
        by_axis = {f"{name}{axis}": value for name, values in lists.items() for axis, value in enumerate(values)}
        return {"elements": self.size, **by_axis}

    def gather_constants(self, width: int) -> dict[str, Any]:
        """For `elements.wgsl`, with vectors of `width` elements."""
        return {
            "RANK": self.rank,
            "ELEMENT_BYTES": self.itemsize,
            "STORE_BYTES": width * self.itemsize,
            "WRAPS_ONCE": self.extents[0] >= width,
        }


def dense_strides(extents: ByAxis, order: tuple[int, ...]) -> ByAxis:
    """Of a dense array of the axes in `order`, the fastest first. Other axes get 0."""
    strides = {axis: math.prod(extents[faster] for faster in order[:place]) for place, axis in enumerate(order)}
    return tuple(strides.get(axis, 0) for axis in range(len(extents)))


def choose_vector_bytes(point: Point, default: int) -> int:
    nbytes = point.choose("VECTOR_BYTES", default)
    if nbytes not in VECTOR_SIZES:
        raise Unsupported(f"VECTOR_BYTES must be 4, 8 or 16, not {nbytes}")
    return nbytes
