"""Plan owned.wgsl: lay a workgroup's threads over its tile."""

import math
from dataclasses import replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, TensorType, ceil_div

from ..common.sizes import CORES, choose_count, clamp, power_above, power_below, widest_vector, workgroup_size
from .costs import MAX_PARTIALS, best_tile
from .geometry import Scatter, pair_distances
from .tiles import Layout, Tile, slots

# From this many segments on, a thread skips so many updates that it pays to mark its hits first.
SELDOM_SEGMENTS = 24
SUBGROUP = 32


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


def _rows(tile: Tile, device: Capabilities, threads: int, across: int) -> int:
    """Small tiles share a workgroup, as long as enough workgroups remain."""
    data, room = tile.scatter.data, slots(tile.scatter, device)
    elements = threads * min(32 // data.itemsize, 12 // tile.scatter.words)
    wanted = min(elements // tile.area, 4 * threads // tile.visits, tile.count // CORES)
    # Workgroups that share a word of the output need atomics for it.
    aligned = 4 // math.gcd(4, tile.area * data.itemsize) if tile.is_whole_row else 1
    return power_below(min(max(wanted, aligned), room // tile.area, threads // across, data.outer))


def _layout(tile: Tile, device: Capabilities, point: Point) -> Layout:
    data, updates = tile.scatter.data, tile.scatter.updates
    wanted = max(tile.visits / (4 if tile.count <= 2 * CORES else 16), tile.area * tile.scatter.words / 8)
    threads = workgroup_size(point, device, clamp(power_above(wanted), 256, 1024))
    vector = _vector(tile, threads)
    across, run = (1, vector) if data.contiguous else (tile.columns // vector, 1)
    threads = max(threads, power_above(across))
    rows = _rows(tile, device, threads, across)
    positions = ceil_div(updates.length // run, tile.chunks)
    down = min(power_below(threads // (rows * across)), power_above(positions))
    seldom_hits = tile.segments >= SELDOM_SEGMENTS and vector == run
    steps = ceil_div(positions, down * (8 if seldom_hits else _items(tile, vector, ceil_div(positions, down))))
    return Layout(threads, vector, across, down, rows, ceil_div(positions, down * steps), steps, seldom_hits)


def plan(scatter: Scatter, device: Capabilities, point: Point, split: bool) -> Plan:
    data, best = scatter.data, best_tile(scatter, device, split)
    tile = best.tuned(point)
    if split:
        tile = replace(tile, chunks=max(choose_count(point, "CHUNKS", best.chunks, MAX_PARTIALS), 2))
    layout = _layout(tile, device, point)
    storing = tile.storing(layout.threads, layout.rows)
    # Enough for a subgroup's threads never to collide, where that is little beside the updates.
    fitting = slots(scatter, device) / (layout.rows * tile.area + storing["DATA_VECTOR"])
    replicas = power_below(
        min(SUBGROUP / layout.across, layout.down, fitting, tile.visits / tile.segments / tile.area / 4)
    )
    constants = scatter.constants() | storing | layout.constants(tile)
    constants |= {
        "PLANES": storing["DATA_VECTOR"] if data.contiguous else layout.vector,
        "REPLICAS": replicas,
        "pair_distances": pair_distances(device, layout.across * replicas, layout.down // replicas),
    }
    grid, reach = tile.grid(layout.rows), tile.reach(layout.rows) | layout.reach(tile)
    if not split:
        return Plan([Dispatch("owned.wgsl", grid, constants, reach)])
    return Plan(
        [Dispatch("owned.wgsl", grid, constants, reach, {"partials": "states"}), scatter.sweep("finish", tile.chunks)],
        {"states": TensorType((scatter.words, tile.chunks, data.size), "uint32")},
    )
