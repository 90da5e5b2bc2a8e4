"""Plan filter.wgsl, and sort.wgsl after it."""

import math
from dataclasses import replace

from wgslbench.kernel import Capabilities, Plan, Point, Profile, Unsupported, ceil_div

from ..common.sizes import VECTOR_BYTES, clamp
from . import sort
from .merge import merged
from .task import Task

# Each part makes the second dispatch load more starts of buckets, and a part of fewer elements is read no sooner.
MAX_PARTS, LEAST_PART = 16, 2048
# A part needs room for its due of this many times k hits.
PART_ROOM_PER_RESULT = 2.2
# By chance, a part may have this many times its due of the hits.
PART_EXCESS = 1.2
# A share gathers whole buckets, and those at its ends seldom hold more than this part of k besides its own.
BUCKETS, BUCKET_EXCESS = 256, 1 / 4
# A share that cannot hold all k must find two thresholds if the sample misleads, so that should be rarer.
BUCKETED_SIGMAS = 4


def is_eligible(task: Task, device: Capabilities) -> bool:
    """There must be something for each of two parts, a threshold to apply, and room for a share's buckets."""
    rows, k = task.rows.nominal, task.nominal_k
    room = sort.workgroup_for(task, device, Point(), rows.length, rows.count).room
    return (
        task.k > 1
        and task.rows.length >= LEAST_PART
        and sort.drops_half(task, rows.length)
        and BUCKET_EXCESS * k <= room
    )


def is_preferred(task: Task, device: Capabilities) -> bool:
    return gain(task, device.profile) > 1 or not sort.has_room(task, device)


def gain(task: Task, profile: Profile) -> float:
    """What splitting saves in reading and binning, in dispatches."""
    rows = task.rows.nominal
    work = rows.length / profile.filtered_per_dispatch + task.nominal_k / profile.binned_per_dispatch
    return float(work * (1 - 1 / max(profile.cores // rows.count, 1)))


def _filling(least: int, count: int, profile: Profile) -> int:
    """The most workgroups for each of `count` chunks that give no core more of them than `least` would."""
    return int(ceil_div(least * count, profile.cores) * profile.cores // count)


def plan(task: Task, device: Capabilities, point: Point) -> Plan:
    rows, k, chunks = task.rows.nominal, task.nominal_k, sort.choose_chunks(task, device, point)
    length, count = ceil_div(rows.length, chunks), rows.count * chunks
    if length > sort.MAX_CHUNK or not sort.drops_half(task, length):
        raise Unsupported(f"chunks of {length:,} elements leave nothing to filter for k = {task.k}")
    workgroup = sort.workgroup_for(task, device, point, length, count)
    least_parts = max(math.ceil(PART_ROOM_PER_RESULT * k / workgroup.room), 2)
    parts = max(min(_filling(least_parts, count, device.profile), length // LEAST_PART, MAX_PARTS), least_parts)
    # Where each share can take all hits, ordering them in the first dispatch costs more than it saves in the second.
    is_bucketed = workgroup.room < sort.room_for(k, count, device.profile)
    layout = sort.reading(task, workgroup, chunks, parts)
    sigmas = BUCKETED_SIGMAS if is_bucketed else sort.sigmas_for(count, device.profile)
    constants = sort.sample(workgroup, k, layout.chunk_length, sigmas, parts * workgroup.room)
    hits, step = constants["CAPACITY"], layout.chunk_length // layout.steps
    part_capacity = min(math.ceil(PART_EXCESS * hits / parts) + step, hits, workgroup.room)

    buckets, capacity = 1, min(hits, workgroup.room)
    shares = sort.shares_for(k, count, device.profile)
    if is_bucketed:
        excess = math.ceil(BUCKET_EXCESS * k) + 8 * VECTOR_BYTES
        least_shares = ceil_div(k, max(workgroup.room - excess, workgroup.room // 4))
        shares = clamp(ceil_div(k, sort.LEAST_SHARE), least_shares, _filling(least_shares, count, device.profile))
        buckets, capacity = min(BUCKETS, workgroup.threads), min(ceil_div(k, shares) + excess, workgroup.room)
    constants |= {"PARTS": parts, "PART_CAPACITY": part_capacity, "BUCKETS": buckets, "CAPACITY": capacity}
    constants |= {"IS_SPLIT": True, "HAS_CEILING": is_bucketed, "SHARE_LENGTH": ceil_div(k, shares)}
    sorting = sort.selecting(task, device, workgroup, layout, chunks, constants)

    words = {"filtered": 2 * part_capacity, "bucket_starts": buckets + 1}
    words = {name: sorting.sizes["chunks"] * parts * of_part for name, of_part in words.items()}
    reach = {name: task.scratch_reach(of_row) for name, of_row in words.items()}
    filtering = replace(
        sorting,
        shader="filter.wgsl",
        grid={"part": parts, **layout.grid, "chunk": sorting.sizes["chunks"]},
        constants={**sorting.constants, "CAPACITY": part_capacity, "BINS_PER_COUNTER": workgroup.bins // buckets},
        reach={"x": sorting.reach["x"], **reach},
    )
    scratch = {name: task.rows.scratch(of_row) for name, of_row in words.items()}
    return merged(task, device, Plan([filtering, replace(sorting, reach={**sorting.reach, **reach})], scratch))
