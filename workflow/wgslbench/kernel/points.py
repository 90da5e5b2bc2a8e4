"""List a problem's tunable points, and plan each."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wgslbench.errors import Unsupported, describe
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.link import link
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import Plan, Point, Route
from wgslbench.kernel.plugin import Kernel
from wgslbench.kernel.program import Program

ROUTE = "ROUTE"
Space = Mapping[str, Sequence[int | str]]


@dataclass(frozen=True)
class Planned:
    """One point. It has a program, or else a status and message that say why not."""

    values: dict[str, Any]
    program: Program | None = None
    status: str | None = None
    message: str | None = None
    is_default: bool = False


def eligible_routes(kernel: Kernel, problem: Problem, capabilities: Capabilities) -> list[Route]:
    """The preferred ones first."""
    if not any(tensor.size for tensor in problem.outputs.values()):
        return [Route("empty", lambda problem, capabilities, point: Plan([]))]
    routes = [route for route in kernel.routes if route.eligible(problem, capabilities)]
    if not routes:
        raise Unsupported("no route is eligible for this problem on this device")
    return sorted(routes, key=lambda route: not route.preferred(problem, capabilities))


def build(kernel: Kernel, route: Route, problem: Problem, capabilities: Capabilities, point: Point) -> Program:
    plan = route.plan(problem, capabilities, point)
    return link(plan, problem, capabilities, kernel.library.renderer, kernel.folder)


def default_program(kernel: Kernel, problem: Problem, capabilities: Capabilities) -> Program:
    """The untuned plan of the first route that fits the device."""
    refusals = []
    for route in eligible_routes(kernel, problem, capabilities):
        try:
            return build(kernel, route, problem, capabilities, Point())
        except Unsupported as refusal:
            refusals.append(refusal)
    raise refusals[0]


def plan_points(kernel: Kernel, problem: Problem, capabilities: Capabilities, overrides: Space) -> list[Planned]:
    """Each eligible route at its own defaults and at every point of the space. Never raises."""
    try:
        routes = eligible_routes(kernel, problem, capabilities)
        space = {name: values for name, values in {**kernel.tunables, **overrides}.items() if values}
    except Exception as error:
        return [replace(_failed(error, kernel), is_default=True)]
    wanted = space.pop(ROUTE, [route.name for route in routes])
    points: list[Planned] = []
    for route in routes:
        planner = _RoutePlanner(kernel, route, problem, capabilities, space)
        if route.name in wanted or all(point.status == "unsupported" for point in points):
            own = planner.plan({})
            is_first_fit = own.status != "unsupported" and not any(point.is_default for point in points)
            points.append(replace(own, is_default=is_first_fit))
            grid = [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]
            others = [values for values in grid if {ROUTE: route.name, **values} != own.values]
            points.extend(map(planner.plan, others if route.name in wanted else []))
    if not any(point.is_default for point in points):
        points[0] = replace(points[0], is_default=True)
    return [point for point in points if point.status != "unsupported" or _is_owed(point, points, overrides)]


def _is_owed(point: Planned, points: list[Planned], overrides: Space) -> bool:
    """A route may decline a point. That shows only if the case file asks for it and no other route takes it."""
    asked = {name: value for name, value in point.values.items() if value in overrides.get(name, ())}
    taken = any(other.status != "unsupported" and asked.items() <= other.values.items() for other in points)
    return point.is_default or not taken


class _RoutePlanner:
    def __init__(
        self, kernel: Kernel, route: Route, problem: Problem, capabilities: Capabilities, space: Space
    ) -> None:
        self.kernel, self.route, self.problem, self.capabilities = kernel, route, problem, capabilities
        self.space = space
        self.linked: list[tuple[Plan, Program]] = []

    def plan(self, given: Mapping[str, Any]) -> Planned:
        point = Point(given)
        try:
            program = self._link(self.route.plan(self.problem, self.capabilities, point))
            planned = Planned({}, program)
        except Exception as error:
            planned = _failed(error, self.kernel)
        # A tunable that the route never asked for has no effect, so any of its values describes the plan.
        values = {name: point.values.get(name, values[0]) for name, values in self.space.items()}
        return replace(planned, values={ROUTE: self.route.name, **values})

    def _link(self, plan: Plan) -> Program:
        for earlier, program in self.linked:
            if earlier == plan:
                return program
        program = link(plan, self.problem, self.capabilities, self.kernel.library.renderer, self.kernel.folder)
        self.linked.append((plan, program))
        return program


def _failed(error: Exception, kernel: Kernel) -> Planned:
    status = "unsupported" if isinstance(error, Unsupported) else "error"
    return Planned({}, status=status, message=describe(error, kernel.library.workspace))
