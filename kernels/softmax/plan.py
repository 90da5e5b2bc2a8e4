from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Route, Unsupported, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import (
    CACHE_LINE_BYTES,
    CORES,
    SECTOR_BYTES,
    THREADS_TO_FILL,
    choose_count,
    clamp,
    power_above,
    power_below,
    workgroup_size,
)

TUNABLES = {
    "WORKGROUP_SIZE": (64, 128, 256),
    **dict.fromkeys(("ELEMENTS", "COLUMNS", "VECTOR", "CHUNKS"), ()),
}

# Elements that each of 1,024 threads has registers for.
MAX_ELEMENTS = 36
# Elements that one core gets through in the time that a second dispatch costs.
DISPATCH_ELEMENTS = 16_000


def _vector(lines: Lines, point: Point) -> int:
    vector = lines.aligned_vector(choose_count(point, "VECTOR", 8))
    # WGSL cannot store part of a vector, but it can set part of a word.
    return 2 if vector == 1 and lines.itemsize == 2 and lines.contiguous and lines.length > 8 else vector


def _dispatch(problem: Problem, tiling: Tiling, aliases: dict[str, str]) -> Dispatch:
    constants = tiling.constants(problem.inputs["x"].dtype) | {"PARTS": tiling.chunks}
    return Dispatch("softmax.wgsl", tiling.grid, constants, dict.fromkeys("xy", tiling.reach()), aliases)


def _width(lines: Lines, device: Capabilities) -> int:
    """The neighbouring lines that one workgroup takes whole. Stores of less than a cache line are slow."""
    if lines.contiguous:
        return 1
    spread = clamp(
        power_below(lines.count / CORES),
        SECTOR_BYTES // lines.itemsize,
        4 * CACHE_LINE_BYTES // lines.itemsize,
    )
    fitting = power_below(min(device.max_invocations, 1024) * MAX_ELEMENTS / power_above(lines.length))
    least = (CACHE_LINE_BYTES if lines.size > CORES * DISPATCH_ELEMENTS else SECTOR_BYTES) // lines.itemsize
    return min(max(min(spread, fitting), least), lines.inner)


def plan_whole(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines, point)
    columns = choose_count(
        point, "COLUMNS", lines.columns(vector, clamp(ceil_div(_width(lines, device), vector), 1, 32)), 1024
    )
    elements = clamp(power_below(lines.size / THREADS_TO_FILL), 8, min(16, 8 * vector))
    elements = choose_count(point, "ELEMENTS", elements)
    positions = lines.positions(vector)
    team = power_above(positions / max(elements // vector, 1) / 1.125)
    if lines.contiguous:
        team = max(team, min(CACHE_LINE_BYTES // (vector * lines.itemsize), power_below(positions)))
    threads = workgroup_size(
        point, device, clamp(power_above(team * columns), 256 if team * columns <= 32 else 128, 1024)
    )
    held = ceil_div(positions, min(team, power_below(threads / columns)))
    items = held if held * vector <= MAX_ELEMENTS else max(point.choose("ELEMENTS", 16) // vector, 2)
    tiling = Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=items)
    return Plan([_dispatch(problem, tiling, {})])


def plan_split(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines, point)
    columns = choose_count(point, "COLUMNS", lines.columns(vector, 32), 1024)
    threads = workgroup_size(point, device, 256 if columns <= 8 else 512)
    elements = choose_count(point, "ELEMENTS", clamp(power_below(4 * lines.size / THREADS_TO_FILL), 8, 16))
    items, team = max(elements // vector, 1), power_below(threads / columns)
    teams = lines.outer * ceil_div(lines.inner, columns * (1 if lines.contiguous else vector))
    # Every workgroup merges all its lines' chunks, so they are few. But each must fit in a binding.
    chunks = min(ceil_div(lines.positions(vector), team * items), ceil_div(8 * CORES, teams), 4 * team)
    least = ceil_div(2 * lines.length * lines.inner * lines.itemsize, device.max_binding_bytes)
    chunks = choose_count(point, "CHUNKS", max(chunks, least, 2), 2**16)
    tiling = Tiling.over(
        lines, threads=threads, vector=vector, columns=columns, team=team, items=items, chunks=chunks
    )
    dispatches = [
        _dispatch(problem, tiling, {alias: "statistics"}) for alias in ("statistics_out", "statistics_in")
    ]
    return Plan(dispatches, {"statistics": lines.scratch(2 * tiling.chunks)})


def _excess(problem: Problem, device: Capabilities) -> float:
    """How many more elements the busiest core gets when lines are not split."""
    lines = Lines.of(problem)
    groups = lines.outer * ceil_div(lines.inner, _width(lines, device))
    return lines.size / min(groups, CORES) - lines.size / CORES


ROUTES = [
    Route(
        "whole",
        plan_whole,
        eligible=lambda problem, device: _excess(problem, device) <= 32 * DISPATCH_ELEMENTS,
        preferred=lambda problem, device: _excess(problem, device) <= DISPATCH_ELEMENTS,
    ),
    Route("split", plan_split, eligible=lambda problem, device: Lines.of(problem).length > 512),
]
