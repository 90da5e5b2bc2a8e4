"""Choose the tile of the output that a workgroup owns, by a simple model of a large GPU."""

from collections.abc import Iterator
from dataclasses import dataclass

from wgslbench.kernel import Capabilities, ceil_div

from ..common.sizes import CORES, clamp, power_above
from .geometry import Scatter

DISPATCH_US = 2.5
BYTES_PER_US = 4e6
CLOCKS_PER_US = 2000
# Of one core. A request for part of a cache line takes about as long as one for all of it.
BYTES_PER_CLOCK = 50
REQUEST_CLOCKS = 1.7
VISIT_CLOCKS = 0.08
HIT_CLOCKS = 0.2
SLOT_CLOCKS = 0.25

MAX_CHUNKS = 64
MAX_COLUMNS = 64
# Segments begin on a multiple of this many elements, so that data moves in whole vectors.
SEGMENT_UNIT = 32


@dataclass(frozen=True)
class Tile:
    """`segment` x `columns` of one row of the output, with one of `chunks` shares of its updates."""

    scatter: Scatter
    columns: int
    segment: int
    chunks: int

    @property
    def area(self) -> int:
        return self.segment * self.columns

    @property
    def segments(self) -> int:
        return ceil_div(self.scatter.data.length, self.segment)

    @property
    def across(self) -> int:
        return ceil_div(self.scatter.data.inner, self.columns)

    @property
    def count(self) -> int:
        return self.segments * self.across * self.chunks * self.scatter.data.outer

    @property
    def visits(self) -> int:
        """The updates that its workgroup reads."""
        return ceil_div(self.scatter.updates.length, self.chunks) * self.columns

    @property
    def cost_us(self) -> float:
        data, words = self.scatter.data, self.scatter.words
        result_bytes = 4 * words if self.chunks > 1 else data.itemsize
        memory = self.visits * (self._load_clocks(4) + self._load_clocks(data.itemsize))
        memory += 3 * self.area * self._load_clocks(result_bytes)
        # A subgroup pays for a hit if any of its threads has one.
        hit_share = 1 - (1 - 1 / self.segments) ** 32
        work = (self.visits * (VISIT_CLOCKS + HIT_CLOCKS * hit_share) + self.area * SLOT_CLOCKS) * (1 + words) / 2
        clocks = ceil_div(self.count, CORES) * (max(memory, work) + min(memory, work) / 4)
        merging_us = 1.3 * DISPATCH_US + data.size * (self.chunks * result_bytes + 2 * data.itemsize) / BYTES_PER_US
        return DISPATCH_US + clocks / CLOCKS_PER_US + (merging_us if self.chunks > 1 else 0)

    def _load_clocks(self, itemsize: int) -> float:
        """For one element."""
        is_strided = self.columns < self.scatter.data.inner
        return max(itemsize / BYTES_PER_CLOCK, REQUEST_CLOCKS / self.columns if is_strided else 0)


def slots(scatter: Scatter, device: Capabilities) -> int:
    """The states that fit in workgroup memory."""
    return device.max_workgroup_bytes // 4 // scatter.words // SEGMENT_UNIT * SEGMENT_UNIT


def best_tile(scatter: Scatter, device: Capabilities, split: bool) -> Tile:
    # Among equals, wider tiles make better use of each request to memory.
    return min(_tiles(scatter, device, split), key=lambda tile: tile.cost_us * (1 + 0.1 / tile.columns))


def _tiles(scatter: Scatter, device: Capabilities, split: bool) -> Iterator[Tile]:
    data = scatter.data
    most_chunks = min(MAX_CHUNKS, device.max_binding_bytes // (4 * scatter.words * data.size))
    for columns in sorted({min(2**power, data.inner) for power in range(MAX_COLUMNS.bit_length())}):
        unit = max(SEGMENT_UNIT // power_above(columns), 4)
        fewest = ceil_div(data.length, slots(scatter, device) // columns // unit * unit)
        filling = max(CORES // (data.outer * ceil_div(data.inner, columns)), 1)
        for segments in sorted({max(fewest, filling >> shift) for shift in range(CORES.bit_length())}):
            segment = min(ceil_div(data.length, segments * unit) * unit, data.length)
            counts = {clamp(waves * filling // segments, 2, most_chunks) for waves in (1, 2, 4)} if split else {1}
            yield from (Tile(scatter, columns, segment, chunks) for chunks in sorted(counts))
