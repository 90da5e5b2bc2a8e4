"""Plan radix.wgsl, and then the sorting of what it keeps."""

from dataclasses import replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, ceil_div

from ..common.rows import Layout
from ..common.sizes import clamp
from . import sort
from .task import Task

# Scratch: what `keep` writes in place of each output, and two buffers of counts, which the passes use in turn.
KEPT = {"values": "kept_values", "indices": "kept_indices"}
COUNTS = ("counts0", "counts1")
# A thread for each value of a byte.
THREADS = 256
ITEMS = 8
# A count for each digit, and the progress.
RECORD_WORDS = THREADS + 4
# Each workgroup reads the counts of all the row's chunks, so a chunk should hold several times as much.
LEAST_CHUNK = 8192
MAX_CHUNKS = 128
# Sorting this many times k elements takes longer than radix select's dispatches.
LEAST_LENGTH_PER_RESULT = 2


def is_eligible(task: Task, device: Capabilities) -> bool:
    """There must be elements to drop, and more of them than counts."""
    return 1 < task.k < task.rows.length and task.rows.length > THREADS * ITEMS


def is_preferred(task: Task, device: Capabilities) -> bool:
    """Where `sort` would sort everything only to drop most of it."""
    rows = task.rows.nominal
    drops_most = rows.length >= max(LEAST_LENGTH_PER_RESULT * task.nominal_k, LEAST_CHUNK // 2)
    return drops_most and rows.size >= device.profile.least_radix_elements and not sort.has_room(task, device)


def is_promising(task: Task, device: Capabilities) -> bool:
    return task.rows.nominal.length >= LEAST_CHUNK and not sort.has_room(task, device)


def _pass(task: Task, layout: Layout, number: int) -> Dispatch:
    """One for each byte of the keys counts, and the last keeps."""
    # NVIDIA's driver 580 gets the scan's subgroupAdd wrong in the loop of `keep`, even between two barriers.
    constants = {"PASS": number, "RECORD_WORDS": RECORD_WORDS, "SCANS_BY_SUBGROUPS": False}
    dispatch = task.dispatch("radix.wgsl", layout, constants)
    records = task.scratch_reach(layout.chunks * RECORD_WORDS)
    aliases = {"earlier_counts": COUNTS[(number + 1) % 2], "counts": COUNTS[number % 2], **KEPT}
    reach = {"x": layout.reach()} | ({"earlier_counts": records} if number else {})
    if number < task.rows.itemsize:
        entry_point, reach["counts"] = "count", records
    else:
        # A chunk's elements may go anywhere in the row.
        kept = layout.reach(task.k, task.k)
        entry_point = "keep"
        reach |= dict.fromkeys(KEPT, replace(kept, strides={**kept.strides, "chunk": 0}))
    return replace(dispatch, entry_point=entry_point, label=entry_point, aliases=aliases, reach=reach)


def plan(task: Task, device: Capabilities, point: Point) -> Plan:
    rows = task.rows.nominal
    chunks = clamp(min(rows.length // LEAST_CHUNK, 4 * device.profile.cores // rows.count), 1, MAX_CHUNKS)
    steps = ceil_div(task.rows.length, chunks * THREADS * ITEMS)
    layout = Layout(task.rows, 1, 1, THREADS, 1, ITEMS, steps, loops=True)
    scratch = {KEPT["values"]: task.tensor(task.k), KEPT["indices"]: task.rows.scratch(task.k)}
    scratch |= dict.fromkeys(COUNTS, task.rows.scratch(layout.chunks * RECORD_WORDS))

    sorting = sort.plan_whole(replace(task, rows=replace(task.rows, length=task.k)), device, point)
    first, *merging = sorting.dispatches
    first = replace(
        first,
        constants={**first.constants, "HAS_ORIGINS": True},
        aliases={**first.aliases, "x": KEPT["values"], "origins": KEPT["indices"]},
        reach={**first.reach, "origins": first.reach["x"]},
    )
    passes = [_pass(task, layout, number) for number in range(rows.itemsize + 1)]
    return Plan([*passes, first, *merging], scratch | dict(sorting.scratch))
