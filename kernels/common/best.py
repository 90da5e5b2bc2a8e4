"""Plans that find the best element of each line, with `best.wgsl`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Route, ceil_div

from .lines import Lines, Tiling
from .sizes import CORES, SECTOR_BYTES, THREADS_TO_FILL, clamp, power_above, power_below, workgroup_size

# What one core reads in the time that a second dispatch costs.
DISPATCH_BYTES = 256 * 2**10
# Taking lines whole is not worth a try when it loses this many dispatches' time.
HOPELESS = 4


@dataclass(frozen=True)
class Search:
    lines: Lines
    dtype: str
    indices: str
    """The output for the winners' indices. With `with_values`, their elements go to `values`."""
    with_values: bool = False
    smallest: bool = False
    last_wins: bool = False

    def whole(self, device: Capabilities, point: Point) -> Plan:
        return Plan([self._dispatch(_whole_tiling(self.lines, device, point), {"indices": self.indices})])

    def split(self, device: Capabilities, point: Point) -> Plan:
        first = _split_tiling(self.lines, device, point)
        second = _whole_tiling(replace(self.lines, length=first.chunks, itemsize=4), device, Point())
        to_scratch = {"values": "chunk_values", "indices": "chunk_indices"}
        from_scratch = {"x": "chunk_values", "origins": "chunk_indices", "indices": self.indices}
        return Plan(
            [replace(self, with_values=True)._dispatch(first, to_scratch), self._dispatch(second, from_scratch)],
            dict.fromkeys(to_scratch.values(), self.lines.scratch(first.chunks)),
        )

    def _dispatch(self, tiling: Tiling, aliases: dict[str, str]) -> Dispatch:
        constants = tiling.constants(self.dtype, self.smallest)
        constants |= {"LAST_WINS": self.last_wins, "with_values": self.with_values}
        outputs = ["indices", "values"] if self.with_values else ["indices"]
        reach = {"x": tiling.reach()} | dict.fromkeys(outputs, tiling.reach(tiling.chunks, 1))
        return Dispatch("common/best.wgsl", tiling.grid, constants, reach, aliases)


def routes(
    search: Callable[[Problem], Search], applies: Callable[[Problem], bool], split: str, whole: str
) -> list[Route]:
    """The two routes, under the names `split` and `whole`."""
    return [
        Route(
            split,
            lambda problem, device, point: search(problem).split(device, point),
            eligible=lambda problem, device: applies(problem) and _can_split(Lines.of(problem), device),
            preferred=lambda problem, device: _imbalance(Lines.of(problem)) > 1,
        ),
        Route(
            whole,
            lambda problem, device, point: search(problem).whole(device, point),
            eligible=lambda problem, device: applies(problem) and _imbalance(Lines.of(problem)) < HOPELESS,
        ),
    ]


def _most_workgroups(lines: Lines) -> int:
    """Without splitting, and without sharing a sector between them."""
    return lines.outer * ceil_div(lines.inner * lines.itemsize, SECTOR_BYTES)


def _starves(lines: Lines) -> bool:
    return lines.length >= 1024 and _most_workgroups(lines) < 2 * CORES


def _can_split(lines: Lines, device: Capabilities) -> bool:
    return _starves(lines) or lines.least_chunks(device) > 1


def _imbalance(lines: Lines) -> float:
    """The time that idle cores cost when lines are not split, in dispatches."""
    if not _starves(lines):
        return 0
    # Sector-wide columns waste most of each request, so they count as fewer cores.
    cores = min(_most_workgroups(lines), CORES) * (1 if lines.inner * lines.itemsize <= SECTOR_BYTES else 0.6)
    # One-byte elements take longer to compare than to load.
    return lines.size * max(lines.itemsize, 2) * (1 / cores - 1 / CORES) / DISPATCH_BYTES


def _vector(lines: Lines) -> int:
    if lines.contiguous:
        is_tiny = lines.size <= THREADS_TO_FILL and lines.length <= 1024
        return 1 if is_tiny else lines.wide_vector()
    return lines.strided_vector(wide_from=32 * THREADS_TO_FILL)


def _items_at_once(lines: Lines, vector: int, threads: int) -> int:
    """What a thread has registers for."""
    if vector > 1 and not lines.contiguous:
        return 8
    return 13 if threads > 512 else 18


def _whole_tiling(lines: Lines, device: Capabilities, point: Point) -> Tiling:
    vector = _vector(lines)
    positions = lines.positions(vector)
    columns = lines.columns(vector, min(power_above(lines.count / CORES / vector), 32))
    team = lines.team(vector, items=clamp(power_below(4 * lines.size / vector / THREADS_TO_FILL), 4, 16))
    if lines.contiguous:
        # A team should read whole cache lines, as long as its reduction stays cheap beside the reading.
        team = max(team, min(32, power_below(positions / 4)))
    if lines.teams(vector, columns) >= 4 * CORES:
        most_threads = 256
    else:
        most_threads = 1024 if columns == 1 and positions > 8192 else 512
    threads = workgroup_size(point, device, clamp(power_above(team * columns), 128, most_threads))
    items = _items_at_once(lines, vector, threads)
    return Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=items)


def _split_tiling(lines: Lines, device: Capabilities, point: Point) -> Tiling:
    vector, threads = _vector(lines), workgroup_size(point, device, 256)
    columns = lines.columns(vector, 32)
    workgroups = clamp(lines.size // (max(vector, 4) * threads * 4), power_below(CORES), 4 * CORES)
    chunks = lines.choose_chunks(point, device, max(workgroups // lines.teams(vector, columns), 2))
    items = 16 if lines.contiguous or vector == 1 else 4
    return Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=threads, items=items, chunks=chunks)
