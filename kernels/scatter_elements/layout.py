"""How a workgroup's threads lie over the updates: the planner's half of updates.wgsl."""

from dataclasses import dataclass
from typing import Any

from wgslbench.kernel import Reach, ceil_div

from .geometry import Scatter, renumbering
from .tiles import Tile

# The indices in one load.
MAX_VECTOR = 4


@dataclass(frozen=True)
class Layout:
    """Threads lie `across` columns, `down` the axis and over the tile's rows. Each loads `items` vectors at a step."""

    threads: int
    vector: int
    across: int
    down: int
    items: int
    seldom_hits: bool = False

    def step_length(self, scatter: Scatter) -> int:
        """The updates along the axis that a workgroup takes at one step."""
        return self.items * self.down * (1 if scatter.is_strided else self.vector)

    def steps(self, tile: Tile) -> int:
        """For each chunk."""
        return ceil_div(spanned_length(tile.scatter, self.vector), tile.chunks * self.step_length(tile.scatter))

    def constants(self, tile: Tile) -> dict[str, Any]:
        """`tile` is of the actual scatter."""
        scatter = tile.scatter
        return {
            "WORKGROUP_SIZE": self.threads,
            "ROWS": tile.rows,
            "COLUMNS": tile.columns,
            "ACROSS": self.across,
            "DOWN": self.down,
            "ITEMS": self.items,
            "VECTOR": self.vector,
            "IS_STRIDED": scatter.is_strided,
            "IS_ALIGNED": _is_aligned(scatter, self.vector),
            "IS_EVEN": not scatter.is_general and self._is_even(tile),
            "SELDOM_HITS": self.seldom_hits,
            "update_row_rank": len(scatter.outer_axes),
            "update_column_rank": len(scatter.inner_axes),
        }

    def sizes(self, tile: Tile) -> dict[str, int]:
        sizes = {"steps": self.steps(tile)}
        for name, axes in (("update_row", tile.scatter.outer_axes), ("update_column", tile.scatter.inner_axes)):
            sizes |= renumbering(name, [(in_data, in_indices) for in_indices, in_data in axes])
        return sizes

    def reach(self, tile: Tile, grid: dict[str, int]) -> dict[str, Reach]:
        updates, length = tile.scatter.updates, self.steps(tile) * self.step_length(tile.scatter)
        if len(tile.scatter.outer_axes) > 1:
            return {}
        strides = {"chunk": length * updates.inner, "block": tile.rows * updates.length * updates.inner}
        extent = ((tile.rows - 1) * updates.length + length) * updates.inner
        return dict.fromkeys(("indices", "updates"), Reach({axis: strides.get(axis, 0) for axis in grid}, extent))

    def _is_even(self, tile: Tile) -> bool:
        data, updates = tile.scatter.data, tile.scatter.updates
        length = tile.chunks * self.steps(tile) * self.step_length(tile.scatter)
        return (
            tile.rows * self.down * self.across == self.threads
            and updates == (data.outer, length, data.inner)
            and data.outer % tile.rows == data.inner % tile.columns == 0
        )


def spanned_length(scatter: Scatter, vector: int) -> int:
    """What whole vectors may cover of a row of updates, if it begins inside one."""
    return scatter.updates.length + (0 if _is_aligned(scatter, vector) else vector - 1)


def _is_aligned(scatter: Scatter, vector: int) -> bool:
    return scatter.is_strided or scatter.aligned_vector(vector, scatter.updates.length) == vector
