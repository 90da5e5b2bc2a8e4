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

DISPATCH_US = 2.2
CORE_BYTES_PER_US = 60e3
CORE_VISITS_PER_US = 16e3
CORE_HITS_PER_US = 5e3
MAX_CHUNKS = 64
MAX_REPLICAS = 16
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

        def row_bytes(itemsize: int) -> int:
            return max(self.columns * itemsize, SECTOR_BYTES if self.columns < data.inner else 0)

        visits = updates.length / self.chunks
        moved = visits * (row_bytes(4) + row_bytes(data.itemsize))
        moved += self.segment * (
            2 * row_bytes(data.itemsize) if self.chunks == 1 else self.scatter.words * row_bytes(4)
        )
        work = visits * self.columns * (1 / CORE_VISITS_PER_US + 1 / CORE_HITS_PER_US / grid["segment"])
        waves = ceil_div(grid["segment"] * grid["tile"] * self.chunks * data.outer, CORES)
        merging = DISPATCH_US + self.chunks * self.scatter.words * data.size * 4 / CORES / CORE_BYTES_PER_US
        return DISPATCH_US + waves * (moved / CORE_BYTES_PER_US + work) + (merging if self.chunks > 1 else 0)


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
    wanted = max(load / 4, area / 8) if groups <= 2 * CORES else max(load / 16, area / 16)
    threads = workgroup_size(point, device, clamp(power_above(wanted), 256, 1024))
    most_vector = choose_count(point, "VECTOR", 4 if load >= 4 * threads or updates.length <= 16 else 1, 4)
    if data.contiguous:
        vector, across = widest_vector(most_vector, updates.length), 1
    else:
        vector = widest_vector(most_vector, columns, *scatter.inner_axes[0])
        across = columns // vector
    threads = max(threads, power_above(across))
    positions = ceil_div(updates.length // (vector if data.contiguous else 1), chunks)
    # Short rows share a workgroup, as long as enough workgroups remain.
    rows = min(
        threads // across, threads * choose_count(point, "ELEMENTS", 8) // area, groups // CORES, data.outer
    )
    rows = power_below(min(rows, _slots(scatter, device) // area, max(8 * threads // load, 1)))
    down = min(power_below(threads // (rows * across)), power_above(positions))
    steps = ceil_div(positions, down * choose_count(point, "ITEMS", 2 if vector > 1 else 4))
    items = ceil_div(positions, down * steps)

    is_contiguous = area == data.length * data.inner
    run, whole = (rows * area, data.size) if is_contiguous else (area, data.length * data.inner)
    if columns < data.inner:
        run, whole = columns, data.inner
    most_data = min(
        4 if split else VECTOR_BYTES // data.itemsize, max(rows * area // threads, 4 // data.itemsize)
    )
    data_vector = widest_vector(most_data, run, whole)
    pitch = ceil_div(rows * area, data_vector) * data_vector
    # More threads than elements to aim at would queue up.
    replicas = min(
        power_below(_slots(scatter, device) / (pitch + 1)), MAX_REPLICAS, down, power_below(load / area / 2)
    )
    replicas = choose_count(point, "REPLICAS", replicas if down * 4 > segment else 1)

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
        "PITCH": pitch + (replicas > 1),
        "METHOD": point.choose("METHOD", 0),
        "is_contiguous": is_contiguous,
        "prefetches": not split and ceil_div(rows * area, threads * data_vector) <= 4,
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
