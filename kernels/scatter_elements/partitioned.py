"""Plan partition.wgsl and collect.wgsl."""

from dataclasses import replace
from typing import Any

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, TensorType, Unsupported, ceil_div

from ..common.sizes import clamp, power_above, power_below, workgroup_size
from . import lines
from .geometry import Scatter, gathering
from .layout import MAX_VECTOR, Layout, spanned_length
from .tiles import Tile, even_segment, plane_constants, room

# Of partition.wgsl. Where the chunks of one long axis fill the GPU anyway, larger ones make longer spans.
THREADS, LONG_AXIS_THREADS = 256, 512
# A thread's updates: at least a vector. With more than the most, workgroup memory leaves a core too few threads.
MIN_TURNS, MAX_TURNS = 4, 8
# Records of two words get the most only where the wide strips of lines would leave spans of fewer than this.
MIN_SPAN = 12
# Without lines a strip is a sector wide, but with more columns than this, equal indices make spans too uneven.
MAX_COLUMNS = 16
# With lines, strips narrow to make no more segments than this, for the sake of indices that turn out to differ.
MAX_WIDE_SEGMENTS = 400
# The most that a record has bits for, and the segments beyond which most spans hold one record or none.
MAX_AREA, MAX_SEGMENTS = 2**15, 1024
# Where tiles take many waves, several of this area share a core, as long as their spans still hold several records.
SMALL_AREA, MAX_SMALL_SEGMENTS = 3072, 512
# Of collect.wgsl, where a core holds one or two tiles, and where it holds several small ones.
LARGE_THREADS, SMALL_THREADS = 1024, 512
# The spans that a thread loads from at once, if its workgroup has a core's registers to itself.
SPANS_AT_ONCE = 8
# A span takes about this many turns, so that the last, in which some of its threads are idle, counts little.
SPAN_TURNS = 4
# Fewer threads than this load less than a sector.
MIN_SPAN_THREADS = 8
# What WebGPU guarantees, which is too little for the larger chunks.
LEAST_WORKGROUP_BYTES = Capabilities().max_workgroup_bytes


def _fills(scatter: Scatter, device: Capabilities) -> bool:
    """Whether partition.wgsl has work for the whole GPU."""
    return bool(scatter.updates.size >= MIN_TURNS * device.profile.threads_to_fill)


def default_tile(scatter: Scatter, device: Capabilities) -> Tile:
    if not lines.finds_lines(scatter):
        return _narrow_tile(scatter, device)
    columns = lines.MAX_COLUMNS
    while (tile := _wide_tile(scatter, device, columns)).segments > MAX_WIDE_SEGMENTS and columns > lines.MIN_COLUMNS:
        columns //= 2
    return tile


def _strip_columns(scatter: Scatter, wanted: int) -> int:
    """One and a half strips would waste more than one wide one."""
    return scatter.data.inner if 2 * scatter.data.inner <= 3 * wanted else wanted


def _wide_tile(scatter: Scatter, device: Capabilities, wanted_columns: int) -> Tile:
    """Each core takes the same number of tiles, and as few as fit."""
    columns, cores = _strip_columns(scatter, wanted_columns), device.profile.cores
    most_area = min(room(scatter, device) - lines.QUEUE_WORDS // scatter.words, MAX_AREA)
    largest = Tile(scatter, columns, even_segment(scatter, columns, most_area))
    segments = ceil_div(largest.count, cores) * cores * largest.segments // largest.count
    return replace(largest, segment=even_segment(scatter, columns, most_area, min(segments, MAX_SEGMENTS)))


def _narrow_tile(scatter: Scatter, device: Capabilities) -> Tile:
    """If they fit, one tile for each core, or else two."""
    data, most_area = scatter.data, min(room(scatter, device), MAX_AREA)
    columns = _strip_columns(scatter, min(device.profile.sector_bytes // scatter.itemsize, MAX_COLUMNS))
    strips = data.outer * ceil_div(data.inner, columns)
    # With few updates a tile's time is all latency, which a second tile on its core hides.
    for tiles_per_core in (1, 2) if _fills(scatter, device) else (2,):
        tiles = tiles_per_core * device.profile.cores
        large = Tile(scatter, columns, even_segment(scatter, columns, most_area, tiles // strips))
        if 1 < large.segments <= tiles // strips:
            return large
    small = Tile(scatter, columns, even_segment(scatter, columns, min(SMALL_AREA // scatter.words, most_area)))
    return small if small.segments <= MAX_SMALL_SEGMENTS else large


def record_words(scatter: Scatter) -> int:
    return 1 if scatter.itemsize < 4 and scatter.reduction != "none" else 2


def _layout(tile: Tile, device: Capabilities) -> Layout:
    scatter, has_room = tile.scatter, device.max_workgroup_bytes > LEAST_WORKGROUP_BYTES
    if scatter.is_strided:
        turns = clamp(power_below(scatter.updates.size / device.profile.threads_to_fill), MIN_TURNS, MAX_TURNS)
        has_short_spans = lines.finds_lines(scatter) and MIN_SPAN * tile.segments > THREADS * MIN_TURNS
        if record_words(scatter) > 1 and not (has_short_spans and has_room):
            turns = MIN_TURNS
        return Layout(THREADS, 1, tile.columns, THREADS // tile.columns, turns)
    is_long = _fills(scatter, device) and has_room
    threads = workgroup_size(Point(), device, LONG_AXIS_THREADS if is_long else THREADS)
    return Layout(threads, MAX_VECTOR, 1, threads, items=1)


def _chunks(scatter: Scatter, layout: Layout) -> int:
    return ceil_div(spanned_length(scatter, layout.vector), layout.step_length(scatter))


def _scratch(tile: Tile, layout: Layout) -> dict[str, TensorType]:
    scatter, chunks = tile.scatter, _chunks(tile.scatter, layout)
    words = {
        "records": chunks * layout.step_length(scatter) * tile.columns * record_words(scatter),
        "spans": (chunks + lines.bundles(scatter, layout, chunks)) * tile.segments,
        "combined": chunks * 4 * layout.threads,
    }
    if lines.finds_lines(scatter):
        words["line_records"] = lines.bundles(scatter, layout, chunks) * lines.BUNDLE_TURNS * layout.down
    return {name: TensorType((scatter.data.outer * tile.strips, count), "uint32") for name, count in words.items()}


def fits(scatter: Scatter, device: Capabilities) -> bool:
    nominal = default_tile(scatter.nominal, device)
    scratch = _scratch(replace(nominal, scatter=scatter), _layout(nominal, device)).values()
    return 1 < nominal.segments <= MAX_SEGMENTS and all(part.nbytes <= device.max_binding_bytes for part in scratch)


def _collecting(nominal: Tile, actual: Scatter, layout: Layout, device: Capabilities, point: Point) -> dict[str, Any]:
    """The constants of collect.wgsl."""
    scatter, cores = nominal.scatter, device.profile.cores
    is_large = nominal.count <= 2 * cores or nominal.area * scatter.words > SMALL_AREA
    threads = workgroup_size(point, device, LARGE_THREADS if is_large else SMALL_THREADS)
    # Enough to lie across a line.
    threads = max(threads, power_above(nominal.columns))
    chunks, span = _chunks(scatter, layout), layout.step_length(scatter) * nominal.columns / nominal.segments
    # Where each thread would have a span or two, they widen the spans, up to two records for each column.
    spare = min(2 * threads // power_above(chunks), power_above(2 * max(span, nominal.columns)))
    width = min(max(power_below(span / SPAN_TURNS), MIN_SPAN_THREADS, spare), threads)
    steps = ceil_div(chunks, threads // width * (SPANS_AT_ONCE if nominal.count <= cores else SPANS_AT_ONCE // 2))
    constants = nominal.constants(actual, threads)
    # Planes speed up the storing of a tile, and cost each update a little.
    planes = 1 if scatter.updates.size > 2 * scatter.data.size else constants["DATA_VECTOR"]
    constants |= plane_constants(nominal, device, planes, replicas=1)
    constants |= lines.collecting(nominal, lines.bundles(scatter, layout, chunks), threads)
    return constants | {
        "SPAN_THREADS": width,
        "ITEMS": ceil_div(chunks, threads // width * steps),
        "IS_ONE_STEP": steps == 1 and _chunks(actual, layout) <= chunks,
        "IS_MOSTLY_EMPTY": False,
        "PARTITION_THREADS": layout.threads,
    }


def plan(scatter: Scatter, device: Capabilities, point: Point) -> Plan:
    nominal = default_tile(scatter.nominal, device).tuned(point)
    if nominal.segments > MAX_SEGMENTS:
        raise Unsupported(f"updates can be partitioned into {MAX_SEGMENTS:,} segments, not {nominal.segments:,}")
    if nominal.area > MAX_AREA:
        raise Unsupported(f"a record has room for a tile of {MAX_AREA:,} elements, not {nominal.area:,}")
    layout, tile = _layout(nominal, device), replace(nominal, scatter=scatter)
    chunked = replace(tile, chunks=_chunks(scatter, layout))
    shared = scatter.constants() | lines.constants(tile, layout)
    shared |= {"CHUNK": layout.step_length(scatter) * tile.columns, "RECORD_WORDS": record_words(scatter)}
    sizes = chunked.sizes() | layout.sizes(chunked) | {"strips": tile.strips, "segments": tile.segments}
    sizes["bundles"] = lines.bundles(scatter, layout, chunked.chunks)

    constants = shared | layout.constants(chunked) | gathering(device, layout.across, layout.down, layout.threads)
    constants |= {"SEGMENT": tile.segment, "MAX_SEGMENTS": nominal.segments}
    grid = {"strip": tile.strips} if nominal.strips > 1 else {}
    grid |= {"chunk": chunked.chunks, "block": scatter.data.outer}
    # The records fit in one binding, so the updates and their indices need no windows.
    partition = Dispatch("partition.wgsl", grid, constants, aliases={"line_indices": "indices"}, sizes=sizes)

    constants, grid = shared | _collecting(nominal, scatter, layout, device, point), tile.grid(nominal)
    collect = Dispatch("collect.wgsl", grid, constants, tile.reach(grid), sizes=sizes)
    return Plan([partition, collect], _scratch(tile, layout))
