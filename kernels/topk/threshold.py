"""Plan threshold.wgsl."""

from wgslbench.kernel import Capabilities, Plan, Point, Problem, Unsupported, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import CORES, SECTOR_BYTES, choose_count, clamp, power_above, power_below, workgroup_size
from . import sort
from .merge import ranked_plan

MAX_K = 256
# A standing has 30 bits for an index, padding included.
MAX_LENGTH = 2**29
# 1,024 threads have registers for this many vectors each.
MAX_ITEMS = 17
# A tie or a sorted line puts a whole vector among the survivors, so wider ones would make those slow.
MAX_VECTOR = 4
# Up to here, a thread stores its survivors straight from registers.
MAX_DIRECT_ITEMS = 5
BLOCK = 8
# Where strided lines outnumber the cores, this leaves a workgroup room for four of them side by side.
MAX_STRIDED_TEAM = 256
# What one core gets through in the time that the merge's dispatch costs.
DISPATCH_ELEMENTS = 56_000
DISPATCH_SECTORS = 6_000


def is_eligible(problem: Problem, device: Capabilities) -> bool:
    k = problem.attrs["k"]
    return bool(
        1 < k <= min(MAX_K, device.max_invocations // 2) and max(32, 2 * k) < Lines.of(problem).length <= MAX_LENGTH
    )


def is_preferred(problem: Problem, device: Capabilities) -> bool:
    """Ranking costs the square of k for each line or chunk, which only a few of them can afford."""
    lines, k = Lines.of(problem), problem.attrs["k"]
    return bool(k <= (102 if lines.count <= 2 * CORES and sort.wanted_chunks(lines, k) == 1 else 64))


def _chunks(lines: Lines, k: int) -> int:
    """Split when a few workgroups would each have too much to read."""
    sectors = lines.length * min(lines.inner * lines.itemsize / SECTOR_BYTES, 1)
    is_long = lines.length > DISPATCH_ELEMENTS if lines.contiguous else sectors > DISPATCH_SECTORS
    if not lines.contiguous and lines.count > CORES and lines.length > MAX_STRIDED_TEAM * MAX_ITEMS:
        # Smaller teams leave room for a sector's worth of columns.
        return ceil_div(lines.length, 64 * MAX_ITEMS)
    if not is_long or lines.count > CORES // 2:
        return 1
    return clamp(min(CORES // lines.count, lines.length // (16 * k)), 2, 16)


def _team(lines: Lines, k: int, positions: int, vector: int, groups: int, is_busy: bool) -> int:
    if is_busy:
        return max(power_above(positions / (9 if vector > 1 else MAX_ITEMS)), groups)
    # With cores to spare, more threads shorten the ranking, and hide the latency of strided loads.
    least = 8 if lines.count <= CORES and vector == 1 else 4
    per_group = least if lines.contiguous else clamp(power_below(positions / 128), least, 16)
    useful = power_above(positions / (4 if lines.count > CORES else 2 if k <= 12 or positions > 256 else 1))
    if not lines.contiguous and lines.count > CORES:
        useful = min(useful, MAX_STRIDED_TEAM)
    return max(power_above(positions / MAX_ITEMS), min(per_group * groups, useful), groups)


def _line_bytes(team: int, groups: int, capacity: int) -> int:
    """Of workgroup memory."""
    return 8 * team + 10 * groups + 14 * capacity + 128


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    chunks = lines.choose_chunks(point, device, _chunks(lines, k))
    is_busy = lines.count * chunks > 4 * CORES
    # A few more groups than k leave about 2k survivors. Ranking either costs the square of their number.
    groups = power_above(choose_count(point, "GROUPS", max(power_above(1.25 * k), 16 if is_busy else 32), 1024))
    is_wide = lines.contiguous and lines.length / chunks >= (16 * groups if is_busy else 2048)
    vector = lines.wide_vector(MAX_VECTOR) if is_wide else 1
    positions = lines.positions(vector)
    team = _team(lines, k, ceil_div(positions, chunks), vector, groups, is_busy)
    columns = lines.columns(1, min(power_above(lines.count * chunks / CORES), 4 if lines.length <= 1024 else 8))
    threads = workgroup_size(point, device, clamp(power_above(team * columns), 64 if is_busy else 32, 1024))
    team, groups = min(team, threads), min(groups, threads)
    if groups < max(k, BLOCK):
        raise Unsupported(f"k = {k} needs more than {groups} groups of threads")

    capacity = ceil_div(max(vector, 3) * k + 16, BLOCK) * BLOCK
    most_lines = clamp(device.max_workgroup_bytes // _line_bytes(team, groups, capacity), 1, threads // team)
    columns = min(columns, most_lines)
    items = ceil_div(positions, team * max(chunks, ceil_div(positions, team * MAX_ITEMS)))
    tiling = Tiling(lines, vector, columns, team, min(most_lines // columns, lines.outer), items, 1)
    constants = {"GROUPS": groups, "CAPACITY": capacity, "shortlists": vector > 1 or items > MAX_DIRECT_ITEMS}
    # Spare threads share the counting for each survivor.
    split = min(power_below(team / (1.5 * k)), 4) if device.subgroups and not is_busy else 1
    return ranked_plan(problem, "threshold.wgsl", tiling, constants | {"LINES": tiling.rows * columns, "SPLIT": split})
