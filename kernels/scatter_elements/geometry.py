"""A scatter as the shaders see it, and the sweep that all routes share."""

import math
from dataclasses import dataclass
from typing import Any

from wgslbench.kernel import Capabilities, Dispatch, Problem, Reach, ceil_div

from ..common.lines import Lines
from ..common.sizes import VECTOR_BYTES, copy_vector, widest_vector

SWEEP_THREADS = 256
Axes = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Scatter:
    data: Lines
    updates: Lines
    outer_axes: Axes
    """The extents in `indices` and in `data` of the axes before the scattered one, the fastest first."""
    inner_axes: Axes
    dtype: str
    reduction: str

    @staticmethod
    def of(problem: Problem) -> "Scatter":
        data, axis = problem.inputs["data"], problem.axis("data")
        extents = list(zip(problem.inputs["indices"].shape, data.shape, strict=True))
        outer_axes, inner_axes = _merged(extents[:axis]), _merged(extents[axis + 1 :])
        lines = Lines.of(problem, "data"), Lines.of(problem, "updates")
        return Scatter(*lines, outer_axes, inner_axes, data.dtype, problem.attrs["reduction"])

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    @property
    def words(self) -> int:
        """In one element's state."""
        return 1 if self.reduction != "mean" else 2 if self.is_float else 3

    @property
    def native_atomic(self) -> str | None:
        if self.reduction in ("none", "max", "min"):
            return "Max"
        return None if self.is_float or self.reduction == "mul" else "Add"

    def constants(self) -> dict[str, Any]:
        return {
            "OUTER": self.data.outer,
            "LENGTH": self.data.length,
            "INNER": self.data.inner,
            "UPDATE_OUTER": self.updates.outer,
            "COUNT": self.updates.length,
            "UPDATE_INNER": self.updates.inner,
            "WORDS": self.words,
            "dtype": "uint8" if self.dtype == "bool" else self.dtype,
            "reduction": self.reduction,
            "natively": self.native_atomic,
        }

    def sweep(self, duty: str, chunks: int = 1) -> Dispatch:
        size, itemsize = self.data.size, self.data.itemsize
        vector = copy_vector(size, itemsize) if duty == "copy" else widest_vector(VECTOR_BYTES // 4, size)
        vectors = ceil_div(size, vector)
        constants = self.constants() | {"duty": duty, "CHUNKS": chunks}
        constants |= {"WORKGROUP_SIZE": SWEEP_THREADS, "VECTOR": vector, "VECTORS": vectors}
        reach = dict.fromkeys(("data", "output"), Reach({"block": SWEEP_THREADS * vector}, SWEEP_THREADS * vector))
        aliases = {} if duty == "copy" else {"planes": "states"}
        return Dispatch("sweep.wgsl", {"block": ceil_div(vectors, SWEEP_THREADS)}, constants, reach, aliases)


def pair_distances(device: Capabilities, nearest: int, threads: int) -> list[int]:
    """For pending.wgsl, when `threads` threads that are `nearest` apart may aim at one element."""
    if not device.subgroups or nearest.bit_count() != 1 or threads < 8:
        return []
    return [distance for distance in (1, 2, 4, 8, 16, 32, 64) if nearest <= distance < nearest * threads]


def strides(axes: Axes, unit: int) -> list[tuple[int, int]]:
    """Each axis's extent in `indices` and stride in `data`, where the first has the stride `unit`."""
    return [(ours, unit * math.prod(theirs for _, theirs in axes[:number])) for number, (ours, _) in enumerate(axes)]


def _merged(extents: list[tuple[int, int]]) -> Axes:
    """An axis that `indices` spans in full merges with the next slower one."""
    axes = [(1, 1)]
    for ours, theirs in reversed(extents):
        if axes[-1][0] == axes[-1][1]:
            axes[-1] = (axes[-1][0] * ours, axes[-1][1] * theirs)
        else:
            axes.append((ours, theirs))
    return tuple(axes)
