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
# With many more addresses to keep, NVIDIA's compiler (driver 580) runs out of registers and drops stores.
MAX_ITEMS = 18
# Elements that one core gets through in the time that a second dispatch costs.
DISPATCH_ELEMENTS = 16_000


def _vector(lines: Lines, point: Point) -> int:
    # A vector across strided lines multiplies the cost of the reductions, which only a long read pays back.
    most = 8 if lines.contiguous or lines.size > 64 * THREADS_TO_FILL else 4 // lines.itemsize
    vector = lines.aligned_vector(choose_count(point, "VECTOR", most))
    # WGSL cannot store part of a vector, but it can set part of a word.
    return 2 if vector == 1 and lines.itemsize == 2 and lines.contiguous and lines.length > 8 else vector


def _most_items(vector: int) -> int:
    return min(MAX_ELEMENTS // vector, MAX_ITEMS)


def _dispatch(problem: Problem, tiling: Tiling, aliases: dict[str, str]) -> Dispatch:
    constants = tiling.constants(problem.inputs["x"].dtype) | {"PARTS": tiling.chunks}
    return Dispatch("softmax.wgsl", tiling.grid, constants, dict.fromkeys("xy", tiling.reach()), aliases)


def _width(lines: Lines) -> int:
    """The neighbouring lines that one workgroup takes whole: as many as still give every core a workgroup."""
    least, most = SECTOR_BYTES // lines.itemsize, CACHE_LINE_BYTES // lines.itemsize
    return min(clamp(power_above(lines.count / CORES), least // 2 if lines.size > THREADS_TO_FILL // 2 else 1, most), lines.inner)


def plan_whole(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines, point)
    columns = choose_count(point, "COLUMNS", min(power_above(_width(lines) / vector), 32 if lines.itemsize * vector == 4 and lines.length < 256 else 16), 1024)
    elements = clamp(power_below(lines.size / THREADS_TO_FILL), 8, 32 if lines.itemsize == 2 and lines.length <= 1152 else 16)
    elements = choose_count(point, "ELEMENTS", min(elements, 16 * vector if lines.length < 1000 else 8 * vector))
    positions = lines.positions(vector)
    team = power_above(positions / max(elements // vector, 1) / 1.125)
    if lines.contiguous:
        # Stores of less than a cache line are slow.
        team = max(team, min(CACHE_LINE_BYTES // (vector * lines.itemsize), power_below(positions)))
    # Where a core gets several workgroups, smaller ones overlap their loads and stores, if they can hold their lines.
    most = 1024 if lines.count <= CORES * _width(lines) else clamp(power_above(positions * columns / _most_items(vector)), 256, 1024 if columns > 1 else 512)
    threads = workgroup_size(point, device, clamp(power_above(team * columns), 256 if team * columns <= 32 else 128, most))
    held = ceil_div(positions, min(team, power_below(threads / columns)))
    items = held if held <= _most_items(vector) else clamp(point.choose("STREAM", 32) // vector, 2, MAX_ITEMS - 2)
    tiling = Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=items)
    return Plan([_dispatch(problem, tiling, {})])


def plan_split(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines, point)
    columns = choose_count(point, "COLUMNS", lines.columns(vector, 32), 1024)
    threads = workgroup_size(point, device, 512 if columns > 8 else 256)
    elements = choose_count(point, "ELEMENTS", clamp(power_below(2 * lines.size / THREADS_TO_FILL), 4, 16))
    items, team = max(elements // vector, 1), power_below(threads / columns)
    teams = lines.outer * ceil_div(lines.inner, columns * (1 if lines.contiguous else vector))
    # Every workgroup merges all its lines' chunks, so they are few. But each must fit in a binding.
    chunks = min(ceil_div(lines.positions(vector), team * items), ceil_div(32 * CORES, teams), 4 * team)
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
    groups = lines.outer * ceil_div(lines.inner, _width(lines))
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
