from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Route, ceil_div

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

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "ELEMENTS": (), "CHUNKS": ()}

# Elements that each of 1,024 threads has registers for.
MAX_ELEMENTS = 36
# With twice as many addresses to keep, NVIDIA's compiler (driver 580) runs out of registers and drops stores.
MAX_ITEMS = 18
MAX_COLUMNS = 16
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
    """The neighbouring lines that one workgroup takes whole: as many as still give most cores a workgroup."""
    least = (SECTOR_BYTES if lines.length <= 256 else 4) // lines.itemsize
    most = min(CACHE_LINE_BYTES // lines.itemsize, MAX_COLUMNS * _vector(lines))
    return min(clamp(power_above(1.5 * lines.count / CORES), least, most), lines.inner)


def _whole_vector(lines: Lines, device: Capabilities) -> int:
    """Lines that share a word need atomics for it, which on short or few lines cost more than storing halves."""
    most = 160 if lines.size > 4 * THREADS_TO_FILL else 1024
    stores_halves = lines.contiguous and lines.length % 2 and lines.length <= most and device.shader_f16
    return 1 if stores_halves else _vector(lines)


def _storing_team(lines: Lines, vector: int) -> int:
    """The least team on a contiguous line, since stores of less than a cache line are slow."""
    positions = lines.positions(vector)
    if lines.itemsize == 4:
        return min(CACHE_LINE_BYTES // (4 * vector), power_below(positions))
    # On float16, idle threads cost more than that.
    if lines.size > 8 * THREADS_TO_FILL:
        return min(SECTOR_BYTES // (2 * vector), power_below(ceil_div(positions, 4 if vector == 1 else 2)))
    return min(SECTOR_BYTES // vector, power_below(positions / 2))


def _whole_team(lines: Lines, vector: int, point: Point) -> int:
    # More elements to a thread make its share of the reductions cheaper, once there are threads enough.
    is_short = lines.length <= 1152
    most = min(32 if is_short and lines.itemsize == 2 else 16, (16 if lines.length < 1000 else 8) * vector)
    elements = choose_count(point, "ELEMENTS", clamp(power_below(lines.size / THREADS_TO_FILL), 8, most), MAX_ELEMENTS)
    team = lines.team(vector, max(elements // vector, 1))
    if not lines.contiguous:
        return team
    return max(team, _storing_team(lines, vector))


def _whole_threads(lines: Lines, vector: int, columns: int, team: int) -> int:
    if not lines.contiguous:
        is_large = lines.size > THREADS_TO_FILL
        items = (32 if is_large and columns * vector > 4 else 16 if lines.length > 1024 or is_large else 8) // vector
        return clamp(lines.team(vector, max(items, 1)) * columns, 256 if is_large else 128, 1024)
    most = 1024
    if lines.count > CORES:
        # Several small workgroups on a core overlap their loads and stores: take the least that hold their lines.
        most = clamp(power_above(lines.positions(vector) / _most_items(vector)), 256, 512)
    return 256 if team <= 32 else clamp(team, 128, most)


def plan_whole(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _whole_vector(lines, device)
    columns = power_above(_width(lines) / vector)
    team, positions = _whole_team(lines, vector, point), lines.positions(vector)
    threads = workgroup_size(point, device, _whole_threads(lines, vector, columns, team))
    items = ceil_div(positions, min(team, power_below(threads / columns)))
    if items > _most_items(vector):
        items = power_below(_most_items(vector))
    tiling = Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=items)
    return Plan([_dispatch(problem, tiling, {})])


def _wants_whole_rows(lines: Lines) -> bool:
    """Long lines leave room for only a narrow strip, and if rows begin inside a sector, it wastes much of each."""
    is_misaligned = lines.inner * lines.itemsize % SECTOR_BYTES != 0
    is_large = lines.length >= 2048 and lines.size > 16 * THREADS_TO_FILL
    return is_misaligned and is_large and 32 < lines.inner // _vector(lines) <= 128


def plan_split(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines = Lines.of(problem)
    vector = _vector(lines)
    columns = lines.inner // vector if _wants_whole_rows(lines) else lines.columns(vector, 32)
    threads = workgroup_size(point, device, 1024 if columns > 32 else 512 if columns > 8 else 256)
    most_elements = 16 if lines.contiguous or (vector == 1 and columns > 32) else 32
    default = clamp(power_below(2 * lines.size / THREADS_TO_FILL), 4, most_elements)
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
    # A strip of fewer than eight lines takes as long as one of eight.
    waste = max(min(lines.inner, 8) / _width(lines), 1)
    return lines.size * (waste / min(workgroups, CORES) - 1 / CORES) / DISPATCH_ELEMENTS


def _can_split(problem: Problem, device: Capabilities) -> bool:
    lines = Lines.of(problem)
    return lines.length > 512 or lines.least_chunks(device) > 1


ROUTES = [
    Route(
        "whole",
        plan_whole,
        eligible=lambda problem, device: _imbalance(problem) <= HOPELESS,
        preferred=lambda problem, device: _imbalance(problem) <= 1 and not _wants_whole_rows(Lines.of(problem)),
    ),
    Route("split", plan_split, eligible=_can_split),
]
