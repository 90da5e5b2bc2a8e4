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
# Up to here, a thread stores its survivors straight from registers.
MAX_DIRECT_ITEMS = 5
BLOCK = 8
# What one core gets through in the time that the merge's dispatch costs.
DISPATCH_ELEMENTS = 56_000
DISPATCH_SECTORS = 6_000


def is_eligible(problem: Problem, device: Capabilities) -> bool:
    k = problem.attrs["k"]
    return bool(1 < k <= min(MAX_K, device.max_invocations // 2) and Lines.of(problem).length <= MAX_LENGTH)


def is_preferred(problem: Problem, device: Capabilities) -> bool:
    """Ranking costs the square of k for each line, which only few or long lines can afford."""
    lines = Lines.of(problem)
    return bool(problem.attrs["k"] <= (200 if lines.count <= 2 * CORES or lines.length > 8192 else 102))


def _chunks(lines: Lines, k: int) -> int:
    """Split when a few workgroups would each have too much to read."""
    sectors = lines.length * min(lines.inner * lines.itemsize / SECTOR_BYTES, 1)
    is_long = lines.length > DISPATCH_ELEMENTS if lines.contiguous else sectors > DISPATCH_SECTORS
    if not is_long or lines.count > CORES // 2:
        return 1
    return clamp(min(CORES // lines.count, lines.length // (16 * k)), 2, 16)


def _team(lines: Lines, positions: int, vector: int, groups: int, is_busy: bool) -> int:
    if is_busy:
        return max(power_above(positions / (9 if vector > 1 else MAX_ITEMS)), groups)
    # With cores to spare, more threads shorten the ranking, and hide the latency of strided loads.
    per_group = 4 if lines.contiguous else clamp(power_below(positions / 128), 4, 16)
    useful = power_above(positions / (4 if lines.count > CORES else 2))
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
    if lines.length <= max(groups, 2 * k):
        return _plan_without_threshold(problem, device, point)

    is_wide = lines.contiguous and lines.length / chunks >= (16 * groups if is_busy else 2048)
    vector = lines.wide_vector(MAX_VECTOR) if is_wide else 1
    positions = lines.positions(vector)
    team = _team(lines, ceil_div(positions, chunks), vector, groups, is_busy)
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
    return _ranked(problem, device, tiling, 1 if is_busy else team / (1.5 * k), constants)


def _plan_without_threshold(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    capacity = ceil_div(lines.length, BLOCK) * BLOCK
    split = 4 if lines.count <= CORES and capacity >= 32 else 1
    threads = workgroup_size(point, device, clamp(power_above(capacity * split), 128, 1024))
    team = min(threads, power_above(capacity * split))
    columns = lines.columns(1, 1 if split > 1 else threads // team)
    tiling = Tiling(lines, 1, columns, team, threads // (team * columns), ceil_div(capacity, team), 1)
    return _ranked(problem, device, tiling, team / capacity, {"GROUPS": 0, "CAPACITY": capacity})


def _ranked(problem: Problem, device: Capabilities, tiling: Tiling, spare: float, constants: dict[str, int]) -> Plan:
    """`spare` is how many threads the team has for each survivor."""
    split = min(power_below(spare), 4) if device.subgroups else 1
    return ranked_plan(
        problem, "threshold.wgsl", tiling, constants | {"LINES": tiling.rows * tiling.columns, "SPLIT": split}
    )
