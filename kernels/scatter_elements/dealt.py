"""Plan deal.wgsl and collect.wgsl."""

from dataclasses import replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, TensorType, Unsupported, ceil_div

from ..common.sizes import CORES, clamp, power_above, power_below, widest_vector, workgroup_size
from .costs import BYTES_PER_US
from .geometry import Scatter, pair_distances
from .tiles import Layout, Tile, even_segment, slots

DEALERS = 256
CARDS_PER_DEALER = 4
# A card may sum up no more than 256 updates.
MAX_PAIRED = 32
# Beyond this, most spans hold one card or none.
MAX_SEGMENTS = 1024
SPANS_AT_ONCE = 8

FIXED_US = 5.9
CARDS_PER_US = 115e3
# With `none`, the winning updates are fetched one by one.
FETCHES_PER_US = 340e3


def _tile(scatter: Scatter, device: Capabilities) -> Tile:
    data = scatter.data
    columns = data.inner if data.inner <= 24 else 16
    strips = data.outer * ceil_div(data.inner, columns)
    area = min(2048 if data.contiguous else 4096, slots(scatter, device))
    segment = even_segment(scatter, columns, area, CORES // strips)
    if ceil_div(data.length, segment) > MAX_SEGMENTS // 4:
        segment = even_segment(scatter, columns, slots(scatter, device))
    return Tile(scatter, columns, segment, 1)


def _dealing(tile: Tile) -> Layout:
    updates = tile.scatter.updates
    vector = widest_vector(CARDS_PER_DEALER, updates.length) if tile.scatter.data.contiguous else 1
    return Layout(DEALERS, vector, tile.columns, DEALERS // tile.columns, 1, CARDS_PER_DEALER // vector, 1)


def _cards(tile: Tile) -> TensorType:
    """By strip, deck and card."""
    length = _dealing(tile).chunk_length(tile)
    decks = ceil_div(tile.scatter.updates.length, length)
    return TensorType((tile.count // tile.segments, decks, length * tile.columns, 2), "uint32")


def fits(scatter: Scatter, device: Capabilities) -> bool:
    tile = _tile(scatter, device)
    return 1 < tile.segments <= MAX_SEGMENTS and _cards(tile).nbytes <= device.max_binding_bytes


def cost_us(scatter: Scatter, device: Capabilities) -> float:
    data, cards = scatter.data, _cards(_tile(scatter, device)).size // 2
    fetches = scatter.updates.size if scatter.reduction == "none" else 0
    copying_us = (1 + scatter.words) * data.size * data.itemsize / BYTES_PER_US
    return FIXED_US + cards / CARDS_PER_US + fetches / FETCHES_PER_US + copying_us


def plan(scatter: Scatter, device: Capabilities, point: Point) -> Plan:
    tile = _tile(scatter, device).tuned(point)
    if tile.segments > MAX_SEGMENTS:
        raise Unsupported(f"updates can be dealt to {MAX_SEGMENTS:,} segments, not to {tile.segments:,}")
    dealing, cards = _dealing(tile), _cards(tile)
    _, decks, deck, _ = cards.shape
    shared = scatter.constants() | {"SEGMENTS": tile.segments, "DECKS": decks, "DECK": deck}

    deal = shared | dealing.constants(replace(tile, chunks=decks)) | {"SEGMENT": tile.segment, "COLUMNS": tile.columns}
    deal["pair_distances"] = pair_distances(device, tile.columns, min(dealing.down, MAX_PAIRED))

    is_large = tile.count <= 2 * CORES or tile.area * scatter.words > 4096
    threads = workgroup_size(point, device, 1024 if is_large else 512)
    # As wide as a span is long, or wider if threads would be idle.
    span = deck / tile.segments
    team = min(clamp(threads // power_above(decks), power_below(span), power_above(2 * span)), threads)
    steps = ceil_div(decks, threads // team * SPANS_AT_ONCE)
    collect = shared | tile.storing(threads, 1) | {"TEAM": team, "STEPS": steps, "REPLICAS": 1, "ACROSS": 1}
    collect |= {"ITEMS": ceil_div(decks, threads // team * steps), "PLANES": collect["DATA_VECTOR"]}
    return Plan(
        [
            Dispatch("deal.wgsl", {"tile": tile.across, "chunk": decks, "block": scatter.data.outer}, deal),
            Dispatch("collect.wgsl", tile.grid(1), collect, tile.reach(1)),
        ],
        {"cards": cards, "spans": TensorType((tile.count, decks), "uint32")},
    )
