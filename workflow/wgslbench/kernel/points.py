"""List a problem's tunable points, and plan each."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wgslbench.errors import Unsupported, UserError, describe
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.grid import CONSTRAINTS, Constraint, Grid, check_size, distinct
from wgslbench.kernel.grid import ROUTE as ROUTE
from wgslbench.kernel.grid import Space as Space
from wgslbench.kernel.limits import OverLimit
from wgslbench.kernel.link import link
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import Plan, Point, Route, Value
from wgslbench.kernel.plugin import Kernel
from wgslbench.kernel.program import Program

MAX_POINTS = 1024
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}


@dataclass(frozen=True)
class Planned:
    """One point. It has a program, or else a status and message that say why not."""

    values: dict[str, Any]
    program: Program | None = None
    status: str | None = None
    message: str | None = None
    is_default: bool = False
    is_over_limit: bool = False
    """Unsupported because it breaks a limit that the planner was told."""


def eligible_routes(kernel: Kernel, problem: Problem, capabilities: Capabilities) -> list[Route]:
    """The preferred ones first."""
    if not any(tensor.size for tensor in problem.outputs.values()):
        return [Route("empty", lambda problem, capabilities, point: Plan([]))]
    capabilities = kernel.profiled(capabilities)
    routes = [route for route in kernel.routes if route.eligible(problem, capabilities)]
    if not routes:
        raise Unsupported("no route is eligible for this problem on this device")
    return sorted(routes, key=lambda route: not route.preferred(problem, capabilities))


def default_program(kernel: Kernel, problem: Problem, capabilities: Capabilities) -> Program:
    """The untuned plan of the first route that fits the device."""
    return Planner(kernel, problem, capabilities, {}).default()[2]


def plan_points(kernel: Kernel, problem: Problem, capabilities: Capabilities, overrides: Space) -> list[Planned]:
    return every_point(Planner(kernel, problem, capabilities, overrides))


def every_point(planner: "Planner") -> list[Planned]:
    """Each eligible route at its own defaults and at every legal point of the space. Never raises."""
    defaults, overrides = planner.defaults(), planner.overrides
    if not defaults[0].values:
        return defaults
    grid = list(planner.grid.points(planner.grid.legal[: MAX_POINTS * len(planner.routes) + 1]))
    if len(grid) > MAX_POINTS * len(planner.grid.axes[ROUTE]):
        count = len(planner.grid.legal) // len(planner.grid.axes[ROUTE])
        cause = f"{count:,} points are over the limit of {MAX_POINTS:,}: search them with `--config budget=N`"
        return [Planned({}, status="error", message=cause, is_default=True)]
    points = []
    for own in defaults:
        others = [values for values in grid if values[ROUTE] == own.values[ROUTE] and repr(values) != repr(own.values)]
        points += [own, *filter(None, map(planner.plan_if_legal, others))]
    return settled([point for point in points if point.status != "unsupported" or _is_owed(point, points, overrides)])


def settled(points: Sequence[Planned]) -> list[Planned]:
    """All of a case's points. If none has a program, those that break a limit are errors."""
    if any(point.program for point in points):
        return list(points)
    return [replace(point, status="error") if point.is_over_limit else point for point in points]


def _is_owed(point: Planned, points: list[Planned], overrides: Space) -> bool:
    """A route may decline a point. That shows only if the case file asks for it and no other route takes it."""
    asked = {name: repr(value) for name, value in point.values.items() if value in overrides.get(name, ())}
    taken = (other for other in points if other.status != "unsupported")
    return point.is_default or not any(
        all(repr(other.values[name]) == value for name, value in asked.items()) for other in taken
    )


class Planner:
    """Plans one problem at whichever points it is asked for."""

    def __init__(self, kernel: Kernel, problem: Problem, capabilities: Capabilities, overrides: Space) -> None:
        self._kernel, self._problem, self._device, self.overrides = kernel, problem, capabilities, overrides
        self._linked: dict[str, tuple[Plan, Program]] = {}

    @cached_property
    def _capabilities(self) -> Capabilities:
        return self._kernel.profiled(self._device)

    @cached_property
    def routes(self) -> list[Route]:
        return eligible_routes(self._kernel, self._problem, self._device)

    def _is_worth_tuning(self, route: Route) -> bool:
        profile = self._capabilities.profile
        if route is self.routes[0] or not route.promising:
            return True
        return route.promising(self._problem, self._capabilities) if profile.is_measured else not profile.is_software

    def _is_tried(self, route: Route) -> bool:
        """A software adapter is for correctness, so it runs even the routes that it does not tune."""
        checks_all = self._capabilities.profile.is_software and not self.overrides.get(ROUTE)
        return checks_all or route.name in self.grid.axes[ROUTE]

    @cached_property
    def constraints(self) -> list[Constraint]:
        given: list[Any] = [
            *getattr(self._kernel.module("plan"), CONSTRAINTS, ()),
            *self.overrides.get(CONSTRAINTS, ()),
        ]
        names = [name for name in {ROUTE: (), **self._kernel.tunables, **self.overrides} if name != CONSTRAINTS]
        return [Constraint.of(each, names, self._problem, self._capabilities) for each in given]

    @cached_property
    def grid(self) -> Grid:
        """Its first axis is the route."""
        space = {**self._kernel.tunables, **self.overrides}
        wanted = space.pop(ROUTE, None) or [route.name for route in self.routes if self._is_worth_tuning(route)]
        space.pop(CONSTRAINTS, None)
        axes = {name: distinct(values) for name, values in space.items() if len(values)}
        check_size(axes)
        return Grid({ROUTE: [route.name for route in self.routes if route.name in wanted], **axes}, self.constraints)

    def default(self) -> tuple[Route, dict[str, Value], Program]:
        """The first route that fits the device, its `start`, and its program there."""
        refusals = []
        for route in self.routes:
            try:
                start = self.start(route)
                return route, start, self.build(route, Point(start))
            except Unsupported as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def defaults(self) -> list[Planned]:
        """Each route's untuned point. If the routes or the space are at fault, one point without values says so."""
        points: list[Planned] = []
        try:
            self.grid.legal  # noqa: B018 - a constraint that raises must do so here.
            for route in self.routes:
                # Where no wanted route fits, the case still runs on one that does.
                if self._is_tried(route) or all(point.status == "unsupported" for point in points):
                    with suppress(_Excluded):
                        points.append(self.plan({**self.start(route), ROUTE: route.name}))
            if not points:
                raise UserError("the constraints exclude every point")
        except Exception as error:
            return [replace(self._failed(error), is_default=True)]
        default = next((point for point in points if point.status != "unsupported"), points[0])
        return [replace(point, is_default=point is default) for point in points]

    def start(self, route: Route) -> dict[str, Value]:
        """Nothing, so that the route chooses for itself. If that breaks a constraint, its first legal point."""
        if not self.constraints:
            return {}
        point = Point({ROUTE: route.name})
        # What the planner raises comes to light when this point is planned.
        with suppress(Exception):
            route.plan(self._problem, self._capabilities, point)
        if self.grid.allows(point.values):
            return {}
        routes = np.array(self.grid.axes[ROUTE])[np.unravel_index(self.grid.legal, self.grid.shape)[0]]
        for values in self.grid.points(self.grid.legal[routes == route.name][:1]):
            return values
        raise _Excluded(f"the constraints exclude every point of the route {route.name}")

    def plan(self, values: Mapping[str, Value]) -> Planned:
        """`values` name the route, and any tunables. Never raises."""
        return self._plan(Point(values))

    def plan_if_legal(self, values: Mapping[str, Value]) -> Planned | None:
        """None where a constraint excludes what the planner itself chose for the tunables that are off the grid."""
        planned = self._plan(point := Point(values))
        try:
            return planned if self.grid.allows(point.values) else None
        except Exception as error:
            return replace(self._failed(error), values=planned.values)

    def build(self, route: Route, point: Point) -> Program:
        plan = route.plan(self._problem, self._capabilities, point)
        if not isinstance(plan, Plan):
            raise UserError(f"the route {route.name} must return a Plan, not {type(plan).__name__}")
        return self.link(plan)

    def link(self, plan: Plan) -> Program:
        # Many points may give one plan. Its text tells 1 from True, and `==` sees what the text leaves out.
        key = repr(plan)
        with suppress(KeyError, ValueError):
            if self._linked[key][0] == plan:
                return self._linked[key][1]
        self._linked[key] = plan, self._link_afresh(plan)
        return self._linked[key][1]

    def _link_afresh(self, plan: Plan) -> Program:
        return link(plan, self._problem, self._capabilities, self._kernel.library.renderer, self._kernel.folder)

    def _plan(self, point: Point) -> Planned:
        try:
            planned = Planned({}, self.build(next(r for r in self.routes if r.name == point.values[ROUTE]), point))
        except Exception as error:
            planned = self._failed(error)
        if misfit := self._misfit(point):
            planned = Planned({}, status="error", message=misfit)
        # A tunable that the route never asked for has no effect, so any of its values describes the plan.
        tunables = {name: point.values.get(name, axis[0]) for name, axis in self.grid.axes.items() if name != ROUTE}
        return replace(planned, values={ROUTE: point.values[ROUTE], **tunables})

    def _misfit(self, point: Point) -> str | None:
        """Only the planner's default shows the type of a tunable that lists no values."""
        for name, default in point.defaults.items():
            given, kind = type(point.values[name]), type(default)
            if given is not kind and (given, kind) != (int, float) and not len(self._kernel.tunables.get(name, ())):
                return f"tunableSpace.{name}: {point.values[name]!r} is not {_KINDS.get(kind, kind.__name__)}"
        return None

    def _failed(self, error: Exception) -> Planned:
        status = "unsupported" if isinstance(error, Unsupported) else "error"
        message = describe(error, self._kernel.library.workspace)
        return Planned({}, status=status, message=message, is_over_limit=isinstance(error, OverLimit))


class _Excluded(Unsupported):
    """A route of which the constraints leave no point."""
