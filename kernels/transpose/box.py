"""The box of the tensor that one workgroup moves through its tile. `box.wgsl` is the other half."""

import math
from dataclasses import dataclass
from functools import cached_property

from wgslbench.kernel import Profile, ceil_div

from ..common.sizes import widest_vector
from .axes import Axes, ByAxis

# A general shader is compiled for the very extent of an axis up to this, such as channels, so that runs can span it.
MAX_COMPILED_EXTENT = 32
# A box may be this much larger than asked for, which often lets it hold an axis whole.
MAX_EXCESS = 1.4
# Boxes are evened out where they would cover this much more than their axis.
MAX_OVERHANG = 1.12


@dataclass(frozen=True)
class Side:
    """The box as x or y sees it: rows, each a run of neighbouring elements."""

    run_axes: tuple[int, ...]
    row_axes: tuple[int, ...]
    length: int
    rows: int


@dataclass(frozen=True)
class Box:
    axes: Axes
    extents: ByAxis

    @staticmethod
    def around(axes: Axes, nbytes: int, profile: Profile) -> "Box":
        """Of about `nbytes`, with runs that are as long as can be in both x and y."""
        box = Box(axes, (1,) * axes.rank)
        while (grown := box._grown()) and grown.size * axes.itemsize <= MAX_EXCESS * nbytes:
            box = grown
        return box._evened(axes.width(profile.sector_bytes))

    def _grown(self) -> "Box | None":
        """With the shorter of its two runs doubled, or else the other."""
        for side in sorted([self.in_y, self.in_x], key=lambda side: side.length):
            axis = side.run_axes[-1]
            size, extent = self.extents[axis], self.axes.extents[axis]
            if size < extent:
                return self.resized(axis, min(2 * size, extent) if self._is_compiled(axis) else 2 * size)
        return None

    def _evened(self, unit: int) -> "Box":
        """Where the last box along an axis would be mostly empty, as many smaller ones, in steps of `unit`."""
        box = self
        for axis in filter(self._is_compiled, self.axes.y_order):
            size, extent = self.extents[axis], self.axes.extents[axis]
            count, step = ceil_div(extent, size), min(size, unit)
            if count * size > MAX_OVERHANG * extent:
                box = box.resized(axis, ceil_div(extent, count * step) * step)
        return box

    @property
    def grid(self) -> dict[str, int]:
        return {f"axis{axis}": ceil_div(self.axes.extents[axis], size) for axis, size in enumerate(self.extents)}

    def resized(self, axis: int, extent: int) -> "Box":
        return Box(self.axes, (*self.extents[:axis], extent, *self.extents[axis + 1 :]))

    @property
    def size(self) -> int:
        return math.prod(self.extents)

    @cached_property
    def in_x(self) -> Side:
        return self._side(self.axes.x_order, self.axes.y_order)

    @cached_property
    def in_y(self) -> Side:
        return self._side(self.axes.y_order, self.axes.x_order)

    def alignment(self, side: Side, most: int) -> int:
        """The widest vector, up to `most`, at which every run of every box begins and ends."""
        return widest_vector(self.axes.alignment(side.run_axes, most), side.length)

    def _side(self, order: tuple[int, ...], other_order: tuple[int, ...]) -> Side:
        """A run goes on into the next axis where the box holds an axis whole. Rows are in the other side's order."""
        count = next((place for place, axis in enumerate(order, 1) if not self.holds(axis)), len(order))
        length = math.prod(self.extents[axis] for axis in order[:count])
        row_axes = tuple(axis for axis in other_order if axis in order[count:])
        return Side(order[:count], row_axes, length, self.size // length)

    def _is_compiled(self, axis: int) -> bool:
        """Whether the shader's constants may follow this axis's extent."""
        axes = self.axes
        return not axes.is_general or (axis not in axes.varying and axes.extents[axis] <= MAX_COMPILED_EXTENT)

    def holds(self, axis: int) -> bool:
        return axis not in self.axes.varying and self.extents[axis] == self.axes.extents[axis]
