"""Plan count.wgsl."""

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, ceil_div

from ..common.lines import Lines, Tiling
from ..common.sizes import CORES, clamp, power_above, power_below, workgroup_size
from .threshold import BLOCK

# A Block in standing.wgsl.
BLOCK_BYTES = 80
MAX_SPLIT = 32
PAIRS_PER_US = 3.2e6
# Beyond this, other routes are far quicker.
HOPELESS_US = 8


def _blocks(lines: Lines) -> int:
    return ceil_div(lines.length, BLOCK)


def _counting_us(lines: Lines) -> float:
    return lines.count * lines.length**2 / PAIRS_PER_US


def _is_short(lines: Lines, k: int) -> bool:
    """So short that neither a threshold nor sorting pays."""
    return lines.length <= clamp(2 * k, 32, 128)


def is_eligible(problem: Problem, device: Capabilities) -> bool:
    lines, k = Lines.of(problem), problem.attrs["k"]
    fits = _blocks(lines) * BLOCK_BYTES <= device.max_workgroup_bytes
    return bool(k > 1 and fits and (_is_short(lines, k) or _counting_us(lines) < HOPELESS_US))


def is_preferred(problem: Problem, device: Capabilities) -> bool:
    lines, k = Lines.of(problem), problem.attrs["k"]
    # The other routes' own steps take longer as k grows.
    return _is_short(lines, k) or bool(_counting_us(lines) < min(k / 128, 1.5))


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    blocks = _blocks(lines)
    length = blocks * BLOCK
    threads = workgroup_size(point, device, clamp(power_above(length), 256, 512))
    spare = CORES * 512 / (lines.count * length)
    split = power_below(min(spare, blocks, threads, MAX_SPLIT)) if device.subgroups else 1
    team = min(threads, power_above(length * split))
    most_lines = min(threads // team, device.max_workgroup_bytes // (blocks * BLOCK_BYTES))
    columns = lines.columns(1, 1 if split > 1 else most_lines)
    tiling = Tiling(lines, 1, columns, team, most_lines // columns, ceil_div(length, team), 1)
    turns = ceil_div(length * split, team * max(2 * CORES // tiling.workgroups, 1))
    constants = tiling.constants(problem.inputs["x"].dtype, not problem.flag("largest"))
    constants |= {"K": k, "LINES": tiling.rows * columns, "BLOCKS": blocks, "SPLIT": split, "TURNS": turns}
    grid = {"share": ceil_div(length * split, team * turns), **tiling.grid}
    reach = {"x": tiling.reach()} | dict.fromkeys(problem.outputs, tiling.reach(k, k))
    return Plan([Dispatch("count.wgsl", grid, constants, reach)])
