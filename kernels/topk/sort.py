"""Plan sort.wgsl, alone or after filter.wgsl."""

import math
from dataclasses import dataclass, replace
from typing import Any

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Profile, Unsupported, ceil_div

from ..common.halves import fits_in_halves
from ..common.rows import Layout
from ..common.sizes import MAX_CHUNKS, VECTOR_BYTES, choose_count, clamp, power_above, power_below, workgroup_size
from .merge import merged
from .task import OUTPUTS, Task

ENTRY_BYTES = 8
# An entry's second word has 20 bits for an offset in its chunk, padding included, and the rest for its bin.
MAX_CHUNK, MAX_BINS = 2**19, 2048
MIN_THREADS = 64
# The entries that a thread has registers for.
MAX_TURNS = 10
# A thread's hits in one step are the bits of a word. It has registers for half as many single elements.
HITS_PER_STEP = 32
# So many threads take each step. Short steps share out evenly, and waste little at the end of a row.
STEP_THREADS = 32
# About this many times k elements reach the threshold,
HITS_PER_RESULT = 1.6
# and with less room than this, too many thresholds would miss.
LEAST_ROOM_PER_RESULT = 1.8
# More groups give a more exact threshold, but ranking them costs the square of their number.
GROUPS_BY_HITS = (400, 32), (2600, 64), (math.inf, 128)
# For each thread. Beyond this, a rougher threshold costs less than the sample.
MAX_DRAWS = 4
# Beyond this many elements for each result, such a sample lets through more than there is room for.
MAX_CHUNK_PER_RESULT = 4096
# Where all of a row is sorted in several chunks, larger ones gain less than the parallelism that they cost.
SORTED_CHUNK = 2048
# A shorter share is ranked no sooner.
LEAST_SHARE = 256
# Each doubling makes the parts longer to search.
MAX_PARTS = 32


@dataclass(frozen=True)
class Workgroup:
    threads: int
    groups: int
    bins: int
    room: int
    """For entries."""


def _workgroup(task: Task, device: Capabilities, point: Point, length: int, count: int) -> Workgroup:
    """For `count` chunks of `length` elements."""
    hits = min(HITS_PER_RESULT * task.nominal_k, length)
    # What all threads do alike costs more with each thread, so where the cores are busy, a thread takes more.
    wanted = max(hits / 3, length / 32) if count > device.profile.cores else max(hits, length / 16)
    threads = workgroup_size(point, device, clamp(power_above(wanted), 256 if hits > 200 else 128, 1024))
    if threads < MIN_THREADS:
        raise Unsupported(f"sorting needs {MIN_THREADS} threads or more, not {threads}")
    groups = min(next(groups for most_hits, groups in GROUPS_BY_HITS if hits <= most_hits), threads // 2)
    nbytes = min(device.max_workgroup_bytes, device.profile.paired_workgroup_bytes)
    bins = max(min(clamp(power_above(2 * hits), 8 * groups, MAX_BINS), power_below(nbytes / 20)), threads)
    # A group has a splitter and a rank, and the scan has a word for each thread or subgroup.
    others = 4 * bins + 12 * groups + (1 if device.subgroups else 4) * threads + 384
    return Workgroup(threads, groups, bins, min((nbytes - others) // ENTRY_BYTES, MAX_TURNS * threads))


def _sample(workgroup: Workgroup, k: int, length: int, sigmas: float) -> dict[str, int]:
    """A threshold that, by `sigmas` standard deviations, lets through at least k and at most the capacity."""
    groups, members = workgroup.groups, workgroup.threads // workgroup.groups

    def at_most(mean: float) -> float:
        """How many groups draw an element of some kind, if `mean` of them do on average."""
        return mean + sigmas * math.sqrt(mean * (1 - mean / groups)) + 1

    # Nearly half the groups should draw one of the best k.
    draws = clamp(round(0.65 * length / k), 1, min(MAX_DRAWS * workgroup.threads, length) // groups)
    draws -= draws % members if draws > members else 0
    threshold = min(math.ceil(at_most(groups * (1 - (1 - k / length) ** draws))), groups - 1)
    share = 1 - max(1 - at_most(threshold) / groups, 0) ** (1 / draws)
    capacity = clamp(math.ceil(share * length), max(workgroup.threads, 2 * k + 2 * VECTOR_BYTES), workgroup.room)
    return {"DRAWS": draws, "THRESHOLD": threshold, "CAPACITY": capacity}


def _chunks(task: Task, device: Capabilities, point: Point) -> int:
    rows = task.rows.nominal
    wanted = ceil_div(rows.length, min(MAX_CHUNK, MAX_CHUNK_PER_RESULT * max(task.nominal_k, 32)))
    if fits_in_halves(task.tensor(task.rows.length), device):
        return choose_count(point, "CHUNKS", wanted, MAX_CHUNKS)
    return rows.choose_chunks(point, device, wanted)


def has_room(task: Task, device: Capabilities) -> bool:
    """Whether a workgroup can select k entries, and need not sort all."""
    workgroup = _workgroup(task, device, Point(), task.rows.nominal.length, task.rows.nominal.count)
    return _selects(task, workgroup, task.rows.nominal.length)


def _selects(task: Task, workgroup: Workgroup, length: int) -> bool:
    k, spare = task.nominal_k, 2 * VECTOR_BYTES
    return length >= 2 * (k + spare) and workgroup.room >= LEAST_ROOM_PER_RESULT * k + spare


def is_eligible(task: Task, device: Capabilities) -> bool:
    """The sample needs an element for each group."""
    return task.k > 1 and task.rows.length > MIN_THREADS // 2


def can_split(task: Task, device: Capabilities) -> bool:
    """There must be a step for each of two parts, and a threshold to apply."""
    return task.k > 1 and task.rows.length >= 2 * STEP_THREADS * HITS_PER_STEP and has_room(task, device)


def split_gain(task: Task, profile: Profile) -> float:
    """What splitting saves in reading and binning, in dispatches."""
    rows = task.rows.nominal
    work = rows.length / profile.filtered_per_dispatch + task.nominal_k / profile.binned_per_dispatch
    return float(work * (1 - 1 / power_below(profile.cores / rows.count)))


def _sorted(
    task: Task, device: Capabilities, point: Point, workgroup: Workgroup, layout: Layout, constants: dict[str, Any]
) -> Dispatch:
    """Each chunk leaves a run of its best k, or of all that it has."""
    run, most = min(task.k, constants["CHUNK_LENGTH"]), min(task.nominal_k, constants["CHUNK_LENGTH"])
    count = task.rows.nominal.count * ceil_div(task.rows.nominal.length, constants["CHUNK_LENGTH"])
    shares = clamp(device.profile.cores // count, 1, ceil_div(most, LEAST_SHARE))
    constants = constants | {
        "WORKGROUP_SIZE": workgroup.threads,
        "IS_NARROW": False,
        "GROUPS": workgroup.groups,
        "BINS": workgroup.bins,
        "SCANS_BY_SUBGROUPS": device.subgroups,
        "SHARE_LENGTH": ceil_div(most, shares),
    }
    results = run * layout.chunks if constants["SELECTS"] else min(run * layout.chunks, task.rows.length)
    dispatch = task.dispatch("sort.wgsl", layout, constants, k=run, results=results)
    reach = {"x": layout.reach()} | dict.fromkeys(OUTPUTS, layout.reach(results, run))
    return replace(dispatch, grid={"share": ceil_div(run, constants["SHARE_LENGTH"]), **layout.grid}, reach=reach)


def plan_whole(task: Task, device: Capabilities, point: Point) -> Plan:
    """Sort everything, where selecting would drop too little or could not hold k."""
    rows, chunks = task.rows.nominal, _chunks(task, device, point)
    workgroup = _workgroup(task, device, point, ceil_div(rows.length, chunks), rows.count * chunks)
    room = workgroup.room // workgroup.threads * workgroup.threads
    chunks = max(chunks, 1 if rows.length <= room else ceil_div(rows.length, min(room, SORTED_CHUNK)))
    items = ceil_div(rows.length, chunks * workgroup.threads)
    layout = Layout(task.rows, 1, 1, workgroup.threads, 1, items, 1, loops=False)
    constants = {"CAPACITY": layout.chunk_length, "CHUNK_LENGTH": layout.chunk_length, "DRAWS": 1, "THRESHOLD": 1}
    sorting = _sorted(task, device, point, workgroup, layout, constants | {"SELECTS": False, "IS_SPLIT": False})
    return merged(task, device, Plan([sorting]))


def _after_filter(task: Task, layout: Layout, sorting: Dispatch) -> Plan:
    parts = layout.chunks * sorting.constants["PARTS"]
    words = {"filtered": parts * 2 * sorting.constants["CAPACITY"], "filtered_counts": parts}
    reach = {name: task.scratch_reach(count) for name, count in words.items()}
    grid = {"part": sorting.constants["PARTS"], **layout.grid}
    filtering = replace(sorting, shader="filter.wgsl", grid=grid, reach={"x": layout.reach(), **reach})
    scratch = {name: task.rows.scratch(count) for name, count in words.items()}
    return Plan([filtering, replace(sorting, reach={**sorting.reach, **reach})], scratch)


def plan(task: Task, device: Capabilities, point: Point, is_split: bool = False) -> Plan:
    rows, chunks = task.rows.nominal, _chunks(task, device, point)
    length, count = ceil_div(rows.length, chunks), rows.count * chunks
    workgroup = _workgroup(task, device, point, length, count)
    if length > MAX_CHUNK or not _selects(task, workgroup, length):
        if is_split:
            raise Unsupported(f"chunks of {length:,} elements leave nothing to filter for k = {task.k}")
        return plan_whole(task, device, point)

    vector = VECTOR_BYTES // rows.itemsize if rows.is_contiguous and length >= MAX_DRAWS * workgroup.threads else 1
    positions = ceil_div(rows.positions(vector), chunks)
    most_items = HITS_PER_STEP // (vector if vector > 1 else 2)
    items = ceil_div(positions, workgroup.threads * ceil_div(positions, workgroup.threads * most_items))
    steps = ceil_div(positions, STEP_THREADS * items)
    layout = Layout(task.rows, vector, 1, STEP_THREADS, 1, items, steps, loops=True)
    # A chunk that misses tries again. If there is only one wave of workgroups, the whole dispatch waits for it.
    sigmas = 3 if count < 2 * device.profile.cores else 2.3
    constants = _sample(workgroup, task.nominal_k, layout.chunk_length, sigmas)
    constants = constants | {"CHUNK_LENGTH": layout.chunk_length, "SELECTS": True, "IS_SPLIT": is_split}
    if chunks == 1:
        layout = replace(layout, steps=ceil_div(task.rows.positions(vector), STEP_THREADS * items))
    if is_split:
        parts = power_below(min(device.profile.cores / count, steps / 4, MAX_PARTS))
        constants["PARTS"] = max(parts, 2)
    sorting = _sorted(task, device, point, workgroup, layout, constants)
    return merged(task, device, _after_filter(task, layout, sorting) if is_split else Plan([sorting]))


def plan_split(task: Task, device: Capabilities, point: Point) -> Plan:
    return plan(task, device, point, is_split=True)
