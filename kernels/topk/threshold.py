"""Plan threshold.wgsl."""

from wgslbench.kernel import Capabilities, Plan, Point, Problem, Unsupported, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import CORES, SECTOR_BYTES, choose_count, clamp, power_above, power_below, workgroup_size
from .merge import ranked_plan

MAX_K = 256
# A standing has 30 bits for an index, padding included.
MAX_LENGTH = 2**29
# 1,024 threads have registers for this many vectors each.
MAX_ITEMS = 17
# A tie or a sorted line puts a whole vector among the survivors, so wider ones would make those slow.
MAX_VECTOR = 4
# What one core gets through in the time that the merge's dispatch costs.
DISPATCH_ELEMENTS = 56_000
DISPATCH_SECTORS = 6_000


def is_eligible(problem: Problem, device: Capabilities) -> bool:
    return (
        problem.attrs["k"] <= min(MAX_K, device.max_invocations // 2)
        and Lines.of(problem).length <= MAX_LENGTH
    )


def _chunks(lines: Lines, k: int) -> int:
    """Split when a few workgroups would each have too much to read."""
    sectors = lines.length * min(lines.inner * lines.itemsize / SECTOR_BYTES, 1)
    if lines.count > CORES // 2 or (
        lines.length <= DISPATCH_ELEMENTS if lines.contiguous else sectors <= DISPATCH_SECTORS
    ):
        return 1
    return clamp(min(CORES // lines.count, lines.length // (16 * k)), 2, 16)


def _capacity(k: int, vector: int) -> int:
    return ceil_div(max(vector, 3) * k + 16, 8) * 8


def _line_bytes(team: int, groups: int, capacity: int) -> int:
    """Of workgroup memory."""
    return 8 * team + 10 * groups + 14 * capacity + 128


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    chunks = choose_count(point, "CHUNKS", _chunks(lines, k), 2**16)
    length = ceil_div(lines.length, chunks)
    is_busy = lines.count * chunks > 4 * CORES
    # A few more groups than k leave about 2k survivors. Ranking either costs the square of their number.
    groups = power_above(
        choose_count(point, "GROUPS", max(power_above(1.25 * k), 16 if is_busy else 32), 1024)
    )
    if lines.length <= max(groups, 2 * k):
        return _plan_without_threshold(problem, device, point)

    vector = (
        lines.wide_vector(MAX_VECTOR)
        if lines.contiguous and length >= (16 * groups if is_busy else 2048)
        else 1
    )
    vector = min(vector, point.choose("VECTOR", vector))
    positions = ceil_div(lines.positions(vector), chunks)
    team = power_above(positions / (9 if is_busy and vector > 1 else MAX_ITEMS))
    # With cores to spare, more threads shorten the ranking.
    team = point.choose("TEAM", max(team, groups if is_busy else min((4 if lines.contiguous or positions < 1024 else 8 if positions < 2048 else 16) * groups, power_above(positions / (4 if lines.count > CORES else 2)))))
    across = clamp(power_above(lines.count * chunks / CORES), 1, 4 if lines.length <= 1024 else 8)
    columns = choose_count(point, "COLUMNS", lines.columns(1, across), 1024)
    threads = workgroup_size(point, device, clamp(power_above(max(team, groups) * columns), 64 if is_busy else 32, 1024))
    groups = min(groups, threads)
    if groups < max(k, 8):
        raise Unsupported(f"k = {k} needs more than {groups} groups of threads")

    capacity = _capacity(k, vector)
    team = clamp(power_below(team), groups, threads)
    columns = min(columns, threads // team)
    fitting = max(device.max_workgroup_bytes // _line_bytes(team, groups, capacity), 1)
    columns = min(columns, fitting)
    rows = min(threads // (team * columns), fitting // columns, lines.outer)
    chunks = max(chunks, ceil_div(lines.positions(vector), team * MAX_ITEMS))
    items = ceil_div(lines.positions(vector), team * chunks)
    split = point.choose("SPLIT", clamp(power_below(team / (1.5 * k)), 1, 1 if is_busy else 4))
    shortlists = vector > 1 or items > point.choose("DIRECT", 5)
    constants = {"GROUPS": groups, "CAPACITY": capacity, "shortlists": shortlists}
    return _ranked(problem, device, Tiling(lines, vector, columns, team, rows, items, 1), split, constants)


def _plan_without_threshold(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    capacity = ceil_div(lines.length, 8) * 8
    split = 4 if lines.count <= CORES and capacity >= 32 else 1
    threads = workgroup_size(point, device, clamp(power_above(capacity * split), 128, 1024))
    team = min(threads, power_above(capacity * split))
    columns = lines.columns(1, 1 if split > 1 else threads // team)
    tiling = Tiling(lines, 1, columns, team, threads // (team * columns), ceil_div(capacity, team), 1)
    return _ranked(
        problem, device, tiling, min(split, max(team // capacity, 1)), {"GROUPS": 0, "CAPACITY": capacity}
    )


def _ranked(
    problem: Problem, device: Capabilities, tiling: Tiling, split: int, constants: dict[str, int]
) -> Plan:
    shared = {"LINES": tiling.rows * tiling.columns, "SPLIT": power_below(split) if device.subgroups else 1}
    return ranked_plan(problem, "threshold.wgsl", tiling, constants | shared)
