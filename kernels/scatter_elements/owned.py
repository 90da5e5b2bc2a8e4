"""Plan owned.wgsl: pick the tile that a simple model of the GPU expects to be fastest."""

from collections.abc import Iterator
from dataclasses import dataclass

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Reach, TensorType, ceil_div

from ..common.sizes import (
    CORES,
    SECTOR_BYTES,
    VECTOR_BYTES,
    choose_count,
    clamp,
    power_above,
    power_below,
    widest_vector,
    workgroup_size,
)
from .geometry import Scatter, pair_distances

DISPATCH_US = 2.5
BYTES_PER_US = 4e6
CLOCKS_PER_US = 2000
# Of one core. A request for part of a cache line takes as long as one for all of it.
BYTES_PER_CLOCK = 50
REQUEST_CLOCKS = 1.7
VISIT_CLOCKS = 0.08
HIT_CLOCKS = 0.2
SLOT_CLOCKS = 0.25
MAX_CHUNKS = 64
MAX_REPLICAS = 32
SELDOM_SEGMENTS = 24
# Segments begin on a multiple of this, so that data moves in whole vectors.
SEGMENT_UNIT = 32


@dataclass(frozen=True)
class Tile:
    scatter: Scatter
    columns: int
    segment: int
    chunks: int

    @property
    def grid(self) -> dict[str, int]:
        """With one row to a workgroup."""
        data = self.scatter.data
        tiles, segments = ceil_div(data.inner, self.columns), ceil_div(data.length, self.segment)
        return {"segment": segments, "tile": tiles, "chunk": self.chunks, "block": data.outer}

    @property
    def cost_us(self) -> float:
        data, updates, grid = self.scatter.data, self.scatter.updates, self.grid

        def memory_clocks(rows: float, itemsize: int) -> float:
            width = self.columns * itemsize
            return rows * (
                width / BYTES_PER_CLOCK
                if self.columns == data.inner
                else max(width / BYTES_PER_CLOCK, REQUEST_CLOCKS)
            )

        visits, segments = updates.length / self.chunks, grid["segment"]
        results = self.scatter.words * 4 if self.chunks > 1 else data.itemsize
        memory = (
            memory_clocks(visits, 4)
            + memory_clocks(visits, data.itemsize)
            + 3 * memory_clocks(self.segment, results)
        )
        # A subgroup pays for a hit if any of its threads has one.
        hit_share = 1 - (1 - 1 / segments) ** 32
        work = (
            self.columns
            * (visits * (VISIT_CLOCKS + HIT_CLOCKS * hit_share) + self.segment * SLOT_CLOCKS)
            * (1 + self.scatter.words)
            / 2
        )
        waves = ceil_div(segments * grid["tile"] * self.chunks * data.outer, CORES)
        own_us = DISPATCH_US + waves * (max(memory, work) + min(memory, work) / 4) / CLOCKS_PER_US
        merged_bytes = data.size * (self.chunks * results + 2 * data.itemsize)
        return own_us + (1.3 * DISPATCH_US + merged_bytes / BYTES_PER_US if self.chunks > 1 else 0)


def _slots(scatter: Scatter, device: Capabilities) -> int:
    return device.max_workgroup_bytes // 4 // scatter.words // SEGMENT_UNIT * SEGMENT_UNIT


def _tiles(scatter: Scatter, device: Capabilities, split: bool) -> Iterator[Tile]:
    data = scatter.data
    for columns in sorted({min(width, data.inner) for width in (1, 2, 4, 8, 16, 32, 64)}):
        unit = max(SEGMENT_UNIT // power_above(columns), 4)
        fewest = ceil_div(data.length, _slots(scatter, device) // columns // unit * unit)
        filling = max(CORES // (data.outer * ceil_div(data.inner, columns)), 1)
        for segments in sorted({fewest, *(max(fewest, filling >> shift) for shift in range(8))}):
            segment = min(ceil_div(data.length, segments * unit) * unit, data.length)
            most = min(MAX_CHUNKS, device.max_binding_bytes // (4 * scatter.words * data.size))
            counts = {clamp(waves * filling // segments, 2, most) for waves in (1, 2, 4)} if split else {1}
            yield from (Tile(scatter, columns, segment, chunks) for chunks in sorted(counts))


def best_tile(scatter: Scatter, device: Capabilities, split: bool) -> Tile:
    # Among equals, wider tiles make better use of each request to memory.
    return min(_tiles(scatter, device, split), key=lambda tile: tile.cost_us * (1 + 0.1 / tile.columns))


def plan(scatter: Scatter, device: Capabilities, point: Point, split: bool) -> Plan:
    data, updates = scatter.data, scatter.updates
    tile = best_tile(scatter, device, split)
    columns = min(choose_count(point, "COLUMNS", tile.columns), data.inner)
    segment = min(choose_count(point, "SEGMENT", tile.segment, 2**16), data.length)
    chunks = choose_count(point, "CHUNKS", tile.chunks, MAX_CHUNKS) if split else 1
    tile, area = Tile(scatter, columns, segment, chunks), segment * columns
    grid = tile.grid

    groups = grid["segment"] * grid["tile"] * chunks * data.outer
    load = ceil_div(updates.length, chunks) * columns
    wanted = max(load / 4, area / 8) if groups <= 2 * CORES else max(load / 16, area / 8)
    threads = workgroup_size(point, device, clamp(power_above(wanted), 256, 1024))
    seldom_hits = bool(point.choose("METHOD", grid["segment"] >= SELDOM_SEGMENTS))
    # Across columns, single elements keep a subgroup's threads in different banks.
    wants_vectors = (load >= 4 * threads or updates.length <= 4) if data.contiguous else load >= 24 * threads and (split or grid["segment"] > 2)
    most_vector = choose_count(point, "VECTOR", 4 if wants_vectors else 1, 4)
    seldom_hits &= data.contiguous or most_vector == 1
    if data.contiguous:
        vector, across = widest_vector(most_vector, updates.length), 1
    else:
        vector = widest_vector(most_vector, columns, *scatter.inner_axes[0])
        across = columns // vector
    threads = max(threads, power_above(across))
    positions = ceil_div(updates.length // (vector if data.contiguous else 1), chunks)
    # Short rows share a workgroup, as long as enough workgroups remain.
    rows = min(
        threads // across, threads * choose_count(point, "ELEMENTS", 16 if groups > 8 * CORES else 8) // area, groups // CORES, data.outer
    )
    rows = power_below(min(rows, _slots(scatter, device) // area, max(8 * threads // load, 1)))
    down = min(power_below(threads // (rows * across)), power_above(positions))
    most_items = 8 if seldom_hits else 4 if positions <= (4 if vector == 1 else 2) * down else (4 if grid["segment"] > 1 else 2) if vector == 1 else 1
    steps = ceil_div(positions, down * choose_count(point, "ITEMS", most_items, 32 // vector))
    items = ceil_div(positions, down * steps)

    is_contiguous = area == data.length * data.inner
    run, whole = (rows * area, data.size) if is_contiguous else (area, data.length * data.inner)
    if columns < data.inner:
        run, whole = columns, data.inner
    most_data = min(
        4 if split else VECTOR_BYTES // data.itemsize, max(rows * area // threads, 4 // data.itemsize)
    )
    data_vector = widest_vector(most_data, run, whole)
    # Enough for a subgroup's threads never to collide, where that is little beside the updates.
    replicas = min(
        MAX_REPLICAS // across, down, _slots(scatter, device) / (rows * area + data_vector), load / grid["segment"] / area / 4
    )
    replicas = power_below(choose_count(point, "REPLICAS", power_below(replicas)))
    is_even = (
        (rows * down * across, chunks * steps * items * down * (vector if data.contiguous else 1))
        == (threads, updates.length)
        and (updates.outer, updates.inner) == (data.outer, data.inner)
        and data.outer % rows == data.inner % columns == 0
    )

    constants = scatter.constants() | {
        "WORKGROUP_SIZE": threads,
        "ROWS": rows,
        "SEGMENT": segment,
        "COLUMNS": columns,
        "CHUNKS": chunks,
        "DOWN": down,
        "ITEMS": items,
        "STEPS": steps,
        "VECTOR": vector,
        "DATA_VECTOR": data_vector,
        "REPLICAS": replicas,
        "SLOTS": 1 if data.contiguous else vector,
        "PLANES": data_vector if data.contiguous else vector,
        "IS_EVEN": is_even,
        "mostly_empty": False,
        "seldom_hits": seldom_hits,
        "is_contiguous": is_contiguous,
        "outer_axes": scatter.outer_axes,
        "inner_axes": scatter.inner_axes,
        "pair_distances": pair_distances(device, across * replicas, down // replicas),
    }
    grid["block"] = ceil_div(data.outer, rows)
    reach = _reach(tile, rows, steps * items * down * (vector if data.contiguous else 1))
    if not split:
        return Plan([Dispatch("owned.wgsl", grid, constants, reach)])
    dispatches = [
        Dispatch("owned.wgsl", grid, constants, reach, {"partials": "states"}),
        scatter.sweep("finish", chunks),
    ]
    return Plan(dispatches, {"states": TensorType((scatter.words, chunks, data.size), "uint32")})


def _reach(tile: Tile, rows: int, chunk_length: int) -> dict[str, Reach]:
    data, updates = tile.scatter.data, tile.scatter.updates
    strides = {"segment": tile.segment * data.inner, "block": rows * data.length * data.inner}
    reach = dict.fromkeys(
        ("data", "output"), Reach(strides, ((rows - 1) * data.length + tile.segment) * data.inner)
    )
    if len(tile.scatter.outer_axes) == 1:
        strides = {"chunk": chunk_length * updates.inner, "block": rows * updates.length * updates.inner}
        extent = ((rows - 1) * updates.length + chunk_length) * updates.inner
        reach |= dict.fromkeys(("indices", "updates"), Reach(strides, extent))
    return reach
