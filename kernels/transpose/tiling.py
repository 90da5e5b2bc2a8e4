"""How a workgroup's threads move a box through the tile. tile.wgsl explains the terms."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from wgslbench.kernel import Profile, ceil_div

from ..common.sizes import VECTOR_BYTES, clamp, power_above, power_below
from .axes import WORD_BYTES, ByAxis
from .box import Box

# With fewer rows in y than this, there are too few to lay threads side by side in several.
FEW_ROWS = 4
# A second turn for some threads is cheaper than twice the threads, up to this many tasks for each.
MAX_OVERLOAD = 1.25
MIN_THREADS, MAX_THREADS = 64, 256


@dataclass(frozen=True)
class Tiling:
    box: Box
    width: int
    """The elements in a vector of y."""
    profile: Profile

    @staticmethod
    def of(box: Box, vector_bytes: int, profile: Profile) -> "Tiling":
        axes = box.axes
        return Tiling(box, clamp(power_below(box.in_y.length), axes.per_word, axes.width(vector_bytes)), profile)

    def without_seams(self) -> "Tiling":
        """With stores as narrow as the runs' alignment. Those of less than a word are atomics, and slow."""
        return replace(self, width=self.box.alignment(self.box.in_y, self.box.axes.per_word))

    @cached_property
    def _wanted_unit(self) -> int:
        """Whole sectors are faster to store, but for narrow types their halo costs more than that gains."""
        is_worth_sectors = self.box.axes.itemsize == WORD_BYTES and self.width * WORD_BYTES == VECTOR_BYTES
        return 2 * self.width if is_worth_sectors else self.width

    @cached_property
    def _overrun(self) -> int:
        """The most elements by which a box's last unit goes past the end of its run."""
        return self._wanted_unit - self.box.alignment(self.box.in_y, self._wanted_unit)

    @property
    def is_ragged(self) -> bool:
        return self._overrun > 0

    @property
    def unit(self) -> int:
        return self._wanted_unit if self.is_ragged else self.width

    @property
    def edge_axis(self) -> int:
        return self.box.in_y.run_axes[-1]

    @cached_property
    def extents(self) -> ByAxis:
        """Of the box with its halo."""
        box, edge = self.box, self.edge_axis
        halo = 0 if box.holds(edge) else ceil_div(self._overrun, box.in_y.length // box.extents[edge])
        return box.resized(edge, box.extents[edge] + halo).extents

    def count(self, axes: tuple[int, ...]) -> int:
        return math.prod(self.extents[axis] for axis in axes)

    @property
    def load_width(self) -> int:
        return self.box.axes.width(VECTOR_BYTES)

    @property
    def x_alignment(self) -> int:
        return self.box.alignment(self.box.in_x, self.load_width)

    @property
    def row_vectors(self) -> int:
        return ceil_div(self.count(self.box.in_x.run_axes), self.load_width)

    @property
    def loads(self) -> int:
        return self.count(self.box.in_x.row_axes) * self.row_vectors

    @property
    def run_vectors(self) -> int:
        return ceil_div(self.box.in_y.length, self.unit) * self.unit // self.width

    @property
    def threads_per_row(self) -> int:
        """Enough to store a cache line at once."""
        if self.box.in_y.rows < FEW_ROWS:
            return self.run_vectors
        most = max(self.box.axes.width(self.profile.cache_line_bytes) // self.width, 1)
        return self.run_vectors if self.run_vectors % most else most

    @property
    def bundle(self) -> int:
        """The neighbouring rows of y that come from one word of x, if there are enough such bundles."""
        axes, in_y = self.box.axes, self.box.in_y
        shares_words = in_y.row_axes[:1] == axes.x_order[:1] and in_y.rows >= FEW_ROWS * axes.per_word
        return axes.per_word if shares_words else 1

    @property
    def bundles(self) -> int:
        return ceil_div(self.box.in_y.rows, self.bundle)

    @property
    def tasks(self) -> int:
        return self.bundles * self.run_vectors

    @property
    def threads(self) -> int:
        """For a bundle each, or else two stores."""
        return clamp(power_above(self.tasks / (1 if self.bundle > 1 else 2) / MAX_OVERLOAD), MIN_THREADS, MAX_THREADS)
