"""Plan sort.wgsl."""

from wgslbench.kernel import Capabilities, Plan, Point, Problem, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import CORES, choose_count, clamp, power_above, power_below, workgroup_size
from .merge import ranked_plan

ENTRY_BYTES = 8
# Kept free of entries, for the histogram.
HISTOGRAM_BYTES = 4400
MAX_SORT_ITEMS = 11


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    room = (device.max_workgroup_bytes - HISTOGRAM_BYTES) // ENTRY_BYTES
    # With some slack over k, selection can stop a digit earlier.
    wanted = k + k // 16 + 8
    selects = wanted <= room and lines.length > 2 * wanted
    spread = min(CORES // lines.count, lines.length // max(2 * k, 2048)) if lines.length > 12_000 else 1
    chunks = choose_count(point, "CHUNKS", clamp(spread, 1, 16), 2**16)
    length = ceil_div(lines.length, chunks)
    entries = wanted if selects else min(lines.length, room, 2560)
    threads = (
        max(entries / 5, length / 16 if selects else 0)
        if lines.count * chunks >= 2 * CORES
        else max(entries / 3, length / 8)
    )
    threads = workgroup_size(point, device, clamp(min(power_above(threads), power_below(room)), 32, 1024 if length > 32_000 else 512))
    # An odd count spreads the threads' entries over the banks.
    most = (min(room // threads, MAX_SORT_ITEMS) - 1) | 1
    items = min(ceil_div(entries, threads) | 1, most)
    if not selects or threads * items < k or length <= threads * items:
        tiling = Tiling(lines, 1, 1, threads, 1, items, 1)
        return ranked_plan(problem, "sort.wgsl", tiling, {"SORT_ITEMS": items, "selects": False})

    vector = lines.aligned_vector(4) if lines.contiguous else 1
    steps = ceil_div(length, threads * 8)
    tiling = Tiling(lines, vector, 1, threads, 1, ceil_div(length, threads * steps * vector), steps)
    digit_bits = min(10, 2 * (threads.bit_length() - 1))
    return ranked_plan(
        problem, "sort.wgsl", tiling, {"SORT_ITEMS": items, "selects": True, "DIGIT_BITS": digit_bits}
    )
