"""Plan tile.wgsl."""

import math

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Reach, Unsupported

from ..common.halves import fits_in_halves, with_halves
from ..common.sizes import choose_count, workgroup_size
from . import costs
from .axes import Axes, ByAxis, choose_vector_bytes, dense_strides
from .box import Box
from .padding import pad_every
from .tiling import Tiling

MAX_TILE_BYTES = 2**16
# The shader unrolls a thread's loads and stores.
MAX_BYTES_PER_THREAD = 512


def plan_tile(problem: Problem, device: Capabilities, point: Point) -> Plan:
    axes = Axes.of(problem)
    best = costs.best_tile(axes.nominal(), device.profile)
    tile_bytes = choose_count(point, "TILE_BYTES", best.tile_bytes, MAX_TILE_BYTES)
    box = Box.around(axes, tile_bytes, device.profile)
    tiling = Tiling.of(box, choose_vector_bytes(point, best.vector_bytes), device.profile)
    if tiling.is_ragged and not fits_in_halves(problem.inputs["x"], device):
        tiling = tiling.without_seams()
    threads = workgroup_size(point, device, min(tiling.threads, device.max_invocations))
    if math.prod(tiling.extents) * axes.itemsize > MAX_BYTES_PER_THREAD * threads:
        raise Unsupported(f"the tile is too large for {threads} threads")

    in_x, in_y = box.in_x, box.in_y
    numbered = {"X_RUN": in_x.run_axes, "X_ROWS": in_x.row_axes, "Y_RUN": in_y.run_axes, "Y_ROWS": in_y.row_axes}
    constants = axes.gather_constants(tiling.width) | {
        "box": box.extents,
        "numberings": {
            name: (dense_strides(tiling.extents, order), tiling.extents, tiling.count(order))
            for name, order in numbered.items()
        },
        "WORKGROUP_SIZE": threads,
        "X_ALIGNMENT": tiling.x_alignment,
        "IS_RAGGED": tiling.is_ragged,
        "UNIT": tiling.unit,
        "EDGE_AXIS": tiling.edge_axis,
        "THREADS_PER_ROW": tiling.threads_per_row,
        "BUNDLE": tiling.bundle,
        "PAD_EVERY": pad_every(tiling),
    }
    scale = axes.itemsize // problem.inputs["x"].itemsize
    reach = {"y": _reach(tiling, axes.y_strides, scale)}
    # A seam may come from anywhere in x.
    if not tiling.is_ragged:
        reach["x"] = _reach(tiling, axes.x_strides, scale)
    dispatch = Dispatch("tile.wgsl", box.grid, constants, reach, sizes=axes.sizes)
    return Plan([with_halves(dispatch, problem.inputs | problem.outputs, device)])


def _reach(tiling: Tiling, strides: ByAxis, scale: int) -> Reach:
    """`scale` of the tensor's elements make one of the axes'."""
    box = tiling.box
    steps = {name: box.extents[axis] * strides[axis] * scale for axis, name in enumerate(box.grid)}
    last = sum((extent - 1) * stride for extent, stride in zip(box.extents, strides, strict=True))
    # Loads and stores both go up to two vectors past the end of a run.
    return Reach(steps, (last + 1 + 2 * tiling.load_width) * scale)
