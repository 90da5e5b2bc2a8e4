from dataclasses import replace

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

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "ELEMENTS": (), "COLUMNS": (), "VECTOR": ()}

# Elements that a thread holds in registers: as many as leave room for 1,024 threads, and at the very most.
ROOMY_ELEMENTS = 36
MAX_ELEMENTS = 64


def _vector(lines: Lines, point: Point) -> int:
    vector = lines.aligned_vector(choose_count(point, "VECTOR", 8))
    # WGSL cannot store part of a vector, but it can set part of a word.
    return 2 if vector == 1 and lines.itemsize == 2 and lines.contiguous and lines.length > 8 else vector


def _dispatch(
    problem: Problem, tiling: Tiling, *, source: str | None = None, sink: str | None = None, parts: int = 0
) -> Dispatch:
    """Statistics come from the data or from `parts` pairs a line in `source`. They go to `sink`, or into y."""
    constants = tiling.constants(problem.inputs["x"].dtype) | {"PARTS": parts}
    aliases = {alias: name for alias, name in (("statistics_in", source), ("statistics_out", sink)) if name}
    grid = tiling.grid | ({"chunk": 1} if source and sink else {})
    return Dispatch("softmax.wgsl", grid, constants, dict.fromkeys("xy", tiling.reach()), aliases)


def _resident_columns(lines: Lines, vector: int, device: Capabilities) -> int:
    """As wide as the registers of a workgroup allow, but narrow enough to keep every core busy."""
    fitting = power_below(min(device.max_invocations, 1024) * ROOMY_ELEMENTS / power_above(lines.length))
    spread = power_below(lines.count / CORES)
    width = min(
        fitting, clamp(spread, SECTOR_BYTES // lines.itemsize, 4 * CACHE_LINE_BYTES // lines.itemsize)
    )
    return lines.columns(vector, clamp(width // vector, 1, 32))


def plan_resident(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines, point)
    columns = choose_count(point, "COLUMNS", _resident_columns(lines, vector, device), 1024)
    elements = choose_count(point, "ELEMENTS", clamp(power_below(lines.size / THREADS_TO_FILL), 4, 16))
    team = power_above(lines.positions(vector) / max(elements // vector, 1) / 1.125)
    threads = workgroup_size(point, device, clamp(power_above(team * columns), 128, 1024))
    tiling = Tiling.over(
        lines, threads=threads, vector=vector, columns=columns, team=team, items=MAX_ELEMENTS // vector
    )
    if tiling.steps > 1:
        raise Unsupported(f"{threads} threads cannot hold lines of {lines.length:,} elements in registers")
    return Plan([_dispatch(problem, tiling)])


def plan_split(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines, point)
    threads = workgroup_size(point, device, 256)
    columns = min(choose_count(point, "COLUMNS", lines.columns(vector, 32), 1024), threads)
    elements = choose_count(point, "ELEMENTS", clamp(power_below(4 * lines.size / THREADS_TO_FILL), 8, 32))
    items, team = max(elements // vector, 1), power_below(threads // columns)
    chunks = ceil_div(lines.positions(vector), team * items)
    tiling = Tiling.over(
        lines, threads=threads, vector=vector, columns=columns, team=team, items=items, chunks=chunks
    )
    chunks = tiling.chunks
    measure = _dispatch(problem, tiling, sink="chunks")
    scratch = {"chunks": lines.scratch(2 * chunks)}
    # Each workgroup merges its lines' statistics for itself, unless that outweighs reading its own chunk.
    if chunks <= tiling.team * max(tiling.items // 2, 2):
        return Plan([measure, _dispatch(problem, tiling, source="chunks", parts=chunks)], scratch)
    narrow = replace(tiling, columns=1, team=threads, rows=1)
    merge = _dispatch(problem, narrow, source="chunks", sink="lines", parts=chunks)
    return Plan(
        [measure, merge, _dispatch(problem, tiling, source="lines", parts=1)],
        scratch | {"lines": lines.scratch(2)},
    )


def _fits_in_registers(problem: Problem, device: Capabilities) -> bool:
    lines = Lines.of(problem)
    narrowest = 1 if lines.contiguous else min(lines.inner, 16 // lines.itemsize)
    return lines.length * narrowest <= min(device.max_invocations, 1024) * MAX_ELEMENTS


def _fits_with_room(problem: Problem, device: Capabilities) -> bool:
    lines = Lines.of(problem)
    narrowest = 1 if lines.contiguous else min(lines.inner, SECTOR_BYTES // lines.itemsize)
    return lines.length * narrowest <= min(device.max_invocations, 1024) * ROOMY_ELEMENTS


ROUTES = [
    Route("resident", plan_resident, eligible=_fits_in_registers, preferred=_fits_with_room),
    Route("split", plan_split, eligible=lambda problem, device: Lines.of(problem).length > 128),
]
