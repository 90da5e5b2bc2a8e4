from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Route, Unsupported

from ..common import best
from ..common.lines import Lines, Tiling
from ..common.sizes import THREADS_TO_FILL, clamp, power_above, power_below, widest_vector, workgroup_size
from . import sort, threshold

TUNABLES = {
    "WORKGROUP_SIZE": (64, 128, 256),
    **dict.fromkeys((*best.TUNABLES, "GROUPS", "SPLIT", "DIRECT"), ()),
}

MAX_ROUNDS = 8
# Bounds the unrolled insertions of rounds.wgsl: elements times list entries, for one thread.
MAX_INSERTIONS = 256


def _search(problem: Problem) -> best.Search:
    dtype = problem.inputs["x"].dtype
    return best.Search(
        Lines.of(problem), dtype, "indices", with_values=True, smallest=not problem.flag("largest")
    )


def _least_team(lines: Lines, k: int) -> int:
    most_elements = 16 if k > 8 else min(MAX_INSERTIONS // k, 32)
    return power_above(lines.length / most_elements)


def plan_rounds(problem: Problem, device: Capabilities, point: Point) -> Plan:
    lines, k = Lines.of(problem), problem.attrs["k"]
    # Wider teams shorten a line's own path, but every member then goes through every round.
    spare = min(power_below(THREADS_TO_FILL / 4 / lines.count), power_above(lines.length / 4), 32)
    if lines.contiguous and lines.length > 16:
        spare = max(spare, 4 if lines.aligned_vector() == 1 else 2)
    team = max(point.choose("TEAM", spare), _least_team(lines, k)) if k <= MAX_ROUNDS else 1
    vector = lines.aligned_vector(max(lines.length // team, 1)) if lines.contiguous else 1
    threads = workgroup_size(point, device, 128)
    columns = lines.columns(1, clamp(32 // team, 1, threads))
    tiling = Tiling.over(lines, threads=threads, vector=vector, columns=columns, team=team, items=32)
    if tiling.steps > 1:
        raise Unsupported(f"lines of {lines.length:,} elements need a team of {team} threads")
    constants = tiling.constants(problem.inputs["x"].dtype, not problem.flag("largest"))
    constants |= {"K": k, "STORE_VECTOR": widest_vector(4, k) if lines.contiguous and tiling.team == 1 else 1}
    reach = {"x": tiling.reach()} | dict.fromkeys(problem.outputs, tiling.reach(k, k))
    return Plan([Dispatch("rounds.wgsl", tiling.grid, constants, reach)])


def _can_take_rounds(problem: Problem, device: Capabilities) -> bool:
    k = problem.attrs["k"]
    return _least_team(Lines.of(problem), k) <= (32 if k <= MAX_ROUNDS else 1)


def _prefers_rounds(problem: Problem, device: Capabilities) -> bool:
    lines, k = Lines.of(problem), problem.attrs["k"]
    # Without subgroups every round costs barriers.
    return _least_team(lines, k) == 1 or (
        device.subgroups and k <= (6 if lines.length <= 128 else 4) and lines.length <= 384
    )


def _is_top1(problem: Problem, device: Capabilities) -> bool:
    return bool(problem.attrs["k"] == 1)


def _is_worth_sorting(problem: Problem, device: Capabilities) -> bool:
    return problem.attrs["k"] > 64 or not threshold.is_eligible(problem, device)


ROUTES = [
    Route(
        "top1_split",
        lambda problem, device, point: _search(problem).split(device, point),
        eligible=lambda problem, device: _is_top1(problem, device) and best.can_split(Lines.of(problem)),
        preferred=lambda problem, device: best.should_split(Lines.of(problem)),
    ),
    Route("top1", lambda problem, device, point: _search(problem).whole(device, point), eligible=_is_top1),
    Route("rounds", plan_rounds, eligible=_can_take_rounds, preferred=_prefers_rounds),
    Route(
        "threshold",
        threshold.plan,
        eligible=lambda problem, device: (
            not _is_top1(problem, device) and threshold.is_eligible(problem, device)
        ),
        preferred=lambda problem, device: problem.attrs["k"] <= 200,
    ),
    Route("sort", sort.plan, eligible=_is_worth_sorting),
]
