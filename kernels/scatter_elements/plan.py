import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from wgslbench.kernel import Capabilities, Plan, Point, Problem, Route

from . import atomic, dealt, owned
from .costs import best_tile, cost_us
from .geometry import Scatter

TUNABLES = {"WORKGROUP_SIZE": (256, 512, 1024), "COLUMNS": (), "SEGMENT": (), "CHUNKS": ()}

# A route is worth a try if the model expects it within twice the best time, plus this.
SLACK_US = 12


def _costs_us(problem: Problem, device: Capabilities) -> dict[str, float]:
    """The model's time for each route that can run the problem."""
    scatter = Scatter.of(problem)
    if not scatter.updates.size:
        return {"copy": 1}
    costs = {"owned": cost_us(best_tile(scatter, device, split=False)), "atomic": atomic.cost_us(scatter, device)}
    state_bytes = 4 * scatter.words * scatter.data.size
    if scatter.updates.length >= 256 and 2 * state_bytes <= device.max_binding_bytes:
        costs["split"] = cost_us(best_tile(scatter, device, split=True))
    if dealt.fits(scatter, device):
        costs["dealt"] = dealt.cost_us(scatter, device)
    return costs


def _is_within(factor: float, slack_us: float, name: str, problem: Problem, device: Capabilities) -> bool:
    costs = _costs_us(problem, device)
    return costs.get(name, math.inf) <= factor * min(costs.values()) + slack_us


def _route(name: str, plan: Callable[[Scatter, Capabilities, Point], Plan]) -> Route:
    return Route(
        name,
        lambda problem, device, point: plan(Scatter.of(problem), device, point),
        eligible=partial(_is_within, 2, SLACK_US, name),
        preferred=partial(_is_within, 1, 0, name),
    )


def _last_resort(route: Route) -> Route:
    """Eligible at any cost beyond a binding, where the faster routes may turn out not to fit."""

    def is_eligible(problem: Problem, device: Capabilities) -> bool:
        return bool(atomic.slices_of(Scatter.of(problem), device)) or route.eligible(problem, device)

    return replace(route, eligible=is_eligible)


ROUTES = [
    _route("owned", lambda scatter, device, point: owned.plan(scatter, device, point, split=False)),
    _route("split", lambda scatter, device, point: owned.plan(scatter, device, point, split=True)),
    _route("dealt", dealt.plan),
    _last_resort(_route("atomic", atomic.plan)),
    _route("copy", lambda scatter, device, point: Plan([scatter.sweep("copy")])),
]
