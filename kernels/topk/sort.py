"""Plan sort.wgsl."""

from wgslbench.kernel import Capabilities, Plan, Point, Problem, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import CORES, clamp, power_above, power_below, workgroup_size
from .merge import ranked_plan

ENTRY_BYTES = 8
# Kept free of entries, for the histogram.
HISTOGRAM_BYTES = 4400
MAX_SORT_ITEMS = 11
# Where all entries are kept, larger sorts gain less than the parallelism that they cost.
TILE_ENTRIES = 2560
# What one core gets through in the time that the merge's dispatch costs.
DISPATCH_ELEMENTS = 12_000


def _chunks(lines: Lines, k: int) -> int:
    if lines.length <= DISPATCH_ELEMENTS:
        return 1
    return clamp(min(CORES // lines.count, lines.length // max(2 * k, 2048)), 1, 16)


def _threads(entries: int, length: int, is_busy: bool) -> int:
    """For sorting `entries` out of `length` elements. Each doubling adds a level of merging."""
    wanted = max(entries / 5, length / 16) if is_busy else max(entries / 3, length / 8)
    return clamp(power_above(wanted), 32, 1024 if length > 32_000 else 512)


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    room = (device.max_workgroup_bytes - HISTOGRAM_BYTES) // ENTRY_BYTES
    chunks = lines.choose_chunks(point, device, _chunks(lines, k))
    # With some slack over k, selection can stop a digit earlier.
    entries, length = k + k // 16 + 8, ceil_div(lines.length, chunks)
    if entries > room or lines.length <= 2 * entries:
        entries = length = min(lines.length, room, TILE_ENTRIES)
    default = min(_threads(entries, length, lines.count * chunks >= 2 * CORES), power_below(room))
    threads = workgroup_size(point, device, default)
    # An odd count spreads the threads' entries over the banks.
    items = min(ceil_div(entries, threads) | 1, (clamp(room // threads, 1, MAX_SORT_ITEMS) - 1) | 1)
    if not k <= threads * items < length:
        tiling = Tiling(lines, 1, 1, threads, 1, items, 1)
        return ranked_plan(problem, "sort.wgsl", tiling, {"SORT_ITEMS": items, "selects": False})

    vector = lines.aligned_vector(4) if lines.contiguous else 1
    steps = ceil_div(length, threads * 8)
    tiling = Tiling(lines, vector, 1, threads, 1, ceil_div(length, threads * steps * vector), steps)
    digit_bits = clamp(2 * (threads.bit_length() - 1), 1, 10)
    return ranked_plan(problem, "sort.wgsl", tiling, {"SORT_ITEMS": items, "selects": True, "DIGIT_BITS": digit_bits})
