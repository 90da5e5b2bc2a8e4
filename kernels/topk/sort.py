"""Plan sort.wgsl."""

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
# and with less room than this, many thresholds miss. One wave of more than a few chunks waits for any that does.
ROOM_PER_RESULT, ROOM_PER_RESULT_IN_A_WAVE, FEW_CHUNKS = 1.8, 2.05, 8
# Where a chunk has at most so many elements for each result, trying again costs little, and this much room will do.
SHORT_CHUNK_PER_RESULT, LEAST_ROOM_PER_RESULT = 16, 1.3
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


@dataclass(frozen=True)
class Workgroup:
    threads: int
    groups: int
    bins: int
    room: int
    """For entries."""


def workgroup_for(task: Task, device: Capabilities, point: Point, length: int, count: int) -> Workgroup:
    """For `count` chunks of `length` elements."""
    hits = min(HITS_PER_RESULT * task.nominal_k, length)
    # What all threads do alike costs more with each thread, so where the cores are busy, a thread takes more.
    wanted = max(hits / 3 if count > device.profile.cores else hits, length / HITS_PER_STEP)
    threads = workgroup_size(point, device, clamp(power_above(wanted), 256 if hits > 200 else 128, 1024))
    if threads < MIN_THREADS:
        raise Unsupported(f"sorting needs {MIN_THREADS} threads or more, not {threads}")
    groups = min(next(groups for most_hits, groups in GROUPS_BY_HITS if hits <= most_hits), threads // 2)
    nbytes = min(device.max_workgroup_bytes, device.profile.paired_workgroup_bytes)
    bins = max(min(clamp(power_above(2 * hits), 8 * groups, MAX_BINS), power_below(nbytes / 20)), threads)
    # A group has a draw, a splitter and a rank, and the scan has a word for each thread or subgroup.
    others = 4 * bins + 22 * groups + (1 if device.subgroups else 4) * threads + 384
    return Workgroup(threads, groups, bins, min((nbytes - others) // ENTRY_BYTES, MAX_TURNS * threads))


def sigmas_for(count: int, profile: Profile) -> float:
    """A chunk that misses tries again. If `count` of them are one wave, the whole dispatch waits for it."""
    return 3 if count < 2 * profile.cores else 2.3


def room_for(k: int, count: int, profile: Profile) -> float:
    """That the hits of each of `count` chunks need."""
    is_a_wave = FEW_CHUNKS < count < 2 * profile.cores
    return (ROOM_PER_RESULT_IN_A_WAVE if is_a_wave else ROOM_PER_RESULT) * k + 2 * VECTOR_BYTES


def sample(workgroup: Workgroup, k: int, length: int, sigmas: float, room: int) -> dict[str, int]:
    """A threshold that, by `sigmas` standard deviations, lets through at least k and at most the capacity."""
    groups, members = workgroup.groups, workgroup.threads // workgroup.groups

    def at_most(mean: float) -> float:
        """How many groups draw an element of some kind, if `mean` of them do on average."""
        return mean + sigmas * math.sqrt(mean * (1 - mean / groups)) + 1

    # Nearly half the groups should draw one of the best k.
    draws = clamp(round(0.65 * length / k), 1, min(MAX_DRAWS * workgroup.threads, length) // groups)
    draws -= draws % members if draws > members else 0

    def reached(hits: float) -> float:
        """How many groups draw one of the best `hits` elements, on average."""
        return groups * (1 - max(1 - hits / length, 0) ** draws)

    threshold = min(math.ceil(min(at_most(reached(k)), reached((k + room) / 2))), groups - 1)
    share = 1 - max(1 - at_most(threshold) / groups, 0) ** (1 / draws)
    capacity = clamp(math.ceil(share * length), max(workgroup.threads, 2 * k + 2 * VECTOR_BYTES), room)
    return {"DRAWS": draws, "THRESHOLD": threshold, "CAPACITY": capacity}


def choose_chunks(task: Task, device: Capabilities, point: Point) -> int:
    rows = task.rows.nominal
    wanted = ceil_div(rows.length, min(MAX_CHUNK, MAX_CHUNK_PER_RESULT * max(task.nominal_k, 32)))
    if fits_in_halves(task.tensor(task.rows.length), device):
        return choose_count(point, "CHUNKS", wanted, MAX_CHUNKS)
    return rows.choose_chunks(point, device, wanted)


def has_room(task: Task, device: Capabilities) -> bool:
    """Whether a workgroup can select k entries, and need not sort all."""
    workgroup = workgroup_for(task, device, Point(), task.rows.nominal.length, task.rows.nominal.count)
    return _selects(task, workgroup, task.rows.nominal.length)


def drops_half(task: Task, length: int) -> bool:
    return length >= 2 * (task.nominal_k + 2 * VECTOR_BYTES)


def _selects(task: Task, workgroup: Workgroup, length: int) -> bool:
    k = task.nominal_k
    per_result = LEAST_ROOM_PER_RESULT if length <= SHORT_CHUNK_PER_RESULT * k else ROOM_PER_RESULT
    return drops_half(task, length) and workgroup.room >= per_result * k + 2 * VECTOR_BYTES


def is_eligible(task: Task, device: Capabilities) -> bool:
    """The sample needs an element for each group."""
    return task.k > 1 and task.rows.length > MIN_THREADS // 2


def shares_for(results: int, count: int, profile: Profile) -> int:
    """For each of `count` chunks."""
    return clamp(profile.cores // count, 1, ceil_div(results, LEAST_SHARE))


def _sorted(
    task: Task, device: Capabilities, workgroup: Workgroup, layout: Layout, constants: dict[str, Any]
) -> Dispatch:
    """Each chunk leaves a run of its best k, or of all that it has."""
    run, most = min(task.k, constants["CHUNK_LENGTH"]), min(task.nominal_k, constants["CHUNK_LENGTH"])
    count = task.rows.nominal.count * ceil_div(task.rows.nominal.length, constants["CHUNK_LENGTH"])
    constants = {
        "WORKGROUP_SIZE": workgroup.threads,
        "IS_NARROW": False,
        "IS_SPLIT": False,
        "HAS_CEILING": False,
        "GROUPS": workgroup.groups,
        "BINS": workgroup.bins,
        "BINS_PER_COUNTER": 1,
        "SCANS_BY_SUBGROUPS": device.subgroups,
        "SHARE_LENGTH": ceil_div(most, shares_for(most, count, device.profile)),
    } | constants
    results = run * layout.chunks if constants["SELECTS"] else min(run * layout.chunks, task.rows.length)
    dispatch = task.dispatch("sort.wgsl", layout, constants, k=run, results=results)
    reach = {"x": layout.reach()} | dict.fromkeys(OUTPUTS, layout.reach(results, run))
    return replace(dispatch, grid={"share": ceil_div(run, constants["SHARE_LENGTH"]), **layout.grid}, reach=reach)


def plan_whole(task: Task, device: Capabilities, point: Point) -> Plan:
    """Sort everything, where selecting would drop too little or could not hold k."""
    rows, chunks = task.rows.nominal, choose_chunks(task, device, point)
    workgroup = workgroup_for(task, device, point, ceil_div(rows.length, chunks), rows.count * chunks)
    room = workgroup.room // workgroup.threads * workgroup.threads
    chunks = max(chunks, 1 if rows.length <= room else ceil_div(rows.length, min(room, SORTED_CHUNK)))
    items = ceil_div(rows.length, chunks * workgroup.threads)
    layout = Layout(task.rows, 1, 1, workgroup.threads, 1, items, 1, loops=False)
    constants = {"CAPACITY": layout.chunk_length, "CHUNK_LENGTH": layout.chunk_length, "DRAWS": 1, "THRESHOLD": 1}
    sorting = _sorted(task, device, workgroup, layout, constants | {"SELECTS": False})
    return merged(task, device, Plan([sorting]))


def reading(task: Task, workgroup: Workgroup, chunks: int, parts: int = 1) -> Layout:
    """Of the nominal rows, for `parts` workgroups that look for a chunk's hits together."""
    rows, threads = task.rows.nominal, workgroup.threads
    is_wide = rows.is_contiguous and ceil_div(rows.length, chunks) >= MAX_DRAWS * threads
    vector = VECTOR_BYTES // rows.itemsize if is_wide else 1
    positions = ceil_div(rows.positions(vector), chunks)
    most_items = HITS_PER_STEP // (vector if vector > 1 else 2)
    per_thread = ceil_div(positions, parts * threads)
    items = ceil_div(per_thread, ceil_div(per_thread, most_items))
    return Layout(task.rows, vector, 1, STEP_THREADS, 1, items, ceil_div(positions, STEP_THREADS * items), loops=True)


def selecting(
    task: Task, device: Capabilities, workgroup: Workgroup, layout: Layout, chunks: int, constants: dict[str, Any]
) -> Dispatch:
    """`layout` is from `reading`, and `constants` hold a `sample`."""
    constants = constants | {"CHUNK_LENGTH": layout.chunk_length, "SELECTS": True}
    if chunks == 1:
        layout = replace(layout, steps=ceil_div(task.rows.positions(layout.vector), STEP_THREADS * layout.items))
    return _sorted(task, device, workgroup, layout, constants)


def plan(task: Task, device: Capabilities, point: Point) -> Plan:
    rows, chunks = task.rows.nominal, choose_chunks(task, device, point)
    length, count = ceil_div(rows.length, chunks), rows.count * chunks
    workgroup = workgroup_for(task, device, point, length, count)
    if length > MAX_CHUNK or not _selects(task, workgroup, length):
        return plan_whole(task, device, point)
    layout = reading(task, workgroup, chunks)
    constants = sample(
        workgroup, task.nominal_k, layout.chunk_length, sigmas_for(count, device.profile), workgroup.room
    )
    return merged(task, device, Plan([selecting(task, device, workgroup, layout, chunks, constants)]))
