from dataclasses import replace
from typing import Any

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Route, Unsupported, ceil_div

from ..common.halves import with_halves
from ..common.rows import Layout, Rows
from ..common.sizes import workgroup_size
from . import interleaved, layouts

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "ELEMENTS": (), "CHUNKS": ()}

# Taking rows whole is not worth tuning where it loses this many dispatches' time,
HOPELESS = 6
# nor splitting them where they are no longer than this.
MAX_SHORT_LENGTH = 512
# Replicating shorter rows saves less than it costs to load a share again, and so does having fewer shares.
LEAST_REPLICATED_LENGTH, LEAST_SHARES = 6000, 3
# It unrolls a thread's loads.
MAX_UNROLLED_LOADS = 128


def _dispatch(problem: Problem, device: Capabilities, layout: Layout, entry_point: str, **more: Any) -> Dispatch:
    x = problem.inputs["x"]
    constants = layout.constants(x.dtype) | {
        "STORES_HALVES": layout.vector == 1 and layouts.can_store_halves(layout.rows, device),
        "PARTIALS_AT_ONCE": min(ceil_div(layout.most_chunks, layout.threads_per_row), layouts.MAX_PARTIALS_PER_THREAD),
        "INTERLEAVED": 1,
        "JOINS_ROWS": False,
        **more,
    }
    reach = {"y": layout.reach()}
    dispatch = layout.dispatch("softmax.wgsl", constants, reach, entry_point=entry_point, label=entry_point)
    return with_halves(dispatch, {"x": x, "y": x}, device)


def plan_whole(problem: Problem, device: Capabilities, point: Point) -> Plan:
    layout = layouts.whole(Rows.of(problem), device, point)
    return Plan([_dispatch(problem, device, layout, "whole", JOINS_ROWS=layouts.joins_rows(layout))])


def plan_interleaved(problem: Problem, device: Capabilities, point: Point) -> Plan:
    rows = Rows.of(problem)
    return Plan([_dispatch(problem, device, interleaved.layout(rows, device, point), "whole", INTERLEAVED=rows.inner)])


def plan_replicated(problem: Problem, device: Capabilities, point: Point) -> Plan:
    layout = layouts.replicated(Rows.of(problem), device, point)
    nominal = layout.rows.nominal
    items = ceil_div(nominal.positions(layout.vector), layout.threads_per_row)
    if items > MAX_UNROLLED_LOADS:
        raise Unsupported(f"the row is too long for {layout.threads} threads")
    share_items = ceil_div(items, max(device.profile.cores // nominal.count, 1))
    shares = ceil_div(items, share_items)
    constants = {"MOST_STEPS": ceil_div(items, layout.items), "SHARE_ITEMS": share_items}
    dispatch = _dispatch(problem, device, layout, "replicated", **constants)
    grid, sizes = layout.grid | {"share": shares}, layout.sizes | {"shares": shares}
    return Plan([replace(dispatch, shader="replicated.wgsl", grid=grid, sizes=sizes)])


def plan_split(problem: Problem, device: Capabilities, point: Point) -> Plan:
    layout = layouts.split(Rows.of(problem), device, point)
    dispatches = [_dispatch(problem, device, layout, entry_point) for entry_point in ("summarise", "normalise")]
    return Plan(dispatches, {"partials": layout.rows.scratch(2 * layout.chunks)})


def _imbalance(problem: Problem, device: Capabilities) -> float:
    return layouts.imbalance(Rows.of(problem).nominal, device.profile)


def _prefers_whole(problem: Problem, device: Capabilities) -> bool:
    return _imbalance(problem, device) <= 1 and not layouts.wastes_sectors(Rows.of(problem).nominal, device.profile)


def _is_replicable(problem: Problem, device: Capabilities) -> bool:
    """Even with a load for each element."""
    rows, threads = Rows.of(problem).nominal, workgroup_size(Point(), device, layouts.REPLICATED_THREADS)
    return rows.is_contiguous and rows.length <= MAX_UNROLLED_LOADS * threads


def _prefers_replicated(problem: Problem, device: Capabilities) -> bool:
    rows, profile = Rows.of(problem).nominal, device.profile
    has_cores = LEAST_SHARES * rows.count <= profile.cores
    # Over a bucket of ragged lengths, there are too many narrow loads, and too many of them need padding.
    is_lean = layouts.has_one_length(rows) or rows.aligned_vector() > 1
    return bool(has_cores and is_lean and LEAST_REPLICATED_LENGTH <= rows.length <= profile.summarised_per_dispatch)


ROUTES = [
    Route(
        "replicated",
        plan_replicated,
        eligible=_is_replicable,
        preferred=_prefers_replicated,
        promising=_prefers_replicated,
    ),
    Route(
        "interleaved",
        plan_interleaved,
        eligible=lambda problem, device: interleaved.is_possible(Rows.of(problem)),
        preferred=lambda problem, device: interleaved.suits(Rows.of(problem), device.profile),
        promising=lambda problem, device: interleaved.fills(Rows.of(problem), device.profile),
    ),
    Route(
        "whole",
        plan_whole,
        preferred=_prefers_whole,
        promising=lambda problem, device: _imbalance(problem, device) <= HOPELESS,
    ),
    Route(
        "split",
        plan_split,
        eligible=lambda problem, device: Rows.of(problem).length > 1,
        promising=lambda problem, device: Rows.of(problem).length > MAX_SHORT_LENGTH,
    ),
]
