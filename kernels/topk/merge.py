"""Finish a plan that leaves a sorted run for each chunk of a row: merge the runs, level by level."""

import itertools
from dataclasses import replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Reach, ceil_div

from ..common.keys import key_constants
from .task import OUTPUTS, Task

THREADS = 128
MAX_FAN_IN = 32
# Each run more to search is more work for every entry, so a level that fills the GPU merges only a few.
BUSY_FAN_IN = 4
# A level fills the GPU if it has this many times the threads that the GPU holds.
BUSY_WAVES = 8


def merged(task: Task, device: Capabilities, plan: Plan) -> Plan:
    """The last dispatch of `plan` writes a run for each chunk, as if to the outputs."""
    rows, dispatches, scratch = task.rows, list(plan.dispatches), dict(plan.scratch)
    runs, run, length = (dispatches[-1].sizes[name] for name in ("chunks", "k", "results"))
    for level in itertools.count():
        if runs == 1:
            break
        # The levels take turns with two buffers, and the first two are the longest.
        names = {output: f"run_{output}{level % 2}" for output in OUTPUTS}
        scratch = dict.fromkeys(names.values(), rows.scratch(length)) | scratch
        dispatches[-1] = replace(dispatches[-1], aliases={**dispatches[-1].aliases, **names})

        fan_in = _fan_in(device, runs, rows.count * length)
        merged_runs, merged_run = ceil_div(runs, fan_in), min(task.k, fan_in * run)
        results = (merged_runs - 1) * merged_run + min(merged_run, length - (merged_runs - 1) * fan_in * run)
        first_stride = 1
        while 3 * first_stride <= run:
            first_stride *= 3
        constants = {"WORKGROUP_SIZE": THREADS, "FAN_IN": fan_in, "FIRST_STRIDE": first_stride}
        aliases = {f"run_{output}": name for output, name in names.items()}
        dispatches.append(
            Dispatch(
                "merge.wgsl",
                {"block": ceil_div(length * fan_in, THREADS), "column": rows.inner, "outer": rows.outer},
                key_constants(task.dtype, task.smallest) | constants,
                dict.fromkeys(aliases, _reach(task, length)) | dict.fromkeys(OUTPUTS, _reach(task, results)),
                aliases,
                sizes={"run": run, "length": length, "k": merged_run, "results": results, "inner": rows.inner},
            )
        )
        runs, run, length = merged_runs, merged_run, results
    return Plan(dispatches, scratch)


def _fan_in(device: Capabilities, runs: int, entries: int) -> int:
    """The same on each of as few levels as possible."""
    most = MAX_FAN_IN
    while most > BUSY_FAN_IN and entries * min(most, runs) > BUSY_WAVES * device.profile.threads_to_fill:
        most //= 2
    bits = int((runs - 1).bit_length())
    return 1 << ceil_div(bits, ceil_div(bits, most.bit_length() - 1))


def _reach(task: Task, length: int) -> Reach:
    return Reach({"outer": length * task.rows.inner}, length * task.rows.inner)
