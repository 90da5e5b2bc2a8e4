"""Check a case's tunable space and constraints against its planner."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from wgslbench.errors import InvalidProblem, UserError, unknown
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.grid import CONSTRAINTS, ROUTE, Constraint, check_size, distinct
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import Value
from wgslbench.kernel.plugin import Kernel
from wgslbench.spec.listing import ListedCase

MAX_TUNABLE_VALUE = 2**31 - 1
# A tunable's string may end up in a shader, where it can be a name or a type but no statement.
_WORD = re.compile(r"[\w<>,.+ -]{0,100}")


def checked_space(case: ListedCase, kernel: Kernel, problem: Problem) -> dict[str, list[Value]]:
    """Raises InvalidProblem."""
    space, constraints = case.tunable_space, case.spec.constraints
    if (own := _tunables(kernel)) is not None:
        case.spec.refuse_strays(dict.fromkeys(own, "`tunableSpace`"))
        space = _checked_values(_renamed(space, kernel), own)
        _check_constraints(constraints, list(own), problem)
    return space | ({CONSTRAINTS: list(constraints)} if constraints else {})


def parse_point(given: str | Mapping[str, Any]) -> dict[str, Any]:
    """From JSON, as in the column `point`, or from a mapping."""
    try:
        values = json.loads(given if isinstance(given, str) else json.dumps(dict(given), default=np.generic.item))
    except (ValueError, TypeError):
        values = None
    if not isinstance(values, dict):
        raise InvalidProblem("point", f'{given!r} is no JSON object, such as {{"WORKGROUP_SIZE": 64}}')
    return values


def checked_point(values: Mapping[str, Any], kernel: Kernel) -> dict[str, Value]:
    """Raises InvalidProblem."""
    space = {name: [value] for name, value in values.items()}
    if (own := _tunables(kernel)) is not None:
        space = _checked_values(_renamed(space, kernel), own, field="point")
    return {name: value for name, (value,) in space.items()}


def _renamed(space: dict[str, list[Any]], kernel: Kernel) -> dict[str, list[Any]]:
    return space | ({ROUTE: list(map(kernel.route_name, space[ROUTE]))} if ROUTE in space else {})


def _tunables(kernel: Kernel) -> dict[str, list[Value]] | None:
    try:
        own = {name: distinct(values) for name, values in kernel.tunables.items()}
        return {**own, ROUTE: [route.name for route in kernel.routes]}
    except Exception:
        # A broken planner is no fault of the case file: it fails its cases when they are planned.
        return None


def _checked_values(
    space: Mapping[str, list[Any]], own: Mapping[str, list[Value]], field: str = "tunableSpace"
) -> dict[str, list[Value]]:
    try:
        check_size({**own, **space})
    except UserError as error:
        raise InvalidProblem(field, str(error)) from error
    checked = {}
    for name, values in space.items():
        try:
            if name.upper() == CONSTRAINTS:
                raise ValueError("give `constraints` beside `tunableSpace`")
            if name not in own:
                raise ValueError(unknown("tunable", name, own))
            for value in values if name == ROUTE else ():
                if value not in own[ROUTE]:
                    raise ValueError(unknown("route", value, map(str, own[ROUTE])))
            checked[name] = distinct([_tunable_value(value, own[name]) for value in values])
        except ValueError as error:
            raise InvalidProblem(f"{field}.{name}", str(error)) from error
    return checked


def _tunable_value(value: Any, own: Sequence[Value]) -> Value:
    """`value` as one of the types that the kernel lists for the tunable, or as any if it lists none."""
    kinds = set(map(type, own)) or {bool, int, float, str}
    lowest = -MAX_TUNABLE_VALUE if any(type(listed) is int and listed < 0 for listed in own) else 0
    if isinstance(value, str):
        if value in own or (str in kinds and _WORD.fullmatch(value)):
            return value
    elif isinstance(value, int | float) and abs(value) < math.inf:
        is_whole = value % 1 == 0 and lowest <= value <= MAX_TUNABLE_VALUE
        fits = {int: is_whole, float: abs(value) < 1e308, bool: value in (0, 1)}
        # 64.0 is how some programs write 64.
        as_given = [] if isinstance(value, float) and not own else [type(value)]
        for kind in (*as_given, *fits):
            if kind in kinds and fits[kind]:
                return cast(Value, kind(value))
    names = {int: f"a whole number from {lowest:,} to {MAX_TUNABLE_VALUE:,}", float: "a number", bool: "true or false"}
    expected = [text for kind, text in (names | {str: "a name or a type"}).items() if kind in kinds]
    raise ValueError(f"{value!r} is not {' or '.join(expected)}")


def _check_constraints(constraints: list[str], tunables: list[str], problem: Problem) -> None:
    for text in constraints:
        try:
            Constraint.of(text, tunables, problem, Capabilities())
        except (ValueError, UserError) as error:
            raise InvalidProblem("constraints", f"`{text[:80]}`: {error}") from error
