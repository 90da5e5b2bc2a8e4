"""Arithmetic on sizes, and the tunables that planners share."""

import math

from wgslbench.kernel import Capabilities, Point, Unsupported

VECTOR_BYTES = 16
# The usual size of a subgroup. Layouts aim at it, and shaders are right at any.
WARP = 32
MAX_CHUNKS = 2**16


def power_above(value: float) -> int:
    """The least power of two that is at least `value`."""
    return 1 << max(math.ceil(value) - 1, 0).bit_length()


def power_below(value: float) -> int:
    """The greatest power of two that is at most `value`, or 1."""
    return 1 << max(int(value).bit_length() - 1, 0)


def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def widest_vector(most: int, *extents: int) -> int:
    """The greatest power of two, up to `most`, that divides all `extents`."""
    return min([power_below(most), *(extent & -extent for extent in extents if extent)])


def copy_vector(count: int, itemsize: int) -> int:
    """The widest vector for copying `count` elements, where the rest of the last word is free to overwrite."""
    return widest_vector(VECTOR_BYTES // 4, math.ceil(count * itemsize / 4)) * 4 // itemsize


def workgroup_size(point: Point, device: Capabilities, default: int) -> int:
    most = min(device.max_invocations, device.max_workgroup_size[0])
    threads = point.choose("WORKGROUP_SIZE", min(default, power_below(most)))
    if threads != power_below(threads) or threads > most:
        raise Unsupported(f"WORKGROUP_SIZE must be a power of two up to {most}, not {threads}")
    return threads


def choose_count(point: Point, tunable: str, default: int, most: int) -> int:
    count = point.choose(tunable, default)
    if not 1 <= count <= most:
        raise Unsupported(f"{tunable} must be from 1 to {most:,}, not {count:,}")
    return count
