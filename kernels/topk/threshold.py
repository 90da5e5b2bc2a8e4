"""Plan threshold.wgsl."""

from wgslbench.kernel import Capabilities, Plan, Point, Problem, Unsupported, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import CORES, SECTOR_BYTES, choose_count, clamp, power_above, power_below, workgroup_size
from .merge import ranked_plan

MAX_K = 256
# The pending mask has a bit for each item, and 1,024 threads have registers for about half of that.
MAX_ITEMS = 16
# A tie or a sorted line puts a whole vector among the survivors, so wider ones would make those slow.
MAX_VECTOR = 4
# What one core reads in the time that the merge's dispatch costs.
DISPATCH_BYTES = 224 * 2**10
ENTRY_BYTES = 8


def is_eligible(problem: Problem, device: Capabilities) -> bool:
    return problem.attrs["k"] <= min(MAX_K, device.max_invocations // 2)


def _groups(k: int) -> int:
    """A few more groups than k leave about 2k survivors. Ranking either costs the square of their number."""
    return max(power_above(1.25 * k), 8)


def _chunks(lines: Lines, k: int) -> int:
    """Split when a few workgroups would each have too much to read."""
    touched = lines.length * min(
        lines.inner * lines.itemsize, SECTOR_BYTES, 4 if lines.contiguous else SECTOR_BYTES
    )
    if lines.count >= CORES // 2 or touched <= DISPATCH_BYTES:
        return 1
    return clamp(min(CORES // lines.count, lines.length // (16 * k)), 2, 32)


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    groups = choose_count(point, "GROUPS", _groups(k), 1024)
    if lines.length <= max(groups, 2 * k):
        return _plan_without_threshold(problem, device, point)

    chunks = choose_count(point, "CHUNKS", _chunks(lines, k), 2**16)
    length = ceil_div(lines.length, chunks)
    is_busy = lines.count * chunks >= 4 * CORES
    vector = (
        lines.wide_vector(MAX_VECTOR)
        if lines.contiguous and length >= (8 * groups if is_busy else 4096)
        else 1
    )
    vector = min(vector, point.choose("VECTOR", vector))
    across = clamp(power_below(lines.count * chunks / CORES), 1, SECTOR_BYTES // lines.itemsize)
    items = 16 // vector * (2 if vector > 1 else 1) if is_busy else 4
    team = point.choose("TEAM", max(groups, power_above(length / vector / min(1.125 * items, MAX_ITEMS))))
    columns = choose_count(point, "COLUMNS", lines.columns(1, across), 1024)
    threads = workgroup_size(point, device, clamp(power_above(team * columns), 128 if is_busy else 32, 1024))
    if threads < groups or groups < k:
        raise Unsupported(f"k = {k} needs a team of at least {_groups(k)} threads")

    capacity = ceil_div(max(vector, 3) * k + 16, 8) * 8
    team = min(max(team, groups), threads)
    while team > groups and team * columns > threads:
        team //= 2
    # Fewer lines to a workgroup, until their arrays fit.
    while (
        threads // team * (team + capacity + 4) * ENTRY_BYTES > device.max_workgroup_bytes - 64
        and threads > team
    ):
        threads //= 2
    columns = min(columns, threads // team)
    chunks = max(chunks, ceil_div(lines.positions(vector), team * MAX_ITEMS))
    items = ceil_div(lines.positions(vector), team * chunks)
    tiling = Tiling(lines, vector, columns, team, threads // (team * columns), items, 1)
    return ranked_plan(problem, "threshold.wgsl", tiling, {"GROUPS": groups, "CAPACITY": capacity})


def _plan_without_threshold(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    capacity = ceil_div(lines.length, 8) * 8
    threads = workgroup_size(point, device, clamp(power_above(capacity), 128, 512))
    team = min(threads, power_above(capacity))
    columns = lines.columns(1, threads // team)
    tiling = Tiling(lines, 1, columns, team, threads // (team * columns), ceil_div(capacity, team), 1)
    return ranked_plan(problem, "threshold.wgsl", tiling, {"GROUPS": 0, "CAPACITY": capacity})
