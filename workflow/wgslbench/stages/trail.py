"""The points that a search has tried for a case, in order. A larger budget goes on from them."""

from typing import Any

from wgslbench.stages.results import Results
from wgslbench.stages.values import PointSummary
from wgslbench.store.files import digest, read_note, write_note

# Points that are declined, or that repeat a program, cost no measurement. This ends a search that finds only those.
TRIES_PER_MEASUREMENT = 20


class Trail:
    def __init__(self, defaults: Results) -> None:
        """`defaults` has the routes' own points, from which the search starts. Other ones make another search."""
        key = digest(defaults.race, defaults.plans and defaults.plans.grid)
        self._path = defaults.workspace.artifacts / "searches" / f"{key}.json"
        self._defaults = {point.plan for point in defaults.points if point.plan}
        stored = read_note(self._path) or {}
        self._points: list[tuple[dict[str, Any], str | None]] = stored.get("points", [])
        self._is_exhausted: bool = stored.get("is_exhausted", False)

    def within(self, budget: int) -> list[dict[str, Any]]:
        """The points that this many measurements cover."""
        chosen, plans = [], set(self._defaults)
        for values, plan in self._points[: TRIES_PER_MEASUREMENT * budget]:
            if len(plans) >= budget:
                break
            chosen.append(values)
            plans |= {plan} if plan else set()
        return chosen

    def has_room(self, budget: int) -> bool:
        plans = self._defaults | {plan for _, plan in self._points if plan}
        return not self._is_exhausted and len(plans) < budget and len(self._points) < TRIES_PER_MEASUREMENT * budget

    def extend(self, proposals: list[dict[str, Any]], points: list[PointSummary], budget: int) -> list[PointSummary]:
        """Take as many of the planned proposals as there is room for, and give those."""
        taken = []
        for values, point in zip(proposals, points, strict=False):
            if self.has_room(budget):
                self._points.append((values, point.plan))
                taken.append(point)
        self._is_exhausted = not proposals
        return taken

    def save(self) -> None:
        write_note(self._path, {"points": self._points, "is_exhausted": self._is_exhausted})
