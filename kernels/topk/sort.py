"""Plan sort.wgsl."""

import math
from dataclasses import dataclass

from wgslbench.kernel import Capabilities, Plan, Point, Problem, Unsupported, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import CORES, PAIRED_WORKGROUP_BYTES, clamp, power_above, power_below, workgroup_size
from .merge import ranked_plan

ENTRY_BYTES = 8
# An entry's second word holds an offset in its chunk and, above that, its bin.
OFFSET_BITS = 20
MAX_CHUNK = 2**19
MIN_THREADS = 32
# The entries that a thread has registers for.
MAX_TURNS = 10
# Of each thread. Beyond this, a rougher threshold costs less than the sample.
MAX_DRAWS = 4
# Where a line is sorted in several tiles, larger ones gain less than the parallelism that they cost.
TILE_ENTRIES = 2048
# What one core gets through in the time that the merge's dispatch costs.
DISPATCH_ELEMENTS = 60_000
FEW_LINES = 16


@dataclass(frozen=True)
class Workgroup:
    threads: int
    groups: int
    row_bins: int
    room: int
    """For entries."""

    def constants(self) -> dict[str, int]:
        return {"OFFSET_BITS": OFFSET_BITS, "GROUPS": self.groups, "ROW_BINS": self.row_bins, "AT_ONCE": 8}


def wanted_chunks(lines: Lines, k: int) -> int:
    """Merging searches every run for every entry, so it pays only on a few long lines."""
    chunks = min(lines.length // (14 * k), 16 if lines.count <= 2 and k <= 256 else 8)
    return chunks if chunks >= 4 and lines.length > DISPATCH_ELEMENTS and lines.count <= FEW_LINES else 1


def _workgroup(device: Capabilities, point: Point, k: int, length: int, count: int) -> Workgroup:
    """For `count` chunks of `length` elements."""
    kept = min(1.6 * k, length)
    wanted = max(kept / 4, length / 32) if count >= 2 * CORES else max(kept, length / 16)
    least = 128 if length <= 1024 and k <= 128 else 256
    threads = workgroup_size(point, device, clamp(power_above(wanted), least, 1024))
    if threads < MIN_THREADS:
        raise Unsupported(f"sorting needs {MIN_THREADS} threads or more, not {threads}")
    groups = min(32 if kept <= 400 else 64, threads)
    nbytes = min(device.max_workgroup_bytes, PAIRED_WORKGROUP_BYTES)
    row_bins = min(clamp(power_above(2 * kept / groups), 8, 32), power_below(nbytes / 20 / groups))
    # A group has its row of bins, a total, a splitter and a rank.
    room = (nbytes - groups * (4 * row_bins + 20) - 128) // ENTRY_BYTES
    return Workgroup(threads, groups, row_bins, min(room, MAX_TURNS * threads))


def _sample(workgroup: Workgroup, k: int, length: int, sigmas: float) -> dict[str, int]:
    """A threshold that, by `sigmas` standard deviations, lets through at least k and at most the capacity."""
    groups, members = workgroup.groups, workgroup.threads // workgroup.groups

    def at_most(mean: float) -> float:
        """How many groups draw an element of some kind, if `mean` of them do on average."""
        return mean + sigmas * math.sqrt(mean * (1 - mean / groups)) + 1

    # Nearly half the groups should draw one of the best k.
    draws = clamp(round(0.65 * length / k), 1, min(MAX_DRAWS * members, length // groups))
    draws -= draws % members if draws > members else 0
    threshold = min(math.ceil(at_most(groups * (1 - (1 - k / length) ** draws))), groups - 1)
    share = 1 - max(1 - at_most(threshold) / groups, 0) ** (1 / draws)
    capacity = clamp(math.ceil(share * length), max(workgroup.threads, 2 * k), workgroup.room)
    return {"DRAWS": draws, "THRESHOLD": threshold, "CAPACITY": capacity}


def _plan_in_tiles(problem: Problem, workgroup: Workgroup, chunks: int) -> Plan:
    """Sort everything, where selecting would drop too little or could not hold k."""
    lines, threads = Lines.of(problem), workgroup.threads
    room = workgroup.room // threads * threads
    tiles = 1 if lines.length <= room else ceil_div(lines.length, min(room, TILE_ENTRIES))
    tiling = Tiling(lines, 1, 1, threads, 1, ceil_div(lines.length, max(tiles, chunks) * threads), 1)
    constants = {"CAPACITY": tiling.chunk_length, "DRAWS": 1, "selects": False}
    return ranked_plan(problem, "sort.wgsl", tiling, workgroup.constants() | constants)


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    chunks = max(lines.choose_chunks(point, device, wanted_chunks(lines, k)), ceil_div(lines.length, MAX_CHUNK))
    length, count = ceil_div(lines.length, chunks), lines.count * chunks
    workgroup = _workgroup(device, point, k, length, count)
    if length < 2 * k or workgroup.room < 1.8 * k:
        return _plan_in_tiles(problem, workgroup, chunks)

    threads = workgroup.threads
    vector = lines.wide_vector(4) if lines.contiguous and length >= 8 * threads else 1
    positions = ceil_div(lines.positions(vector), chunks)
    steps = ceil_div(positions, threads * (8 if vector > 1 else 16))
    tiling = Tiling(lines, vector, 1, threads, 1, ceil_div(positions, threads * steps), steps)
    # A chunk that misses tries again. If there is only one wave of workgroups, the whole dispatch waits for it.
    sample = _sample(workgroup, k, tiling.chunk_length, sigmas=3 if 4 < count < 2 * CORES else 2.3)
    return ranked_plan(problem, "sort.wgsl", tiling, workgroup.constants() | sample | {"selects": True})
