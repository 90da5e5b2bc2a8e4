"""Plan rounds.wgsl."""

from wgslbench.kernel import Capabilities, Plan, Point, Unsupported

from ..common.rows import Layout
from ..common.sizes import clamp, power_above, power_below, widest_vector, workgroup_size
from .task import Task

# The shader unrolls over the rounds.
MAX_K = 32
# One subgroup, on most cards.
MAX_THREADS_PER_ROW = 32
# A thread's unrolled comparisons of wide entries grow with its elements times k. Above SMALL_K it takes half as many.
MAX_ELEMENTS, SMALL_K = 32, 8
# A thread that has a row to itself stores its results alone. Beyond this many stores, that is slow.
MAX_LONE_STORES = 6


def _least_threads(task: Task) -> int:
    length = task.rows.nominal.length
    is_cheap = task.k <= SMALL_K or (task.is_narrow(length) and length > MAX_ELEMENTS)
    return power_above(length / (MAX_ELEMENTS if is_cheap else MAX_ELEMENTS // 2))


def is_eligible(task: Task, device: Capabilities) -> bool:
    return task.k <= MAX_K and _least_threads(task) <= MAX_THREADS_PER_ROW


def is_promising(task: Task, device: Capabilities) -> bool:
    return task.k <= SMALL_K or _least_threads(task) == 1 or is_preferred(task, device)


def is_preferred(task: Task, device: Capabilities) -> bool:
    rows, k, profile = task.rows.nominal, task.k, device.profile
    if _least_threads(task) == 1:
        return k <= MAX_LONE_STORES or k % 2 == 0 or not rows.is_contiguous
    # Without subgroups every round costs barriers.
    if not device.subgroups:
        return False
    is_narrow = task.is_narrow(rows.length)
    if rows.count < profile.many_rows:
        limits = profile.narrow_rounds_on_few_rows if is_narrow else profile.rounds_on_few_rows
    else:
        limits = profile.narrow_rounds_on_many_rows if is_narrow else profile.rounds_on_many_rows
    return any(k <= most_k and rows.length <= most_length for most_k, most_length in limits)


def _threads_per_row(task: Task, device: Capabilities) -> int:
    rows = task.rows.nominal
    if task.k > MAX_LONE_STORES and _least_threads(task) == 1:
        return 1
    # More threads shorten a row's own path, but each then goes through every round.
    spare = power_below(device.profile.threads_to_fill / 8 / rows.count)
    threads = min(spare, power_above(rows.length / max(4, task.k)), MAX_THREADS_PER_ROW)
    if rows.is_contiguous and rows.length > 16:
        # Neighbouring threads should share their sectors.
        threads = max(threads, 4 if rows.aligned_vector() == 1 else 2)
    return max(threads, _least_threads(task))


def plan(task: Task, device: Capabilities, point: Point) -> Plan:
    rows, threads = task.rows.nominal, workgroup_size(point, device, 128)
    per_row = _threads_per_row(task, device)
    vector = rows.aligned_vector(max(rows.length // per_row, 1)) if rows.is_contiguous else 1
    columns = rows.columns(1, clamp(MAX_THREADS_PER_ROW // per_row, 1, threads))
    layout = Layout.over(
        task.rows, threads=threads, vector=vector, columns=columns, threads_per_row=per_row, items=MAX_ELEMENTS
    )
    if layout.loops:
        raise Unsupported(f"rows of {task.rows.length:,} elements need {per_row} threads each")
    # Whole words at least, where k allows, since parts of one are stored by atomics.
    widest = clamp(task.k // layout.threads_per_row, 4 // rows.itemsize, 4) if rows.is_contiguous else 1
    constants = {"K": task.k, "STORE_VECTOR": widest_vector(widest, task.k)}
    return Plan([task.dispatch("rounds.wgsl", layout, constants | {"IS_NARROW": task.is_narrow(layout.chunk_length)})])
