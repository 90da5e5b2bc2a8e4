"""Plan owned.wgsl: lay a workgroup's threads over its tile."""

from dataclasses import dataclass

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Reach, TensorType, ceil_div

from ..common.sizes import (
    CORES,
    VECTOR_BYTES,
    choose_count,
    clamp,
    power_above,
    power_below,
    widest_vector,
    workgroup_size,
)
from .geometry import Scatter, pair_distances
from .tiles import MAX_CHUNKS, MAX_COLUMNS, Tile, best_tile, slots

# From this many segments on, a thread skips so many updates that it pays to mark its hits first.
SELDOM_SEGMENTS = 24
SUBGROUP = 32


@dataclass(frozen=True)
class Layout:
    """Threads lie `across` columns, `down` updates and over `rows` tiles. Each loads `items` x `steps` vectors."""

    threads: int
    vector: int
    across: int
    down: int
    rows: int
    items: int
    steps: int
    seldom_hits: bool


def _vector(tile: Tile, threads: int) -> int:
    scatter = tile.scatter
    if scatter.data.contiguous:
        is_wide = tile.visits >= 4 * threads or scatter.updates.length <= 4
        return widest_vector(4 if is_wide else 1, scatter.updates.length)
    # Across columns, single elements keep a subgroup's threads in different banks.
    is_wide = tile.visits >= 24 * threads and (tile.chunks > 1 or tile.segments > 2)
    return widest_vector(4 if is_wide else 1, tile.columns, *scatter.inner_axes[0])


def _items(tile: Tile, vector: int, turns: int) -> int:
    """The loads in flight, for a thread that makes `turns` in all. More of them cost a loop its registers."""
    if vector > 1:
        return 2 if turns <= 2 else 1
    return 4 if turns <= 4 or tile.segments > 1 else 2


def _layout(tile: Tile, device: Capabilities, point: Point) -> Layout:
    data, updates = tile.scatter.data, tile.scatter.updates
    wanted = max(tile.visits / (4 if tile.count <= 2 * CORES else 16), tile.area / 8)
    threads = workgroup_size(point, device, clamp(power_above(wanted), 256, 1024))
    vector = _vector(tile, threads)
    across, run = (1, vector) if data.contiguous else (tile.columns // vector, 1)
    threads = max(threads, power_above(across))
    # Small tiles share a workgroup, as long as enough workgroups remain.
    elements = min(threads * (16 if tile.count > 8 * CORES else 8), slots(tile.scatter, device))
    rows = min(threads // across, elements // tile.area, 8 * threads // tile.visits, tile.count // CORES, data.outer)
    rows = power_below(rows)
    positions = ceil_div(updates.length // run, tile.chunks)
    down = min(power_below(threads // (rows * across)), power_above(positions))
    seldom_hits = tile.segments >= SELDOM_SEGMENTS and vector == run
    steps = ceil_div(positions, down * (8 if seldom_hits else _items(tile, vector, ceil_div(positions, down))))
    return Layout(threads, vector, across, down, rows, ceil_div(positions, down * steps), steps, seldom_hits)


def _data_vector(tile: Tile, layout: Layout) -> int:
    data, elements = tile.scatter.data, layout.rows * tile.area
    most = min(
        VECTOR_BYTES // (4 if tile.chunks > 1 else data.itemsize), max(elements // layout.threads, 4 // data.itemsize)
    )
    if tile.across > 1:
        return widest_vector(most, tile.columns, data.inner)
    if tile.segments > 1:
        return widest_vector(most, tile.area, data.length * data.inner)
    return widest_vector(most, elements, data.size)


def plan(scatter: Scatter, device: Capabilities, point: Point, split: bool) -> Plan:
    data, updates, best = scatter.data, scatter.updates, best_tile(scatter, device, split)
    tile = Tile(
        scatter,
        min(choose_count(point, "COLUMNS", best.columns, MAX_COLUMNS), data.inner),
        min(choose_count(point, "SEGMENT", best.segment, 2**16), data.length),
        max(choose_count(point, "CHUNKS", best.chunks, MAX_CHUNKS), 2) if split else 1,
    )
    layout = _layout(tile, device, point)
    data_vector = _data_vector(tile, layout)
    # Enough for a subgroup's threads never to collide, where that is little beside the updates.
    fitting = slots(scatter, device) / (layout.rows * tile.area + data_vector)
    replicas = power_below(
        min(SUBGROUP / layout.across, layout.down, fitting, tile.visits / tile.segments / tile.area / 4)
    )
    chunk_length = layout.steps * layout.items * layout.down * (layout.vector if data.contiguous else 1)
    is_even = (
        layout.rows * layout.down * layout.across == layout.threads
        and (updates.outer, updates.length, updates.inner) == (data.outer, tile.chunks * chunk_length, data.inner)
        and data.outer % layout.rows == data.inner % tile.columns == 0
    )
    constants = scatter.constants() | {
        "WORKGROUP_SIZE": layout.threads,
        "ROWS": layout.rows,
        "DOWN": layout.down,
        "ITEMS": layout.items,
        "STEPS": layout.steps,
        "VECTOR": layout.vector,
        "SLOTS": 1 if data.contiguous else layout.vector,
        "SEGMENT": tile.segment,
        "COLUMNS": tile.columns,
        "CHUNKS": tile.chunks,
        "DATA_VECTOR": data_vector,
        "PLANES": data_vector if data.contiguous else layout.vector,
        "REPLICAS": replicas,
        "IS_EVEN": is_even,
        "is_contiguous": tile.segments == tile.across == 1,
        "seldom_hits": layout.seldom_hits,
        "mostly_empty": False,
        "outer_axes": scatter.outer_axes,
        "inner_axes": scatter.inner_axes,
        "pair_distances": pair_distances(device, layout.across * replicas, layout.down // replicas),
    }
    grid = {
        "segment": tile.segments,
        "tile": tile.across,
        "chunk": tile.chunks,
        "block": ceil_div(data.outer, layout.rows),
    }
    reach = _reach(tile, layout.rows, chunk_length)
    if not split:
        return Plan([Dispatch("owned.wgsl", grid, constants, reach)])
    return Plan(
        [Dispatch("owned.wgsl", grid, constants, reach, {"partials": "states"}), scatter.sweep("finish", tile.chunks)],
        {"states": TensorType((scatter.words, tile.chunks, data.size), "uint32")},
    )


def _reach(tile: Tile, rows: int, chunk_length: int) -> dict[str, Reach]:
    data, updates = tile.scatter.data, tile.scatter.updates
    strides = {"segment": tile.segment * data.inner, "block": rows * data.length * data.inner}
    reach = dict.fromkeys(("data", "output"), Reach(strides, ((rows - 1) * data.length + tile.segment) * data.inner))
    if len(tile.scatter.outer_axes) == 1:
        strides = {"chunk": chunk_length * updates.inner, "block": rows * updates.length * updates.inner}
        extent = ((rows - 1) * updates.length + chunk_length) * updates.inner
        reach |= dict.fromkeys(("indices", "updates"), Reach(strides, extent))
    return reach
