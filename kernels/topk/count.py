"""Plan count.wgsl."""

from dataclasses import replace

from wgslbench.kernel import Capabilities, Plan, Point, ceil_div

from ..common.rows import Layout
from ..common.sizes import clamp, power_above, power_below, workgroup_size
from .task import BLOCK, Task

# One subgroup, on most cards.
MAX_THREADS_PER_RANK = 32
# Neither a threshold nor sorting pays on a row of up to 2k elements, within these bounds.
SHORT_ROWS = 32, 128
# The other routes' own steps take about this long for each result, up to a bound.
OTHERS_US_PER_RESULT, OTHERS_US = 0.01, 1.5
# On a row up to this long, they take that bound for any k.
MAX_BRIEF_LENGTH = 64
# The work grows with the square of the length. Without a bound, a dispatch could outlast the driver's watchdog.
MAX_PAIRS = 2**25


def _blocks(task: Task) -> int:
    return ceil_div(task.rows.nominal.length, BLOCK)


def _list_bytes(task: Task) -> int:
    return task.list_bytes(_blocks(task), _blocks(task) * BLOCK)


def _pairs(task: Task) -> int:
    return task.rows.nominal.count * task.rows.nominal.length**2


def _is_short(task: Task) -> bool:
    return task.rows.nominal.length <= clamp(2 * task.nominal_k, *SHORT_ROWS)


def is_eligible(task: Task, device: Capabilities) -> bool:
    # The sum of a rank's counts may take a word for each thread.
    fits = _list_bytes(task) + 4 * device.max_invocations <= device.max_workgroup_bytes
    return task.k > 1 and fits and (_is_short(task) or _pairs(task) <= MAX_PAIRS)


def is_preferred(task: Task, device: Capabilities) -> bool:
    is_brief = task.rows.nominal.length <= MAX_BRIEF_LENGTH
    others_us = OTHERS_US if is_brief else min(task.nominal_k * OTHERS_US_PER_RESULT, OTHERS_US)
    return _is_short(task) or bool(_pairs(task) < others_us * device.profile.pairs_per_us)


def plan(task: Task, device: Capabilities, point: Point) -> Plan:
    rows, blocks, cores = task.rows.nominal, _blocks(task), device.profile.cores
    length = blocks * BLOCK
    threads = workgroup_size(point, device, clamp(power_above(length), 256, 512))
    # Half the threads that the GPU holds keep it busy.
    spare = device.profile.threads_to_fill / 2 / (rows.count * length) if device.subgroups else 1
    per_rank = power_below(min(spare, blocks, threads, MAX_THREADS_PER_RANK))
    per_row = min(threads, power_above(length * per_rank))
    most_rows = min(threads // per_row, (device.max_workgroup_bytes - 4 * threads) // _list_bytes(task))
    columns = rows.columns(1, 1 if per_rank > 1 else most_rows)
    layout = Layout(task.rows, 1, columns, per_row, most_rows // columns, ceil_div(length, per_row), 1, loops=False)
    # Each share loads the whole row, so there are no more of them than give each core two.
    workgroups = ceil_div(rows.outer, layout.depth) * ceil_div(rows.inner, columns)
    turns = ceil_div(length * per_rank, per_row * max(2 * cores // workgroups, 1))
    constants = {"IS_NARROW": task.is_narrow(length), "LIST_BLOCKS": blocks, "THREADS_PER_RANK": per_rank}
    dispatch = task.dispatch("count.wgsl", layout, constants | {"TURNS": turns})
    shares = ceil_div(task.rows.length * per_rank, per_row * turns)
    return Plan([replace(dispatch, grid={"share": shares, **layout.grid})])
