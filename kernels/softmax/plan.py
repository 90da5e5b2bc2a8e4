from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Route, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import (
    CACHE_LINE_BYTES,
    CORES,
    THREADS_TO_FILL,
    choose_count,
    clamp,
    power_above,
    power_below,
    workgroup_size,
)

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "ELEMENTS": (), "CHUNKS": ()}

# Elements that each of 1,024 threads has registers for.
MAX_ELEMENTS = 36
# With twice as many addresses to keep, NVIDIA's compiler (driver 580) runs out of registers and drops stores.
MAX_ITEMS = 18
# Elements that one core gets through in the time that a second dispatch costs.
DISPATCH_ELEMENTS = 16_000
# Taking lines whole is not worth a try when it loses this many dispatches' time.
HOPELESS = 6


def _vector(lines: Lines) -> int:
    if not lines.contiguous:
        return lines.strided_vector(wide_from=64 * THREADS_TO_FILL)
    # WGSL cannot store part of a vector, but it can set part of a word.
    return max(lines.aligned_vector(), 4 // lines.itemsize if lines.length > 8 else 1)


def _most_items(vector: int) -> int:
    return min(MAX_ELEMENTS // vector, MAX_ITEMS)


def _dispatch(problem: Problem, tiling: Tiling, aliases: dict[str, str]) -> Dispatch:
    constants = tiling.constants(problem.inputs["x"].dtype)
    return Dispatch("softmax.wgsl", tiling.grid, constants, dict.fromkeys("xy", tiling.reach()), aliases)


def _width(lines: Lines) -> int:
    """The neighbouring lines that one workgroup takes whole: as many as still give every core a workgroup."""
    least = 16 // lines.itemsize if lines.size > THREADS_TO_FILL // 2 else 1
    return min(clamp(power_above(lines.count / CORES), least, CACHE_LINE_BYTES // lines.itemsize), lines.inner)


def _whole_team(lines: Lines, vector: int, point: Point) -> int:
    # More elements to a thread make its share of the reductions cheaper, once there are threads enough.
    is_short = lines.length <= 1152
    most = min(32 if is_short and lines.itemsize == 2 else 16, (16 if lines.length < 1000 else 8) * vector)
    elements = choose_count(point, "ELEMENTS", clamp(power_below(lines.size / THREADS_TO_FILL), 8, most), MAX_ELEMENTS)
    team = lines.team(vector, max(elements // vector, 1))
    if not lines.contiguous:
        return team
    # Stores of less than a cache line are slow.
    return max(team, min(CACHE_LINE_BYTES // (vector * lines.itemsize), power_below(lines.positions(vector))))


def plan_whole(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector, width = _vector(lines), _width(lines)
    columns = min(power_above(width / vector), 32 if lines.length < 256 and vector * lines.itemsize >= 4 else 16)
    team, positions = _whole_team(lines, vector, point), lines.positions(vector)
    most_threads = 1024
    if lines.count > CORES * width:
        # Several small workgroups on a core overlap their loads and stores: take the least that hold their lines.
        holding = power_above(positions * columns / _most_items(vector))
        most_threads = clamp(holding, 256, 512 if lines.contiguous else 1024)
    wanted = power_above(team * columns)
    threads = workgroup_size(point, device, 256 if wanted <= 32 else clamp(wanted, 128, most_threads))
    items = ceil_div(positions, min(team, power_below(threads / columns)))
    if items > _most_items(vector):
        items = power_below(_most_items(vector))
    tiling = Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=items)
    return Plan([_dispatch(problem, tiling, {})])


def plan_split(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines)
    columns = lines.columns(vector, 32)
    threads = workgroup_size(point, device, 512 if columns > 8 else 256)
    default = clamp(power_below(2 * lines.size / THREADS_TO_FILL), 4, 16)
    items = clamp(choose_count(point, "ELEMENTS", default, MAX_ELEMENTS) // vector, 1, MAX_ITEMS)
    team = power_below(threads / columns)
    # Every workgroup merges all the chunks of its lines, so they must stay few.
    most = min(ceil_div(32 * CORES, lines.teams(vector, columns)), 4 * team)
    chunks = lines.choose_chunks(point, device, max(min(ceil_div(lines.positions(vector), team * items), most), 2))
    tiling = Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=items, chunks=chunks)
    dispatches = [_dispatch(problem, tiling, {alias: "statistics"}) for alias in ("statistics_out", "statistics_in")]
    return Plan(dispatches, {"statistics": lines.scratch(2 * tiling.chunks)})


def _imbalance(problem: Problem) -> float:
    """The time that idle cores cost when lines are not split, in dispatches."""
    lines = Lines.of(problem)
    workgroups = lines.outer * ceil_div(lines.inner, _width(lines))
    return lines.size * (1 / min(workgroups, CORES) - 1 / CORES) / DISPATCH_ELEMENTS


def _can_split(problem: Problem, device: Capabilities) -> bool:
    lines = Lines.of(problem)
    return lines.length > 512 or lines.least_chunks(device) > 1


ROUTES = [
    Route(
        "whole",
        plan_whole,
        eligible=lambda problem, device: _imbalance(problem) <= HOPELESS,
        preferred=lambda problem, device: _imbalance(problem) <= 1,
    ),
    Route("split", plan_split, eligible=_can_split),
]
