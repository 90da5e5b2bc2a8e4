"""Plan channels.wgsl."""

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, ceil_div

from ..common.halves import with_halves
from ..common.sizes import VECTOR_BYTES, clamp, power_below, workgroup_size
from .axes import WORD_BYTES, Axes, choose_vector_bytes

# A thread holds a vector of each channel in registers.
MAX_CHANNELS = 16
# The interleaved bytes for a thread to take. With more, a warp's loads spread over too many cache lines.
THREAD_BYTES = 32


def channel_axes(axes: Axes) -> tuple[int, int] | None:
    """The axes of the channels and of the pixels, if one tensor interleaves a few and each plane is whole words."""
    x_order = axes.x_order
    if axes.keeps_innermost:
        return None
    ways = [(x_order[0], 0)] * (x_order[1] == 0) + [(0, 1)] * (x_order[0] == 1)
    legal = [
        (channels, pixels)
        for channels, pixels in ways
        if channels not in axes.varying
        and axes.extents[channels] <= MAX_CHANNELS
        and axes.alignment([pixels], axes.per_word) == axes.per_word
    ]
    return min(legal, key=lambda way: axes.extents[way[0]], default=None)


def suits_channels(problem: Problem, device: Capabilities) -> bool:
    """Few enough channels, and planes long enough for a warp to move whole cache lines."""
    axes = Axes.of(problem).nominal()
    if not (found := channel_axes(axes)):
        return False
    pixel_bytes, plane_bytes = (axes.extents[axis] * axes.itemsize for axis in found)
    return pixel_bytes <= THREAD_BYTES and plane_bytes >= device.profile.cache_line_bytes


def plan_channels(problem: Problem, device: Capabilities, point: Point) -> Plan:
    axes = Axes.of(problem)
    found = channel_axes(axes)
    assert found
    channel_axis, pixel_axis = found
    channels, is_split = axes.extents[channel_axis], pixel_axis == 0
    wanted = choose_vector_bytes(point, clamp(power_below(THREAD_BYTES / channels), WORD_BYTES, VECTOR_BYTES))
    width, threads = axes.alignment([pixel_axis], axes.width(wanted)), workgroup_size(point, device, 128)

    vectors = axes.resized(pixel_axis, axes.extents[pixel_axis] // width)
    groups = vectors.resized(channel_axis, 1)
    planar, planar_strides = ("y", vectors.y_strides) if is_split else ("x", vectors.x_strides)
    sizes = groups.sizes | {f"{planar}_stride{axis}": stride for axis, stride in enumerate(planar_strides)}
    constants = {
        "RANK": axes.rank,
        "WORKGROUP_SIZE": threads,
        "CHANNELS": channels,
        "ELEMENT_BYTES": axes.itemsize,
        "VECTOR_BYTES": width * axes.itemsize,
    }
    dispatch = Dispatch(
        "channels.wgsl",
        {"block": ceil_div(groups.size, threads)},
        constants,
        entry_point="split" if is_split else "join",
        sizes=sizes | {"plane_stride": planar_strides[channel_axis]},
    )
    return Plan([with_halves(dispatch, problem.inputs | problem.outputs, device)])
