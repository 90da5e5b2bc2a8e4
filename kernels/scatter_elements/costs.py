"""Choose the tile of the output that a workgroup owns, by a model of a large GPU.

The figures are a least-squares fit to an H200's times for 2,850 plans on 153 shapes.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

from wgslbench.kernel import Capabilities, ceil_div

from ..common.sizes import CORES, SECTOR_BYTES, clamp
from .geometry import Scatter
from .tiles import MAX_COLUMNS, Tile, even_segment, slots

DISPATCH_US = 2.5
BYTES_PER_US = 4e6
MERGE_US = 2.1
# For each doubling of the workgroups that wait for the same loads.
SHARING_US = 0.09
# For workgroups that store into the same sectors.
NARROW_US = 0.1

# Of one core.
CLOCKS_PER_US = 2000
SECTOR_CLOCKS = 0.6
REQUEST_CLOCKS = 1.0
HIT_CLOCKS = 0.3
SLOT_CLOCKS = 0.25
# Copying an element of `data`, in loads.
COPY_LOADS = 3.2

MAX_PARTIALS = 64


def cost_us(tile: Tile) -> float:
    data, words = tile.scatter.data, tile.scatter.words
    result_bytes = 4 * words if tile.chunks > 1 else data.itemsize
    shares_words = tile.across > 1 and math.gcd(tile.columns, data.inner) * result_bytes % 4 != 0
    memory = tile.visits * (_load_clocks(tile, 4) + _load_clocks(tile, data.itemsize))
    memory += COPY_LOADS * (1 + shares_words) * tile.area * _load_clocks(tile, result_bytes)
    # A subgroup pays for a hit if any of its threads has one.
    hit_share = 1 - (1 - 1 / tile.segments) ** 32
    work = tile.visits * hit_share * HIT_CLOCKS + tile.area * words * SLOT_CLOCKS
    clocks = ceil_div(tile.count, CORES) * (max(memory, work) + min(memory, work) / 2)

    time_us = DISPATCH_US + clocks / CLOCKS_PER_US + SHARING_US * math.log2(min(tile.segments, 64))
    if tile.across > 1:
        time_us += NARROW_US * min(4 / (tile.columns * data.itemsize), 1)
    if tile.chunks > 1:
        time_us += MERGE_US + data.size * (tile.chunks * result_bytes + 2 * data.itemsize) / BYTES_PER_US
    return time_us


def _load_clocks(tile: Tile, itemsize: int) -> float:
    """For one element."""
    sectors = tile.columns * itemsize / SECTOR_BYTES
    if tile.across == 1:
        return sectors * SECTOR_CLOCKS / tile.columns
    straddled = min(sectors, 1) if tile.scatter.data.inner * itemsize % SECTOR_BYTES else 0
    return max((max(sectors, 1) + straddled) * SECTOR_CLOCKS, REQUEST_CLOCKS) / tile.columns


# Every route and point of a problem asks.
@lru_cache
def best_tile(scatter: Scatter, device: Capabilities, split: bool) -> Tile:
    return min(_tiles(scatter, device, split), key=cost_us)


def _tiles(scatter: Scatter, device: Capabilities, split: bool) -> Iterator[Tile]:
    data, room = scatter.data, slots(scatter, device)
    most_chunks = min(MAX_PARTIALS, device.max_binding_bytes // (4 * scatter.words * data.size))
    for columns in sorted({min(2**power, data.inner) for power in range(MAX_COLUMNS.bit_length())}):
        filling = max(CORES // (data.outer * ceil_div(data.inner, columns)), 1)
        wanted = (filling >> shift for shift in range(filling.bit_length()))
        for segment in sorted({even_segment(scatter, columns, room, segments) for segments in wanted}):
            segments = ceil_div(data.length, segment)
            counts = {clamp(waves * filling // segments, 2, most_chunks) for waves in (1, 2, 4)} if split else {1}
            yield from (Tile(scatter, columns, segment, chunks) for chunks in sorted(counts))
