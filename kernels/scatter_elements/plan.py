from collections.abc import Callable
from functools import partial

from wgslbench.kernel import Capabilities, Plan, Point, Problem, Route

from . import atomic, costs, owned, partitioned
from .geometry import Scatter

TUNABLES = {"WORKGROUP_SIZE": (256, 512, 1024), "COLUMNS": (), "SEGMENT": (), "CHUNKS": ()}

# The model errs. So tuning tries any route that it expects within this factor of the best time, plus the slack.
PROMISING_FACTOR, PROMISING_SLACK_US = 2, 12


def _legal_routes(problem: Problem, device: Capabilities) -> list[str]:
    scatter = Scatter.of(problem)
    if scatter.updates.size == 0:
        return ["copy"]
    fits = {"split": owned.can_split(scatter, device), "partitioned": partitioned.fits(scatter, device)}
    return [name for name in costs.ROUTES_US if fits.get(name, True)]


def _is_within(factor: float, slack_us: float, name: str, problem: Problem, device: Capabilities) -> bool:
    """Of the time that the model expects of the best legal route."""
    if name == "copy":
        return True
    nominal = Scatter.of(problem).nominal
    times_us = {route: costs.ROUTES_US[route](nominal, device) for route in _legal_routes(problem, device)}
    return times_us[name] <= factor * min(times_us.values()) + slack_us


def _route(name: str, plan: Callable[[Scatter, Capabilities, Point], Plan], *former_names: str) -> Route:
    return Route(
        name,
        lambda problem, device, point: plan(Scatter.of(problem), device, point),
        eligible=lambda problem, device: name in _legal_routes(problem, device),
        preferred=partial(_is_within, 1, 0, name),
        promising=partial(_is_within, PROMISING_FACTOR, PROMISING_SLACK_US, name),
        former_names=former_names,
    )


# Where the preferred route's tensors turn out not to fit in windows, the next is the first here that does.
ROUTES = [
    _route("partitioned", partitioned.plan, "dealt"),
    _route("atomic", atomic.plan),
    _route("owned", partial(owned.plan, split=False)),
    _route("split", partial(owned.plan, split=True)),
    _route("copy", lambda scatter, device, point: Plan([atomic.copy(scatter)])),
]
