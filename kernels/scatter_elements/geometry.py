"""A scatter as the shaders see it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from wgslbench.kernel import Capabilities, Problem, varies

from ..common.keys import key_constants
from ..common.sizes import power_above, power_below, widest_vector
from . import REDUCTIONS

# WebGPU allows subgroups of up to this many threads.
MAX_LANES = 128
# Fewer threads than this on one atomic cost less than the shuffles that would combine them.
MIN_PAIRED_THREADS = 8
GATHERING_THREADS = 32
# Rounding up a shorter axis wastes too little to be worth another shader.
MIN_HALF_STEP_LENGTH = 1024


class Box(NamedTuple):
    """A tensor as the extents before, along and after the axis. A row is one of the `outer`, a column of `inner`."""

    outer: int
    length: int
    inner: int

    @property
    def size(self) -> int:
        return self.outer * self.length * self.inner


# Extents in `indices` and in `data`, the fastest axis first.
Axes = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Scatter:
    data: Box
    updates: Box
    outer_axes: Axes
    inner_axes: Axes
    dtype: str
    reduction: str
    has_signed_indices: bool
    is_general: bool

    @staticmethod
    def of(problem: Problem) -> "Scatter":
        data, indices, axis = problem.inputs["data"], problem.inputs["indices"], problem.axis("data")
        extents = list(zip(indices.shape, data.shape, strict=True))
        return Scatter(
            _box(data.shape, axis),
            _box(indices.shape, axis),
            _merged(extents[:axis]),
            _merged(extents[axis + 1 :]),
            "uint8" if data.dtype == "bool" else data.dtype,
            problem.attrs["reduction"],
            indices.dtype != "uint32",
            problem.is_general,
        )

    @cached_property
    def nominal(self) -> "Scatter":
        """What constants are chosen for: this scatter, or for a range the one with the next powers of two."""
        if not self.is_general:
            return self
        data, updates = (Box(*(int(power_above(extent)) for extent in box)) for box in (self.data, self.updates))
        # The length decides what fits in workgroup memory, so it has a step between two powers.
        if data.length >= MIN_HALF_STEP_LENGTH and 4 * self.data.length <= 3 * data.length:
            data = data._replace(length=data.length // 4 * 3)
        return replace(self, data=data, updates=updates, outer_axes=(), inner_axes=(), is_general=False)

    @property
    def is_strided(self) -> bool:
        return self.nominal.data.inner > 1

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    @property
    def words(self) -> int:
        """In one element's state."""
        return 1 if self.reduction != "mean" else 2 if self.is_float else 3

    @property
    def needs_exchange(self) -> bool:
        """Whether WGSL has no atomic for the reduction."""
        return self.reduction == "mul" or (self.is_float and self.reduction in ("add", "mean"))

    def aligned_vector(self, most: int, *extents: int) -> int:
        """The widest vector that is sure to divide the extents."""
        if not self.is_general:
            return widest_vector(most, *extents)
        # All or nothing, which makes two shaders at most.
        most = power_below(most)
        return 1 if any(varies(extent) or extent % most for extent in extents) else most

    def constants(self) -> dict[str, Any]:
        """For reduction.wgsl and indices.wgsl."""
        names = {name.upper(): number for number, name in enumerate(REDUCTIONS)}
        own = {"REDUCTION": names[self.reduction.upper()], "WORDS": self.words}
        return names | key_constants(self.dtype) | own | {"HAS_SIGNED_INDICES": self.has_signed_indices}

    def sizes(self) -> dict[str, int]:
        return self.data._asdict() | {"count": self.updates.length, "pitch": self.updates.inner}


def renumbering(name: str, axes: list[tuple[int, int]]) -> dict[str, int]:
    """The sizes for the macro in indices.wgsl. Each axis has the extent to number from, and the one to number to."""
    sizes = {f"{name}_last": axes[-1][1]}
    for axis, (source, target) in enumerate(axes[:-1]):
        sizes |= {f"{name}_from{axis}": source, f"{name}_to{axis}": target}
    return sizes


def pairing(device: Capabilities, stride: int, threads: int) -> dict[str, int]:
    """For pending.wgsl, when `threads` threads that are `stride` apart may aim at one element."""
    pairs = device.subgroups and stride.bit_count() == 1 and threads >= MIN_PAIRED_THREADS
    return {"PAIR_STRIDE": stride, "PAIR_SPAN": min(stride * threads, MAX_LANES) if pairs else stride}


def gathering(device: Capabilities, stride: int, threads: int, workgroup_size: int) -> dict[str, int]:
    """The same for gather.wgsl, which leaves about a subgroup's worth of threads."""
    kept = stride * max(GATHERING_THREADS // stride, 1)
    return pairing(device, stride, min(threads, workgroup_size // stride)) | {
        "GATHER_STRIDE": min(kept, workgroup_size)
    }


def _box(shape: tuple[int, ...], axis: int) -> Box:
    return Box(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def _merged(extents: list[tuple[int, int]]) -> Axes:
    """An axis that `indices` spans in full merges with the next slower one."""
    axes = [(1, 1)]
    for ours, theirs in reversed(extents):
        if axes[-1][0] == axes[-1][1]:
            axes[-1] = (axes[-1][0] * ours, axes[-1][1] * theirs)
        else:
            axes.append((ours, theirs))
    return tuple(axes)
