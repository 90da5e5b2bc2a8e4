"""Plan owned.wgsl, and merge.wgsl after it if the updates are split."""

import math
from dataclasses import replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, TensorType, ceil_div

from ..common.sizes import choose_count, clamp, power_above, power_below, workgroup_size
from . import merge
from .costs import MAX_CHUNKS, best_tile
from .geometry import Scatter, pairing
from .layout import MAX_VECTOR, Layout
from .tiles import Tile, even_segment, plane_constants, room

# From this many segments on, a thread skips so many updates that it pays to mark its hits first, in a word's bits.
SELDOM_SEGMENTS, SELDOM_ITEMS = 24, 8
# A workgroup loads, reduces and stores in turn. From this area down, enough share a core for the three to overlap.
OVERLAPPING_AREA = 2048
# On a shorter axis, random indices repeat so often that most subgroups would run both forms of a batch.
SELDOM_REPEATS_LENGTH = 512
# A thread's share of the updates: few where each core has a workgroup or two, so that all its threads are busy.
VISITS_IF_FEW, VISITS_IF_MANY = 4, 16
STATES_PER_THREAD = 8
# From this many updates for each thread on, vectors of two or four columns save more than their registers cost.
PAIR_VISITS, QUAD_VISITS = 8, 24


def can_split(scatter: Scatter, device: Capabilities) -> bool:
    """Whether there are updates for two chunks, and a binding holds their states."""
    return scatter.updates.length > 1 and 2 * 4 * scatter.words * scatter.data.size <= device.max_binding_bytes


def _shrunk(tile: Tile, device: Capabilities) -> Tile:
    """Where copying outweighs the updates, smaller tiles are worth reading those again."""
    # An update and its index cost about twice as much to read as an element of `data`.
    area = max(OVERLAPPING_AREA // tile.scatter.words, 2 * tile.visits)
    if tile.count < device.profile.cores or 2 * area > tile.area:
        return tile
    return replace(tile, segment=even_segment(tile.scatter, tile.columns, area))


def _vector(tile: Tile, actual: Scatter, threads: int) -> int:
    count, visits = tile.scatter.updates.length, tile.rows * tile.visits / threads
    if not actual.is_strided:
        return power_above(count) if count <= MAX_VECTOR else clamp(power_below(visits), 1, MAX_VECTOR)
    if visits >= QUAD_VISITS and (tile.chunks > 1 or tile.segments > 2):
        wanted = MAX_VECTOR
    else:
        # Where no update is skipped, a word for each thread is best: it keeps a subgroup's threads in different banks.
        wanted = 2 if visits >= PAIR_VISITS and (actual.itemsize < 4 or tile.segments > 1) else 1
    return actual.aligned_vector(min(wanted, tile.columns), tile.columns, *actual.inner_axes[0])


def _items(tile: Tile, vector: int, turns: int) -> int:
    """The loads in flight, for a thread that makes `turns` in all. More of them cost a loop its registers."""
    if vector > 1:
        return 1
    return 4 if turns <= 4 or tile.segments > 1 else 2


def _rows(tile: Tile, actual: Scatter, device: Capabilities, threads: int) -> int:
    """Small tiles share a workgroup, as long as enough workgroups remain."""
    scatter = tile.scatter
    if tile.segments > 1 or not tile.is_one_run(actual):
        return 1
    # Up to two vectors of the output, or a dozen words of state, for each thread.
    elements = threads * min(32 // scatter.itemsize, 12 // scatter.words)
    wanted = min(elements // tile.area, VISITS_IF_FEW * threads // tile.visits, tile.count // device.profile.cores)
    # Workgroups that share a word of the output need atomics for it.
    aligned = 4 // math.gcd(4, tile.area * scatter.itemsize)
    most = min(room(scatter, device) // tile.area, threads // tile.columns, scatter.data.outer)
    return power_below(min(max(wanted, aligned), most))


def _threads(tile: Tile, device: Capabilities, point: Point) -> int:
    visits = VISITS_IF_FEW if tile.count <= 2 * device.profile.cores else VISITS_IF_MANY
    wanted = max(tile.visits / visits, tile.area * tile.scatter.words / STATES_PER_THREAD)
    return max(workgroup_size(point, device, clamp(power_above(wanted), 256, 1024)), power_above(tile.columns))


def _layout(tile: Tile, actual: Scatter, threads: int) -> Layout:
    vector = _vector(tile, actual, threads)
    across, run = (tile.columns // vector, 1) if actual.is_strided else (1, vector)
    positions = ceil_div(tile.scatter.updates.length, run * tile.chunks)
    down = min(power_below(threads // (tile.rows * across)), power_above(positions))
    seldom_hits = tile.segments >= SELDOM_SEGMENTS and vector == run
    items = SELDOM_ITEMS if seldom_hits else _items(tile, vector, ceil_div(positions, down))
    steps = ceil_div(positions, down * items)
    return Layout(threads, vector, across, down, ceil_div(positions, down * steps), seldom_hits)


def _replicas(tile: Tile, layout: Layout, device: Capabilities, planes: int) -> int:
    """Enough for a subgroup's threads never to collide, where summing them up is little beside the updates."""
    fitting = room(tile.scatter, device) / (tile.rows * tile.area + planes)
    # A native atomic that collides only waits its turn, but an exchange goes round again.
    hits = tile.visits / tile.segments / tile.area / (1 if tile.scatter.needs_exchange else 4)
    return power_below(min(device.profile.banks / layout.across, layout.down, fitting, hits))


def plan(scatter: Scatter, device: Capabilities, point: Point, split: bool) -> Plan:
    nominal = _shrunk(best_tile(scatter.nominal, device, split), device).tuned(point)
    if split:
        nominal = replace(nominal, chunks=max(choose_count(point, "CHUNKS", nominal.chunks, MAX_CHUNKS), 2))
    threads = _threads(nominal, device, point)
    nominal = replace(nominal, rows=_rows(nominal, scatter, device, threads))
    layout, tile = _layout(nominal, scatter, threads), nominal.fitted(scatter)

    constants = scatter.constants() | nominal.constants(scatter, threads) | layout.constants(tile)
    # Updates across columns arrive in vectors of their own, and otherwise the planes serve the output's vectors.
    planes = layout.vector if scatter.is_strided and nominal.visits > nominal.area else constants["DATA_VECTOR"]
    replicas = _replicas(nominal, layout, device, planes)
    constants |= plane_constants(nominal, device, planes, replicas)
    constants |= pairing(device, layout.across * replicas, layout.down // replicas)
    shows_repeats = not scatter.is_strided and layout.vector == MAX_VECTOR
    constants |= {
        "ALWAYS_HOLDS": not shows_repeats or nominal.scatter.data.length < SELDOM_REPEATS_LENGTH,
        "IS_ONE_STEP": layout.steps(tile) == 1,
        "IS_MOSTLY_EMPTY": False,
    }

    grid = tile.grid(nominal)
    reach, sizes = tile.reach(grid) | layout.reach(tile, grid), tile.sizes() | layout.sizes(tile)
    owned = Dispatch("owned.wgsl", grid, constants, reach, sizes=sizes)
    if not split:
        return Plan([owned])
    partials = TensorType((scatter.words, tile.chunks, scatter.data.size), "uint32")
    return Plan([owned, merge.dispatch(scatter, device, tile.chunks)], {"partials": partials})
