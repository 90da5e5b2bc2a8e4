"""The box of the tensor that one workgroup transposes."""

import math
from dataclasses import dataclass

from wgslbench.kernel import Reach, ceil_div

from ..common.sizes import SECTOR_BYTES, widest_vector
from .axes import Axis

ByAxis = dict[Axis, int]


@dataclass(frozen=True)
class Side:
    """The box as one tensor sees it: rows, each a run of neighbouring elements."""

    run: list[Axis]
    rows: list[Axis]
    strides: ByAxis
    box: ByAxis

    @staticmethod
    def of(strides: ByAxis, box: ByAxis, stop_before: Axis | None = None) -> "Side":
        order = sorted(strides, key=strides.__getitem__)
        length = 1
        while (
            length < len(order) and box[order[length - 1]] == order[length - 1].extent and order[length] != stop_before
        ):
            length += 1
        return Side(order[:length], order[length:], strides, box)

    @property
    def run_length(self) -> int:
        return math.prod(self.box[axis] for axis in self.run)

    @property
    def row_count(self) -> int:
        return math.prod(self.box[axis] for axis in self.rows)

    def steps(self, axes: list[Axis]) -> ByAxis:
        """The strides of `axes`, the run or the rows, when the box's cells are numbered over them."""
        return {axis: math.prod(self.box[before] for before in axes[:index]) for index, axis in enumerate(axes)}

    def walk(self, axes: list[Axis], strides: ByAxis) -> list[tuple[int, int]]:
        """For `tensor.offset`: where numbering the cells over `axes` leads under `strides`."""
        return [(self.box[axis], strides.get(axis, 0)) for axis in axes if self.box[axis] > 1]

    def alignment(self, most: int) -> int:
        """The widest vector at which every run of every box begins and ends."""
        last = self.run[-1]
        return widest_vector(most, self.run_length, self.strides[last] * last.extent)

    def reach(self, names: dict[Axis, str]) -> Reach:
        strides = {names[axis]: self.box[axis] * stride for axis, stride in self.strides.items()}
        # An unaligned load also reads the word after its own.
        return Reach(strides, sum((self.box[axis] - 1) * stride for axis, stride in self.strides.items()) + 8)


def choose_sides(axes: list[Axis], nbytes: int, itemsize: int) -> tuple[Side, Side]:
    """A box of about `nbytes`, as the input and as the output see it."""
    source = {axis: axis.source_stride for axis in axes}
    target = {axis: axis.target_stride for axis in axes}
    box = dict.fromkeys(axes, 1)
    while 1.5 * math.prod(box.values()) * itemsize <= nbytes:
        axis = min(Side.of(target, box), Side.of(source, box), key=lambda side: side.run_length).run[-1]
        if box[axis] == axis.extent:
            break
        box[axis] = min(2 * box[axis], axis.extent)
    for axis, size in box.items():
        # Even out the boxes where the last would be mostly empty.
        count, unit = ceil_div(axis.extent, size), min(size, SECTOR_BYTES // itemsize)
        if count * size > 1.12 * axis.extent:
            box[axis] = ceil_div(axis.extent, count * unit) * unit
    # The input's rows are padded against bank conflicts, which helps only if the output runs across them.
    step_bytes = axes[0].source_stride * itemsize
    return Side.of(source, box, axes[0] if step_bytes % 4 == 0 and step_bytes >= 16 else None), Side.of(target, box)
