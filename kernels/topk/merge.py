"""Finish a plan whose first dispatch ranks chunks of each line: merge their sorted runs, level by level."""

from typing import Any

from wgslbench.kernel import Dispatch, Plan, Problem, Reach, TensorType, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import THREADS_TO_FILL, power_above

THREADS = 128
MAX_FAN_IN = 32
# Each run more to search is more work for every entry, so a level that fills the GPU merges only a few.
BUSY_FAN_IN = 4


def ranked_plan(problem: Problem, shader: str, tiling: Tiling, constants: dict[str, Any]) -> Plan:
    """`shader` is the first dispatch, which writes through emit.wgsl."""
    lines, k = tiling.lines, problem.attrs["k"]
    order: dict[str, Any] = {"dtype": problem.inputs["x"].dtype, "smallest": not problem.flag("largest")}
    runs, run = tiling.chunks, min(k, tiling.chunk_length)
    total = runs * run
    constants = tiling.constants(**order) | constants | {"K": k, "RUN_OUT": run, "TOTAL_OUT": total}
    if runs == 1:
        reach = {"x": tiling.reach()} | dict.fromkeys(problem.outputs, tiling.reach(k, k))
        return Plan([Dispatch(shader, tiling.grid, constants, reach)])

    per_row = lines.inner * 2 * total
    strides = {"tile": tiling.columns * 2 * total, "chunk": 2 * run, "block": tiling.rows * per_row}
    written = Reach(strides, (tiling.rows - 1) * per_row + (tiling.columns - 1) * 2 * total + 2 * run)
    dispatches = [
        Dispatch(shader, tiling.grid, constants, {"x": tiling.reach(), "runs_out": written}, {"runs_out": "runs0"})
    ]
    scratch: dict[str, TensorType] = {}
    while runs > 1:
        level, fan_in = len(scratch), _fan_in(runs, lines.count * total)
        scratch[f"runs{level}"] = lines.scratch(2 * total)
        merged_runs, merged_run = ceil_div(runs, fan_in), min(k, fan_in * run)
        last_run = min(merged_run, total - (merged_runs - 1) * fan_in * run)
        merged_total = (merged_runs - 1) * merged_run + last_run
        constants = {"WORKGROUP_SIZE": THREADS, "TEAM": fan_in, "COLUMNS": 1, "INNER": lines.inner, "K": k, **order}
        constants |= {"RUN_IN": run, "TOTAL_IN": total, "RUN_OUT": merged_run, "TOTAL_OUT": merged_total}
        constants["strides"] = [3**power for power in reversed(range(run.bit_length())) if 3**power <= run]
        aliases, reach = {"runs_in": f"runs{level}"}, {"runs_in": _line_reach(lines, total)}
        if merged_runs > 1:
            aliases["runs_out"], reach["runs_out"] = f"runs{level + 1}", _line_reach(lines, merged_total)
        else:
            reach |= dict.fromkeys(problem.outputs, Reach({"outer": k * lines.inner}, k * lines.inner))
        grid = {"block": ceil_div(total * fan_in, THREADS), "column": lines.inner, "outer": lines.outer}
        dispatches.append(Dispatch("merge.wgsl", grid, constants, reach, aliases))
        runs, run, total = merged_runs, merged_run, merged_total
    return Plan(dispatches, scratch)


def _fan_in(runs: int, entries: int) -> int:
    most = MAX_FAN_IN
    while most > BUSY_FAN_IN and entries * min(most, runs) > 8 * THREADS_TO_FILL:
        most //= 2
    levels = ceil_div((runs - 1).bit_length(), most.bit_length() - 1)
    return min(most, power_above(runs ** (1 / levels)))


def _line_reach(lines: Lines, total: int) -> Reach:
    return Reach({"column": 2 * total, "outer": 2 * total * lines.inner}, 2 * total)
