"""Estimate what `tile` and `gather` cost beyond a copy, to choose between them and among their sizes.

A cost is a weighted sum of counts. The tuning profile has the weights, and says what each count is.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from wgslbench.kernel import Profile, ceil_div

from ..common.sizes import clamp, power_below
from .axes import VECTOR_SIZES, Axes
from .box import Box
from .tiling import Tiling

GATHER_THREADS = 256
TILE_SIZES = (2048, 4096, 8192)
# The estimates are rough, so on a plain matrix another tile must promise this much less than the usual one.
USUAL_TILE_DISCOUNT = 0.8


class Choice(NamedTuple):
    cost: float
    vector_bytes: int
    tile_bytes: int = 0


@lru_cache(maxsize=64)
def best_tile(axes: Axes, profile: Profile) -> Choice:
    # The usual tile has runs of a cache line both ways, unless that leaves a core fewer than two workgroups.
    square = profile.cache_line_bytes * axes.width(profile.cache_line_bytes)
    usual = clamp(
        power_below(min(axes.size * axes.itemsize / profile.cores / 2, square)), TILE_SIZES[0], TILE_SIZES[-1]
    )
    choices = []
    for tile_bytes in TILE_SIZES:
        box = Box.around(axes, tile_bytes, profile)
        is_matrix = len(box.in_x.run_axes) == len(box.in_y.run_axes) == 1
        for vector_bytes in VECTOR_SIZES:
            cost = _weighed(tile_counts(Tiling.of(box, vector_bytes, profile)), profile.tile_costs)
            is_usual = is_matrix and (tile_bytes, vector_bytes) == (usual, VECTOR_SIZES[0])
            choices.append(Choice(cost * (USUAL_TILE_DISCOUNT if is_usual else 1), vector_bytes, tile_bytes))
    return min(choices, key=lambda choice: choice.cost)


def best_gather(axes: Axes, profile: Profile) -> Choice:
    counts = {nbytes: gather_counts(axes, axes.width(nbytes), profile) for nbytes in VECTOR_SIZES}
    return min(Choice(_weighed(counts[nbytes], profile.gather_costs), nbytes) for nbytes in VECTOR_SIZES)


def tile_counts(tiling: Tiling) -> dict[str, float]:
    box, threads, lanes = tiling.box, tiling.threads, tiling.profile.lanes
    workgroups = math.prod(box.grid.values()) / tiling.profile.cores
    stores = workgroups * ceil_div(tiling.tasks, lanes) * tiling.bundle
    further_axes = sum(tiling.extents[axis] > 1 for axis in box.in_y.run_axes[1:])
    per_thread = ceil_div(tiling.tasks, threads) * tiling.bundle * tiling.width
    seams = box.in_y.rows * tiling.unit // tiling.width * tiling.is_ragged
    return {
        "tile": 1,
        "warp": workgroups * threads / lanes,
        "shifted_load": workgroups * ceil_div(tiling.loads, lanes) * (tiling.x_alignment < tiling.load_width),
        "store": stores,
        "ragged_store": stores * tiling.is_ragged,
        "element": stores * tiling.width / (1 if tiling.is_ragged else tiling.bundle),
        "division": stores * tiling.width * further_axes,
        "y_row": workgroups * box.in_y.rows,
        "serial_element": per_thread,
        "serial_division": per_thread * further_axes,
        "serial_seam": ceil_div(seams, threads) * tiling.width,
    }


def gather_counts(axes: Axes, width: int, profile: Profile) -> dict[str, float]:
    per_core, line = axes.size / profile.cores, axes.width(profile.cache_line_bytes)
    loads, block = per_core / profile.lanes, GATHER_THREADS * width
    return {
        "store": loads / width,
        "carry": loads * axes.rank * (axes.extents[0] < width),
        "cache_line": loads * min(profile.lanes, _lines_in_x(axes, profile.lanes * width, line)),
        "excess_line": per_core * (_lines_in_x(axes, block, line) / block - 1 / line),
        "serial_element": width,
    }


def _lines_in_x(axes: Axes, count: int, line: int) -> float:
    """About how many cache lines of x, of `line` elements each, hold `count` neighbouring elements of y."""
    x_strides, y_strides = axes.x_strides, axes.y_strides
    clusters, span = 1.0, 1.0
    for axis in axes.x_order:
        extent = min(max(count / y_strides[axis], 1), axes.extents[axis])
        if x_strides[axis] < span + line:
            span += (extent - 1) * x_strides[axis]
        else:
            clusters *= extent
    return clusters * (1 + (span - 1) / line)


def _weighed(counts: dict[str, float], weights: dict[str, float]) -> float:
    return sum(counts[name] * weight for name, weight in weights.items())
