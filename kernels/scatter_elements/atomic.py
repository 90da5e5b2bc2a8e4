"""Plan atomic.wgsl, which keeps the states in device memory."""

from wgslbench.kernel import (
    WINDOW_SLACK_BYTES,
    Capabilities,
    Dispatch,
    Plan,
    Point,
    Reach,
    TensorType,
    ceil_div,
    padded,
)

from ..common.sizes import THREADS_TO_FILL, clamp, power_below, workgroup_size
from .costs import BYTES_PER_US, DISPATCH_US
from .geometry import Scatter, pair_distances, strides

# For updates that each land in another sector.
ATOMICS_PER_US = 85e3
# An exchange waits for device memory to answer, again and again if it collides.
EXCHANGE_US = 2.7
SPARSE_DUTIES = ("clear", "apply", "finish")


def slices_of(scatter: Scatter, device: Capabilities) -> list[range]:
    """Parts of the output that are done in turn. There are none if the states and the indices each fit a binding."""
    size, state_bytes = scatter.data.size, 4 * scatter.words
    whole_bytes = padded(max(state_bytes * size, 4 * scatter.updates.size))
    if not scatter.updates.size or whole_bytes <= device.max_binding_bytes:
        return []
    length = (device.max_binding_bytes - WINDOW_SLACK_BYTES) // state_bytes
    return [range(start, min(start + length, size)) for start in range(0, size, length)]


def _works_in_place(scatter: Scatter, slices: list[range]) -> bool:
    """Whether an output element is its own state."""
    return not slices and scatter.data.itemsize == 4 and scatter.reduction in ("add", "mul")


def _sparse_passes(scatter: Scatter, slices: list[range]) -> list[tuple[str, range | None]]:
    """Each pass's duty and slice, if only the states that updates aim at are touched. Otherwise none."""
    if slices:
        return [(duty, part) for part in slices for duty in SPARSE_DUTIES]
    return [(duty, None) for duty in SPARSE_DUTIES] if 16 * scatter.updates.size < scatter.data.size else []


def cost_us(scatter: Scatter, device: Capabilities) -> float:
    data, slices = scatter.data, slices_of(scatter, device)
    atomics, moved = scatter.words + (scatter.native_atomic is None), 2 * data.itemsize
    if _works_in_place(scatter, slices):
        dispatches = 2
    elif passes := _sparse_passes(scatter, slices):
        dispatches = 1 + len(passes)
        atomics += 3
    else:
        dispatches = 3
        moved += 8 * scatter.words
    reread_bytes = len(SPARSE_DUTIES) * len(slices) * (4 + data.itemsize) * scatter.updates.size
    fixed_us = dispatches * DISPATCH_US + (0 if scatter.native_atomic else EXCHANGE_US)
    moving_us = (moved * data.size + reread_bytes) / BYTES_PER_US
    return fixed_us + moving_us + atomics * scatter.updates.size / ATOMICS_PER_US


def plan(scatter: Scatter, device: Capabilities, point: Point) -> Plan:
    data, updates, slices = scatter.data, scatter.updates, slices_of(scatter, device)
    in_place = _works_in_place(scatter, slices)
    threads = workgroup_size(point, device, 256)
    # With one item for each thread, a workgroup's updates lie together, so they can be bound in windows.
    items = 1 if slices else min(clamp(power_below(updates.size / THREADS_TO_FILL), 1, 8), updates.length)
    batches = ceil_div(updates.length, items)
    constants = scatter.constants() | {
        "WORKGROUP_SIZE": threads,
        "ITEMS": items,
        "mostly_empty": not in_place and updates.size <= 2 * data.size,
        "outer_strides": strides(scatter.outer_axes, data.length * data.inner),
        "inner_strides": strides(scatter.inner_axes, 1),
    }

    def over_updates(duty: str, part: range | None = None) -> Dispatch:
        distances = pair_distances(device, updates.inner, batches) if duty == "apply" else []
        grid = {"block": ceil_div(updates.count * batches, threads)}
        own = constants | {"duty": duty, "pair_distances": distances, "slice": part}
        reach: dict[str, Reach] = {}
        if part:
            reach |= dict.fromkeys(("indices", "updates"), Reach({"block": threads}, threads))
            reach |= dict.fromkeys(("data", "output"), Reach({}, len(part), part.start))
        return Dispatch("atomic.wgsl", grid, own, reach, {"states": "output"} if in_place else {})

    if in_place:
        return Plan([scatter.sweep("copy"), over_updates("apply")])
    if passes := _sparse_passes(scatter, slices):
        dispatches = [scatter.sweep("copy"), *(over_updates(duty, part) for duty, part in passes)]
    else:
        dispatches = [scatter.sweep("clear"), over_updates("apply"), scatter.sweep("finish")]
    return Plan(dispatches, {"states": TensorType((scatter.words, len(slices[0]) if slices else data.size), "uint32")})
