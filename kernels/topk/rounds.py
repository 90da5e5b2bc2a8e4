"""Plan rounds.wgsl."""

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Unsupported

from ..common.lines import Lines, Tiling
from ..common.sizes import THREADS_TO_FILL, clamp, power_above, power_below, widest_vector, workgroup_size

MAX_ROUNDS = 6
MAX_TEAM = 32
MAX_ELEMENTS = 32


def _least_team(lines: Lines, k: int) -> int:
    """A thread's unrolled insertions grow with its elements times k."""
    return power_above(lines.length / (MAX_ELEMENTS if k <= 8 else MAX_ELEMENTS // 2))


def is_eligible(problem: Problem, device: Capabilities) -> bool:
    k = problem.attrs["k"]
    return _least_team(Lines.of(problem), k) <= (MAX_TEAM if k <= MAX_ROUNDS else 1)


def is_preferred(problem: Problem, device: Capabilities) -> bool:
    lines, k = Lines.of(problem), problem.attrs["k"]
    if _least_team(lines, k) == 1:
        # A thread stores its line's results alone, which is slow when it takes many narrow stores.
        return bool(k <= MAX_ROUNDS or k % 2 == 0 or not lines.contiguous)
    # Without subgroups every round costs barriers.
    return device.subgroups and lines.length <= (384 if k <= 4 else 128)


def _team(lines: Lines, k: int) -> int:
    if k > MAX_ROUNDS:
        return 1
    # A wider team shortens a line's own path, but every member then goes through every round.
    team = min(power_below(THREADS_TO_FILL / 4 / lines.count), power_above(lines.length / 4), MAX_TEAM)
    if lines.contiguous and lines.length > 16:
        # Neighbouring threads should share their sectors.
        team = max(team, 4 if lines.aligned_vector() == 1 else 2)
    return max(team, _least_team(lines, k))


def plan(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    team, threads = _team(lines, k), workgroup_size(point, device, 128)
    vector = lines.aligned_vector(max(lines.length // team, 1)) if lines.contiguous else 1
    columns = lines.columns(1, clamp(MAX_TEAM // team, 1, threads))
    tiling = Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=MAX_ELEMENTS)
    if tiling.steps > 1:
        raise Unsupported(f"lines of {lines.length:,} elements need a team of {team} threads")
    constants = tiling.constants(problem.inputs["x"].dtype, not problem.flag("largest"))
    constants |= {"K": k, "STORE_VECTOR": widest_vector(4, k) if lines.contiguous and tiling.team == 1 else 1}
    reach = {"x": tiling.reach()} | dict.fromkeys(problem.outputs, tiling.reach(k, k))
    return Plan([Dispatch("rounds.wgsl", tiling.grid, constants, reach)])
