"""Plan atomic.wgsl, which keeps the states in device memory."""

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, TensorType, ceil_div

from ..common.sizes import THREADS_TO_FILL, clamp, power_below, workgroup_size
from .costs import BYTES_PER_US, DISPATCH_US
from .geometry import Scatter, pair_distances, strides

# For updates that each land in another sector.
ATOMICS_PER_US = 85e3
# An exchange waits for device memory to answer, again and again if it collides.
EXCHANGE_US = 2.7


def _works_in_place(scatter: Scatter) -> bool:
    """Whether an output element is its own state."""
    return scatter.data.itemsize == 4 and scatter.reduction in ("add", "mul")


def _is_sparse(scatter: Scatter) -> bool:
    return 16 * scatter.updates.size < scatter.data.size


def cost_us(scatter: Scatter) -> float:
    data = scatter.data
    atomics = scatter.words + (scatter.native_atomic is None)
    dispatches, moved = 2, 2 * data.itemsize
    if not _works_in_place(scatter):
        dispatches = 4 if _is_sparse(scatter) else 3
        atomics += 3 * _is_sparse(scatter)
        moved += 8 * scatter.words * (not _is_sparse(scatter))
    fixed_us = dispatches * DISPATCH_US + (0 if scatter.native_atomic else EXCHANGE_US)
    return fixed_us + moved * data.size / BYTES_PER_US + atomics * scatter.updates.size / ATOMICS_PER_US


def plan(scatter: Scatter, device: Capabilities, point: Point) -> Plan:
    data, updates = scatter.data, scatter.updates
    threads = workgroup_size(point, device, 256)
    items = min(clamp(power_below(updates.size / THREADS_TO_FILL), 1, 8), updates.length)
    batches = ceil_div(updates.length, items)
    constants = scatter.constants() | {
        "WORKGROUP_SIZE": threads,
        "ITEMS": items,
        "mostly_empty": not _works_in_place(scatter) and updates.size <= 2 * data.size,
        "outer_strides": strides(scatter.outer_axes, data.length * data.inner),
        "inner_strides": strides(scatter.inner_axes, 1),
    }

    def over_updates(duty: str, states: str = "states") -> Dispatch:
        distances = pair_distances(device, updates.inner, batches) if duty == "apply" else []
        grid = {"block": ceil_div(updates.count * batches, threads)}
        own = constants | {"duty": duty, "pair_distances": distances}
        return Dispatch("atomic.wgsl", grid, own, aliases={"states": states})

    if _works_in_place(scatter):
        return Plan([scatter.sweep("copy"), over_updates("apply", states="output")])
    if _is_sparse(scatter):
        dispatches = [scatter.sweep("copy"), *map(over_updates, ("clear", "apply", "finish"))]
    else:
        dispatches = [scatter.sweep("clear"), over_updates("apply"), scatter.sweep("finish")]
    return Plan(dispatches, {"states": TensorType((scatter.words, data.size), "uint32")})
