"""Whole lines in route `partitioned`: the planner's half of lines.wgsl and the two shaders that include it."""

from wgslbench.kernel import ceil_div

from ..common.sizes import WARP, power_above, power_below
from .geometry import Scatter
from .layout import MAX_VECTOR, Layout
from .tiles import SEGMENT_UNIT, Tile

# A line is a cache line of indices if it can be. One of less than a sector would gain little.
MAX_COLUMNS, MIN_COLUMNS = 32, 8
# With more narrow elements than this for each update, storing the tiles takes most of the time, and the search for
# lines delays that by more than it saves.
SPARSE_ELEMENTS = 4
# The indices that a thread compares in a bundle. They are all in flight at once.
BUNDLE_TURNS = 32
# The lines that a tile queues at a time, if it expects many and if few.
LONG_QUEUE, SHORT_QUEUE = 1024, 128
# The workgroup memory that a tile leaves for the queue and its counters.
QUEUE_WORDS = LONG_QUEUE + SEGMENT_UNIT
# The vectors that a thread has in flight. With four, drivers may compile a shader that runs at half the speed.
MAX_ITEMS = 2


def finds_lines(scatter: Scatter) -> bool:
    """Whether to look for lines of equal indices."""
    data, updates = scatter.nominal.data, scatter.nominal.updates
    is_sparse = scatter.itemsize < 4 and data.size > SPARSE_ELEMENTS * updates.size
    return updates.inner >= MIN_COLUMNS and len(scatter.inner_axes) <= 1 and not is_sparse


def bundles(scatter: Scatter, layout: Layout, chunks: int) -> int:
    return ceil_div(chunks, BUNDLE_TURNS // layout.items) if finds_lines(scatter) else 0


def constants(tile: Tile, layout: Layout) -> dict[str, int]:
    """For both dispatches. `tile` is of the actual scatter."""
    scatter = tile.scatter
    return {
        "FINDS_LINES": finds_lines(scatter),
        "BUNDLE": BUNDLE_TURNS // layout.items,
        "LINE_VECTOR": scatter.aligned_vector(MAX_VECTOR, tile.columns, scatter.updates.inner),
        "update_row_rank": len(scatter.outer_axes),
    }


def collecting(nominal: Tile, bundle_count: int, threads: int) -> dict[str, int]:
    """For collect_lines.wgsl."""
    expected = nominal.scatter.updates.length / nominal.segments
    return {
        "QUEUE": LONG_QUEUE if 2 * expected > SHORT_QUEUE else SHORT_QUEUE,
        "LINE_ITEMS": min(power_above(expected * nominal.columns / MAX_VECTOR / threads), MAX_ITEMS),
        "BUNDLE_THREADS": min(power_below(threads / max(bundle_count, 1)), WARP),
    }
