from collections.abc import Callable

from wgslbench.kernel import Capabilities, Plan, Point, Problem, Route

from ..common import best
from . import count, radix, rounds, sort, sort_split, threshold
from .task import Task, in_halves

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "CHUNKS": (), "GROUPS": ()}

# A second dispatch is not worth tuning where it saves less than this part of its cost.
HOPELESS_GAIN = 0.25
# Nor is sorting, for a smaller k.
LEAST_SORTED_K = 32

Test = Callable[[Task, Capabilities], bool]


def _always(task: Task, device: Capabilities) -> bool:
    return True


def _route(
    name: str,
    plan: Callable[[Task, Capabilities, Point], Plan],
    eligible: Test,
    preferred: Test = _always,
    promising: Test = _always,
) -> Route:
    def of_problem(test: Test) -> Callable[[Problem, Capabilities], bool]:
        return lambda problem, device: bool(test(Task.of(problem), device))

    return Route(
        name,
        lambda problem, device, point: in_halves(plan(Task.of(problem), device, point), problem, device),
        eligible=of_problem(eligible),
        preferred=of_problem(preferred),
        promising=of_problem(promising),
    )


def _search(problem: Problem) -> best.Search:
    task = Task.of(problem)
    return best.Search(task.rows, task.dtype, "indices", with_values=True, smallest=task.smallest)


ROUTES = [
    *best.routes(_search, lambda problem: problem.attrs["k"] == 1, split="top1_split", whole="top1"),
    _route("rounds", rounds.plan, rounds.is_eligible, rounds.is_preferred, rounds.is_promising),
    _route("count", count.plan, count.is_eligible, count.is_preferred),
    _route(
        "threshold_split",
        threshold.plan_split,
        threshold.can_split,
        lambda task, device: threshold.is_preferred(task, device) and threshold.split_gain(task, device.profile) > 1,
        lambda task, device: threshold.split_gain(task, device.profile) > HOPELESS_GAIN,
    ),
    _route("threshold", threshold.plan, threshold.is_eligible, threshold.is_preferred),
    _route(
        "sort_split",
        sort_split.plan,
        sort_split.is_eligible,
        sort_split.is_preferred,
        lambda task, device: task.k >= LEAST_SORTED_K and sort_split.gain(task, device.profile) > HOPELESS_GAIN,
    ),
    _route("radix", radix.plan, radix.is_eligible, radix.is_preferred, radix.is_promising),
    _route("sort", sort.plan, sort.is_eligible, promising=lambda task, device: task.k >= LEAST_SORTED_K),
]
