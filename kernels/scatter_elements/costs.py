"""A model of each route's time, with the tuning profile's figures. It sees nominal scatters."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

from wgslbench.kernel import Capabilities, ceil_div

from ..common.sizes import clamp
from . import atomic
from .geometry import Scatter
from .lines import finds_lines
from .partitioned import record_words
from .tiles import MAX_COLUMNS, Tile, even_segment, room

# A few waves of workgroups on a large GPU.
MAX_CHUNKS = 512
# A plan cannot know whether whole feature vectors move together. They mostly do, but to count on it costs more
# where they do not than it gains where they do.
LINES_SHARE = 0.5


def tile_us(tile: Tile, device: Capabilities) -> float:
    """Of routes `owned` and `split`."""
    scatter, profile = tile.scatter, device.profile
    result_bytes = 4 * scatter.words if tile.chunks > 1 else scatter.itemsize
    shares_words = tile.strips > 1 and math.gcd(tile.columns, scatter.data.inner) * result_bytes % 4 != 0

    def load_clocks(itemsize: int) -> float:
        """For one element."""
        sectors = tile.columns * itemsize / profile.sector_bytes
        if tile.strips == 1:
            return float(sectors * profile.sector_clocks / tile.columns)
        straddled = min(sectors, 1) if scatter.data.inner * itemsize % profile.sector_bytes else 0
        return float(max((max(sectors, 1) + straddled) * profile.sector_clocks, profile.request_clocks) / tile.columns)

    memory = tile.visits * (load_clocks(4) + load_clocks(scatter.itemsize))
    memory += profile.copy_loads * (1 + shares_words) * tile.area * load_clocks(result_bytes)
    # A subgroup pays for a hit if any of its threads has one.
    hit_share = 1 - (1 - 1 / tile.segments) ** 32
    work = tile.visits * hit_share * profile.hit_clocks + tile.area * scatter.words * profile.slot_clocks
    clocks = ceil_div(tile.count, profile.cores) * (max(memory, work) + min(memory, work) / 2)

    time_us = profile.dispatch_us + clocks / profile.clocks_per_us
    time_us += profile.sharing_us * math.log2(min(tile.segments, 64))
    if tile.strips > 1:
        time_us += profile.narrow_us * min(4 / (tile.columns * scatter.itemsize), 1)
    if tile.chunks > 1:
        merged_bytes = scatter.data.size * (tile.chunks * result_bytes + 2 * scatter.itemsize)
        time_us += profile.merge_us + merged_bytes / profile.bytes_per_us
    return float(time_us)


# Every route and point of a problem asks.
@lru_cache
def best_tile(scatter: Scatter, device: Capabilities, split: bool) -> Tile:
    return min(_tiles(scatter, device, split), key=lambda tile: tile_us(tile, device))


def _tiles(scatter: Scatter, device: Capabilities, split: bool) -> Iterator[Tile]:
    data, most_area = scatter.data, room(scatter, device)
    most_chunks = clamp(device.max_binding_bytes // (4 * scatter.words * data.size), 2, MAX_CHUNKS)
    for columns in sorted({min(2**power, data.inner) for power in range(MAX_COLUMNS.bit_length())}):
        filling = max(device.profile.cores // (data.outer * ceil_div(data.inner, columns)), 1)
        wanted = (filling >> shift for shift in range(filling.bit_length()))
        for segment in sorted({even_segment(scatter, columns, most_area, segments) for segments in wanted}):
            segments = ceil_div(data.length, segment)
            counts = {clamp(waves * filling // segments, 2, most_chunks) for waves in (1, 2, 4)} if split else {1}
            yield from (Tile(scatter, columns, segment, chunks) for chunks in sorted(counts))


def partitioned_us(scatter: Scatter, device: Capabilities) -> float:
    profile, updates = device.profile, scatter.updates.size
    records_us = updates / (profile.short_records_per_us if record_words(scatter) == 1 else profile.records_per_us)
    if finds_lines(scatter):
        records_us += LINES_SHARE * (updates / profile.line_updates_per_us - records_us)
    fetching_us = updates / profile.fetches_per_us if scatter.reduction == "none" else 0
    copying_us = (1 + scatter.words) * scatter.data.size * scatter.itemsize / profile.bytes_per_us
    return float(profile.partition_us + records_us + fetching_us + copying_us)


def atomic_us(scatter: Scatter, device: Capabilities) -> float:
    profile, size, updates = device.profile, scatter.data.size, scatter.updates.size
    atomics, moved_bytes = scatter.words + scatter.needs_exchange, 2 * scatter.itemsize * size
    if atomic.works_in_place(scatter, device):
        dispatches = 2
    elif atomic.is_dense(scatter, device):
        dispatches = 3
        moved_bytes += 2 * 4 * scatter.words * size
    else:
        passes = len(atomic.SPARSE_PASSES) * ceil_div(size, atomic.slice_length(scatter, device))
        dispatches = 1 + passes
        atomics += len(atomic.SPARSE_PASSES)
        moved_bytes += passes * (4 + scatter.itemsize) * updates
    fixed_us = dispatches * profile.dispatch_us + scatter.needs_exchange * profile.exchange_us
    return float(fixed_us + moved_bytes / profile.bytes_per_us + atomics * updates / profile.atomics_per_us)


ROUTES_US: dict[str, Callable[[Scatter, Capabilities], float]] = {
    "owned": lambda scatter, device: tile_us(best_tile(scatter, device, split=False), device),
    "split": lambda scatter, device: tile_us(best_tile(scatter, device, split=True), device),
    "partitioned": partitioned_us,
    "atomic": atomic_us,
}
