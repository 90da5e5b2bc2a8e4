"""Plan threshold.wgsl, alone or after maxima.wgsl."""

import math
from dataclasses import dataclass, replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Profile, Unsupported, ceil_div

from ..common.rows import Layout
from ..common.sizes import WARP, choose_count, clamp, power_above, power_below, workgroup_size
from .ranking import MAX_SHARED_CAPACITY, MAX_SHARED_LENGTH, Ranking
from .task import BLOCK, INDEX_BITS, Task

# A row's lists must fit in workgroup memory.
MAX_K = 250
# Padding needs indices too.
MAX_LENGTH = 2 ** (INDEX_BITS - 1)

# With fewer groups than this many times k, the candidates would be over 2k.
GROUPS_PER_RESULT = 1.25
# The usual number of candidates, for each result.
CANDIDATES_PER_RESULT = 1.5
# Fewer groups save no time where latency counts, or where instructions do.
LEAST_GROUPS, LEAST_BUSY_GROUPS = 32, 16

# A tie or a sorted row makes candidates of whole vectors, so wider ones would make those slow.
MAX_VECTOR = 4
# Vectors have to be read again, which pays from this length on or, on a busy GPU, from so many for each group.
LEAST_WIDE_LENGTH, LEAST_WIDE_PER_GROUP = 2048, 8
# What every thread does alike takes twice as long on twice the threads, so a row has more only if it must.
MANY_THREADS = 512
# The elements that a thread has registers for, and in a workgroup of more threads than that.
MAX_WORDS, MAX_WORDS_OF_MANY = 100, 52
# The loads that it issues at once, and in each step of a loop: single elements, and vectors.
MAX_ITEMS, LOOPED_ELEMENTS, LOOPED_VECTORS = 33, 16, 8
# On a busy GPU a thread takes no more vectors than this, so that many threads fit on a core.
BUSY_VECTORS = 9
# Testing more tiles than this costs a thread more than it saves in reading them again.
MAX_TILES = 8
# The part of a row's threads that should read whole tiles again. After a first dispatch, more tiles cost less.
SEARCHING, SEARCHING_IF_SPLIT = 0.65, 0.4
# Up to this many single elements, a thread lists its candidates straight from registers.
MAX_DIRECT_ITEMS = 5
# So many strided rows of words share a sector.
MAX_COLUMNS = 8
# Where strided rows outnumber the cores, this leaves a workgroup room for four of them side by side.
MAX_STRIDED_THREADS = 256

# Of maxima.wgsl, whose small workgroups spread over many cores, and of the dispatch after it.
MAXIMA_THREADS, LEAST_SPLIT_THREADS = 128, 256
# Its threads should load so many vectors each, which takes up to so many of them to a tile.
MAXIMA_ITEMS, MAX_THREADS_PER_TILE = 4, 8
# What it leaves for a tile: a key, a position and a runner-up, as one vector.
TILE_WORDS = 4


@dataclass(frozen=True)
class Search:
    """The layout, and how its threads' vectors are summed up."""

    layout: Layout
    groups: int
    tiles: int
    """Of each thread."""
    is_split: bool = False


def is_eligible(task: Task, device: Capabilities) -> bool:
    """A threshold must have something to drop."""
    return (
        1 < task.k <= min(MAX_K, device.max_invocations // 2)
        and max(LEAST_GROUPS, 2 * task.k) < task.rows.length <= MAX_LENGTH
    )


def can_split(task: Task, device: Capabilities) -> bool:
    """The first dispatch must leave the second less to read."""
    return is_eligible(task, device) and task.rows.length > 2 * MAX_VECTOR * LEAST_SPLIT_THREADS


def is_preferred(task: Task, device: Capabilities) -> bool:
    """Ranking costs the square of k for each row, which only a few of them can afford."""
    rows, profile = task.rows.nominal, device.profile
    is_long = rows.length >= profile.long_row_per_result * task.nominal_k
    if rows.is_contiguous and rows.count > 2 * profile.cores:
        return bool(task.k <= (profile.most_counted_k_of_many if is_long else profile.most_counted_k_of_many_short))
    is_few = rows.count <= (1 if rows.is_contiguous else 2) * profile.cores
    return bool(task.k <= (profile.most_counted_k_of_few if is_few and is_long else profile.most_counted_k))


def split_gain(task: Task, profile: Profile) -> float:
    """What splitting saves in reading, in dispatches."""
    rows = task.rows.nominal
    if rows.is_contiguous:
        return float(rows.length / profile.scanned_per_dispatch * (1 - 1.5 * rows.count / profile.cores))
    sectors = rows.length * min(rows.inner * rows.itemsize / profile.sector_bytes, 1)
    return float(sectors / profile.sectors_per_dispatch * (1 - rows.count / (MAX_COLUMNS * profile.cores)))


def _is_busy(task: Task, device: Capabilities) -> bool:
    """Whether the rows fill the GPU, so that instructions count and not latency."""
    return bool(task.rows.nominal.count > 4 * device.profile.cores)


def _groups(task: Task, device: Capabilities, point: Point) -> int:
    least = LEAST_BUSY_GROUPS if _is_busy(task, device) else LEAST_GROUPS
    wanted = max(int(power_above(GROUPS_PER_RESULT * task.k)), least)
    return power_above(choose_count(point, "GROUPS", wanted, 1024))


def _most_items(vector: int, threads: int) -> int:
    """What a thread has registers for."""
    return min((MAX_WORDS_OF_MANY if threads > MANY_THREADS else MAX_WORDS) // vector, MAX_ITEMS)


def _threads_per_row(task: Task, device: Capabilities, vector: int, groups: int) -> int:
    rows, is_few = task.rows.nominal, task.rows.nominal.count <= device.profile.cores
    positions = rows.positions(vector)
    if _is_busy(task, device):
        return max(power_above(positions / (BUSY_VECTORS if vector > 1 else MAX_ITEMS)), groups)
    # With cores to spare, more threads to a group shorten the ranking, and hide the latency of strided loads.
    per_group = 8 if is_few else 4
    if rows.is_contiguous:
        most = min(per_group * groups, MANY_THREADS)
    else:
        most = clamp(power_below(positions / 128), per_group, 8) * groups
        most = most if is_few else min(most, MAX_STRIDED_THREADS)
    # But a thread should have something to load, unless the ranking needs it.
    useful = rows.threads_per_row(vector, 2 if is_few else 4)
    # Where many cores read long rows at once, loads take longer, and more threads keep more of them in flight.
    is_crowded = rows.count > device.profile.cores // 8 and positions > LOOPED_ELEMENTS * MANY_THREADS
    least = power_above(positions / _most_items(vector, 2 * MANY_THREADS if is_crowded else MANY_THREADS))
    return max(least, min(most, useful), groups)


def _tiles(task: Task, vector: int, threads_per_row: int, searching: float) -> int:
    """Of each thread. Those with two candidates are read again whole, a vector by each of the `searching` threads."""
    vectors = task.rows.nominal.positions(vector) / threads_per_row
    wanted = CANDIDATES_PER_RESULT * task.nominal_k * math.sqrt(vectors / (2 * searching))
    return min(power_above(wanted / threads_per_row), MAX_TILES)


def _capacity(task: Task, vector: int) -> int:
    """Sorted data makes candidates of k whole vectors, and random data seldom more than 3k."""
    return ceil_div(max(vector, 3) * task.nominal_k + 16, BLOCK) * BLOCK


def _row_bytes(task: Task, vector: int, threads_per_row: int, groups: int) -> int:
    """Of workgroup memory, at most."""
    # A thread has a maximum and a word in each of two reductions. A listed entry takes 10 bytes with its block's gap,
    # and a candidate has a word in each of two shortlists and in `own_places` too.
    spare_places = threads_per_row if task.rows.nominal.length <= MAX_DIRECT_ITEMS * threads_per_row else groups
    return 16 * threads_per_row + 10 * spare_places + 22 * _capacity(task, vector) + 128


def _dispatch(task: Task, device: Capabilities, search: Search) -> Dispatch:
    layout, rows, k = search.layout, task.rows.nominal, task.nominal_k
    per_row, capacity = layout.threads_per_row, _capacity(task, layout.vector)
    groups = min(search.groups, per_row)
    if task.k > groups or groups < BLOCK:
        raise Unsupported(f"k = {task.k} needs more than {groups} groups of threads")
    long_tiles = layout.loops or search.tiles < layout.items
    shortlists = layout.vector > 1 or long_tiles or search.tiles > MAX_DIRECT_ITEMS
    appends_tiles = not shortlists and search.tiles > 1
    fits_tally = rows.length <= MAX_SHARED_LENGTH and capacity <= MAX_SHARED_CAPACITY
    can_share = fits_tally and layout.threads == per_row and not appends_tiles
    most_shares = device.profile.cores // rows.count if can_share else 1
    ranking = Ranking(k, groups, per_row, most_shares, _is_busy(task, device), device.subgroups)

    row_tiles = search.tiles * per_row
    # A vector for each candidate, and all of each tile that has two.
    doubles = ranking.candidates**2 / 2 / row_tiles if long_tiles else 0
    searched = ranking.candidates + doubles * rows.positions(layout.vector) / row_tiles
    constants = ranking.constants(capacity) | {
        "IS_NARROW": task.is_narrow(rows.length + 2 * max(row_tiles, per_row * layout.items) * layout.vector),
        "IS_SPLIT": search.is_split,
        "TILES": search.tiles,
        "LONG_TILES": long_tiles,
        "LIST_BLOCKS": (capacity + (per_row if appends_tiles else groups)) // BLOCK,
        "SHORTLISTS": shortlists,
        "PIECE": 1 if searched * layout.vector <= per_row else layout.vector,
        "SEARCHED": min(math.ceil(searched / per_row), LOOPED_VECTORS // 2) if long_tiles else 1,
    }
    tile_length = ceil_div(task.rows.positions(layout.vector), row_tiles)
    dispatch = task.dispatch("threshold.wgsl", layout, constants, tile_length=tile_length)
    return replace(dispatch, grid={"share": ranking.shares, **layout.grid})


def plan(task: Task, device: Capabilities, point: Point) -> Plan:
    rows, is_busy = task.rows.nominal, _is_busy(task, device)
    groups = _groups(task, device, point)
    is_wide = rows.is_contiguous and rows.length >= (LEAST_WIDE_PER_GROUP * groups if is_busy else LEAST_WIDE_LENGTH)
    vector = MAX_VECTOR if is_wide else 1
    per_row = _threads_per_row(task, device, vector, groups)
    # Neighbouring strided rows share sectors, but each needs a core's time.
    most_columns = MAX_COLUMNS if rows.length > 1024 else MAX_COLUMNS // 2
    columns = rows.columns(1, min(power_above(rows.count / device.profile.cores), most_columns))
    threads = workgroup_size(point, device, clamp(power_above(per_row * columns), 64 if is_busy else 32, 1024))
    per_row = min(per_row, threads)
    most_rows = clamp(device.max_workgroup_bytes // _row_bytes(task, vector, per_row, groups), 1, threads // per_row)
    columns = min(columns, most_rows)

    vectors = ceil_div(rows.positions(vector), per_row)
    # Where instructions count, a few tiles of one vector cost less than keeping runners-up.
    tiles = vectors if is_busy and vectors <= MAX_TILES else _tiles(task, vector, per_row, SEARCHING)
    loops = vectors > _most_items(vector, threads)
    if loops:
        items = LOOPED_VECTORS if vector > 1 else LOOPED_ELEMENTS
        steps = ceil_div(task.rows.positions(vector), per_row * items)
    else:
        is_direct = vector == 1 and vectors <= MAX_DIRECT_ITEMS
        items, tiles, steps = vectors, vectors if is_direct else min(tiles, vectors), 1
    layout = Layout(task.rows, vector, columns, per_row, min(most_rows // columns, rows.outer), items, steps, loops)
    return Plan([_dispatch(task, device, Search(layout, groups, tiles))])


def plan_split(task: Task, device: Capabilities, point: Point) -> Plan:
    rows, groups = task.rows.nominal, _groups(task, device, point)
    vector = MAX_VECTOR if rows.is_contiguous else 1
    per_row = workgroup_size(point, device, clamp(8 * groups, LEAST_SPLIT_THREADS, MANY_THREADS))
    tiles = _tiles(task, vector, per_row, SEARCHING_IF_SPLIT)
    row_tiles = per_row * tiles
    steps = ceil_div(task.rows.positions(vector), row_tiles)
    layout = Layout(task.rows, vector, 1, per_row, 1, tiles, steps, loops=True)
    ranking = _dispatch(task, device, Search(layout, groups, tiles, is_split=True))

    columns = rows.columns(1, MAX_COLUMNS)
    turns = power_below(min(MAXIMA_THREADS, per_row) // columns)
    reading = Layout(task.rows, vector, columns, turns, 1, 1, steps, loops=True)
    tile_length = ceil_div(rows.positions(vector), row_tiles)
    spare = power_below(device.profile.threads_to_fill / 2 / (rows.count * row_tiles))
    per_tile = min(power_above(tile_length / MAXIMA_ITEMS), spare, MAX_THREADS_PER_TILE, turns)
    constants = {
        "ROW_TILES": row_tiles,
        "THREADS_PER_TILE": per_tile,
        "SIDE_BY_SIDE": clamp(WARP // (per_tile * power_above(columns)), 1, turns // per_tile),
        "AT_ONCE": min(ceil_div(tile_length, per_tile), LOOPED_ELEMENTS),
    }
    maxima = Dispatch(
        "maxima.wgsl",
        {"part": row_tiles * per_tile // turns, **reading.grid, "chunk": 1},
        reading.constants(task.dtype, task.smallest) | constants,
        {
            "x": reading.reach(chunk_length=task.rows.length),
            "maxima": task.scratch_reach(TILE_WORDS * row_tiles, columns),
        },
        sizes=reading.sizes,
    )
    ranking = replace(ranking, reach={**ranking.reach, "maxima": task.scratch_reach(TILE_WORDS * row_tiles)})
    return Plan([maxima, ranking], {"maxima": task.rows.scratch(TILE_WORDS * row_tiles)})
