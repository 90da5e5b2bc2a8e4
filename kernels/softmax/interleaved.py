"""Lay a workgroup over all the strided rows of one `outer`. `interleaved.wgsl` is the other half."""

from dataclasses import replace

from wgslbench.kernel import Capabilities, Point, Profile, ceil_div, varies

from ..common.rows import Layout, Rows
from ..common.sizes import WARP, clamp, power_above, power_below, workgroup_size
from .layouts import SMALL, SPLIT_COST, USUAL_ELEMENTS, held_items

# Each part of a vector costs a thread registers, and trips through workgroup memory.
MAX_VECTOR = 2
# With cores for fewer workgroups than this part of them, tiles that share out `inner` are quicker.
LEAST_CORE_SHARE = 1 / 3
# Shorter rows fit the registers of a tile, idle threads and all.
LEAST_LENGTH = 1000
# On such rows a split costs about so many dispatches' time, besides its second read.
MAX_DISPATCHES = 1.5


def is_possible(rows: Rows) -> bool:
    """The shader is compiled for `inner`, and the least workgroup has a thread for each row."""
    return not varies(rows.inner) and 1 < rows.inner <= WARP


def fills(rows: Rows, profile: Profile) -> bool:
    """Whether a workgroup for each `outer` keeps enough cores busy."""
    return bool(rows.nominal.outer >= LEAST_CORE_SHARE * profile.cores)


def suits(rows: Rows, profile: Profile) -> bool:
    """Long rows in a narrow `inner` that tiles, which are a power of two wide, would leave threads idle on."""
    nominal = replace(rows.nominal, inner=rows.inner)
    is_awkward = rows.inner.bit_count() > 1 and rows.inner * rows.itemsize <= 2 * profile.sector_bytes
    is_large = nominal.length >= LEAST_LENGTH and nominal.size > SMALL * profile.threads_to_fill
    beyond_split = nominal.size / nominal.outer - SPLIT_COST * nominal.size / profile.cores
    beats_split = beyond_split <= MAX_DISPATCHES * profile.elements_per_dispatch
    return bool(is_awkward and is_large and beats_split and fills(rows, profile))


def layout(rows: Rows, device: Capabilities, point: Point) -> Layout:
    """Of the runs of memory that the rows fill, as if those were contiguous rows."""
    runs = replace(rows, length=rows.length * rows.inner, inner=1)
    nominal = runs.nominal
    vector = max(runs.aligned_vector(MAX_VECTOR), 4 // rows.itemsize)
    elements = USUAL_ELEMENTS * (1 if nominal.outer <= device.profile.cores else 2)
    most = workgroup_size(point, device, clamp(power_above(nominal.length / elements), 256, 1024))
    threads = rows.inner * power_below(most / rows.inner)
    needed = ceil_div(nominal.positions(vector), threads)
    items = held_items(needed, vector)
    steps = ceil_div(runs.positions(vector), threads * items) if needed > items else 1
    return Layout(runs, vector, 1, threads, 1, items, steps, loops=needed > items)
