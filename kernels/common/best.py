"""Plans that find the best element of each line, with `best.wgsl`."""

from dataclasses import dataclass, replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, ceil_div

from .lines import Lines, Tiling
from .sizes import (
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

TUNABLES = ("ITEMS", "COLUMNS", "CHUNKS", "TEAM", "VECTOR")
# What one core reads in the time that a second dispatch costs.
DISPATCH_BYTES = 256 * 2**10


@dataclass(frozen=True)
class Search:
    lines: Lines
    dtype: str
    indices: str
    """The output for the winners' indices. Their values go to `values`, if the op has that output."""
    with_values: bool = False
    smallest: bool = False
    last_wins: bool = False

    def whole(self, device: Capabilities, point: Point) -> Plan:
        return Plan([self._dispatch(_whole_tiling(self.lines, device, point), {"indices": self.indices})])

    def split(self, device: Capabilities, point: Point) -> Plan:
        first = _split_tiling(self.lines, device, point)
        winners = replace(self.lines, length=first.chunks, itemsize=4)
        second = _whole_tiling(winners, device, Point())
        to_scratch = {"values": "chunk_values", "indices": "chunk_indices"}
        from_scratch = {"x": "chunk_values", "origins": "chunk_indices", "indices": self.indices}
        return Plan(
            [
                replace(self, with_values=True)._dispatch(first, to_scratch),
                self._dispatch(second, from_scratch),
            ],
            dict.fromkeys(to_scratch.values(), self.lines.scratch(first.chunks)),
        )

    def _dispatch(self, tiling: Tiling, aliases: dict[str, str]) -> Dispatch:
        constants = tiling.constants(self.dtype, self.smallest)
        constants |= {"LAST_WINS": self.last_wins, "with_values": self.with_values}
        outputs = ["indices", "values"] if self.with_values else ["indices"]
        reach = {"x": tiling.reach()} | dict.fromkeys(outputs, tiling.reach(tiling.chunks, 1))
        return Dispatch("common/best.wgsl", tiling.grid, constants, reach, aliases)


def can_split(lines: Lines) -> bool:
    return lines.length >= 1024 and _narrowest_groups(lines) < 16 * CORES


def should_split(lines: Lines) -> bool:
    """Whether too few workgroups would each have too much to read."""
    groups, nbytes = _narrowest_groups(lines), lines.size * lines.itemsize
    # Sector-wide columns waste most of each request, so they count as fewer cores.
    cores = min(groups, CORES) * (
        1 if lines.inner * lines.itemsize <= SECTOR_BYTES or groups > 4 * CORES else 0.6
    )
    return can_split(lines) and max(nbytes, 2 * lines.size) * (1 / cores - 1 / CORES) > DISPATCH_BYTES


def _narrowest_groups(lines: Lines) -> int:
    return lines.outer * ceil_div(lines.inner * lines.itemsize, SECTOR_BYTES)


def _vector(lines: Lines, point: Point) -> int:
    """A vector across strided lines multiplies the cost of the reduction, which only a long read pays back."""
    if lines.contiguous:
        most = 1 if lines.size <= THREADS_TO_FILL and lines.length <= 1024 else 16
    else:
        most = 4 // lines.itemsize if lines.size <= 32 * THREADS_TO_FILL else 16
    return lines.wide_vector(choose_count(point, "VECTOR", most))


def _whole_tiling(lines: Lines, device: Capabilities, point: Point) -> Tiling:
    vector = _vector(lines, point)
    across = clamp(power_above(lines.count / CORES / vector), 1, 32)
    columns = choose_count(point, "COLUMNS", lines.columns(vector, across), 1024)
    positions = lines.positions(vector)
    items = clamp(power_below(4 * lines.size / vector / THREADS_TO_FILL), 4, 16)
    team = power_above(positions / items / 1.125)
    if lines.contiguous:
        # A team should read whole cache lines, as long as its reduction stays cheap beside the reading.
        team = max(team, min(32, power_below(positions / 4)))
    team = point.choose("TEAM", team)
    teams = lines.outer * ceil_div(lines.inner, columns * (1 if lines.contiguous else vector))
    most = 256 if teams >= 4 * CORES else 1024 if columns == 1 and positions > 8192 else 512
    threads = workgroup_size(point, device, clamp(power_above(team * columns), 128, most))
    items = choose_count(point, "ITEMS", 8 if vector > 1 and not lines.contiguous else 13 if threads > 512 else 18)
    return Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=items)


def _split_tiling(lines: Lines, device: Capabilities, point: Point) -> Tiling:
    vector = _vector(lines, point)
    threads = workgroup_size(point, device, 256)
    columns = choose_count(point, "COLUMNS", lines.columns(vector, 32), 1024)
    teams = lines.outer * ceil_div(lines.inner, columns * (1 if lines.contiguous else vector))
    groups = clamp(lines.size // (max(vector, 4) * threads * 4), CORES - 4, 4 * CORES)
    # Each chunk must also fit in a binding.
    least = ceil_div(2 * lines.length * lines.inner * lines.itemsize, device.max_binding_bytes)
    chunks = choose_count(point, "CHUNKS", max(groups // teams, least, 2), 2**16)
    items = choose_count(point, "ITEMS", 16 if lines.contiguous or vector == 1 else 4)
    return Tiling.over(
        lines, threads=threads, vector=vector, columns=columns, team=threads, items=items, chunks=chunks
    )
