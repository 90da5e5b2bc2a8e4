"""A tunable space as a grid, and the points of it that its constraints allow."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from wgslbench.errors import UserError, unknown
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.dtypes import Array
from wgslbench.kernel.formulas import Formula, scopes_of
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import Value

# Beside the tunables, a space may list the routes to try, and formulas that every point must meet.
ROUTE, CONSTRAINTS = "ROUTE", "CONSTRAINTS"
Space = Mapping[str, Sequence[Value]]
MAX_SEARCHED_POINTS = 2**20


def distinct(values: Sequence[Any]) -> list[Value]:
    """As plain Python values, each once. 1, 1.0 and True are three."""
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    return list({repr(value): value for value in plain}.values())


def check_size(axes: Space) -> None:
    count = math.prod(len(values) or 1 for name, values in axes.items() if name not in (ROUTE, CONSTRAINTS))
    if count > MAX_SEARCHED_POINTS:
        raise UserError(f"{count:,} points are over the limit of {MAX_SEARCHED_POINTS:,}, even for a `budget`")


@dataclass(frozen=True)
class Constraint:
    names: list[str]
    holds: Callable[..., Any]
    """Takes the tunables in `names`, by keyword."""

    @staticmethod
    def of(
        given: str | Callable[..., Any], tunables: Sequence[str], problem: Problem, device: Capabilities
    ) -> "Constraint":
        """From a formula, or from a function whose parameters are tunables, `problem` and `device`."""
        if isinstance(given, str):
            formula = Formula(given, scopes_of(problem) | {"device": vars(device)})
            constraint = Constraint(formula.names, formula)
        else:
            context, names = {"problem": problem, "device": device}, inspect.signature(given).parameters
            holds = partial(given, **{name: context[name] for name in names if name in context})
            constraint = Constraint([name for name in names if name not in context], holds)
        for name in constraint.names:
            if name not in tunables:
                raise UserError(f"in a constraint: {unknown('tunable', name, tunables)}")
        return constraint


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes' values. A point's number counts through them, the last axis fastest."""

    axes: dict[str, list[Value]]
    constraints: Sequence[Constraint] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @cached_property
    def legal(self) -> Array:
        """The numbers of the points that meet the constraints, in order."""
        allowed = np.ones(self.shape, bool)
        for constraint in self.constraints:
            if set(constraint.names) <= self.axes.keys():
                allowed &= self._meeting(constraint, allowed)
        return np.flatnonzero(allowed)

    def _meeting(self, constraint: Constraint, allowed: Array) -> Array:
        """Asks once for each combination of the tunables that it names, unless earlier constraints ruled that out."""
        names = [name for name in self.axes if name in constraint.names]
        others = tuple(number for number, name in enumerate(self.axes) if name not in names)
        meets = np.array(allowed.any(axis=others, keepdims=True))
        asked = itertools.compress(itertools.product(*(self.axes[name] for name in names)), meets.ravel().tolist())
        meets[meets.copy()] = [bool(constraint.holds(**dict(zip(names, values, strict=True)))) for values in asked]
        return meets

    def allows(self, values: Mapping[str, Value]) -> bool:
        """Also for values off the grid. A constraint on a tunable that they lack does not apply."""
        return all(
            constraint.holds(**{name: values[name] for name in constraint.names})
            for constraint in self.constraints
            if set(constraint.names) <= values.keys()
        )

    def points(self, numbers: Array) -> Iterator[dict[str, Value]]:
        for places in zip(*np.unravel_index(numbers, self.shape), strict=True):
            yield {name: values[place] for (name, values), place in zip(self.axes.items(), places, strict=True)}
