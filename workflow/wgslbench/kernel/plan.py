"""A plan is data: scratch buffers, and the dispatches that fill them and the outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Problem, TensorType


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


@dataclass(frozen=True)
class Reach:
    """The elements of a buffer that a workgroup touches: `extent` of them, from start + sum(coordinate * stride).

    With it, a buffer larger than a binding is bound in windows.
    """

    strides: Mapping[str, int]
    extent: int
    start: int = 0


@dataclass(frozen=True)
class Dispatch:
    shader: str
    """A file in the op's folder, or `common/<file>`. Its storage variables are bound to buffers by name."""
    grid: Mapping[str, int]
    """Workgroups along each named axis, the fastest first."""
    constants: Mapping[str, Any] = field(default_factory=dict)
    """Template variables. Numbers and booleans named in capitals also become WGSL constants."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The buffer behind a storage variable that has another name."""


@dataclass(frozen=True)
class Plan:
    dispatches: Sequence[Dispatch]
    scratch: Mapping[str, TensorType] = field(default_factory=dict)
    """Buffers that hold garbage when the plan starts."""


class Point:
    """The tunable values that a plan is made for. It notes the planner's own choice for the others."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self.values = dict(values or {})

    def choose(self, tunable: str, default: int) -> int:
        return int(self.values.setdefault(tunable, default))


def _always(problem: Problem, capabilities: Capabilities) -> bool:
    return True


@dataclass(frozen=True)
class Route:
    """One algorithm. The tuner tries every eligible route; untuned, the first preferred one is taken."""

    name: str
    plan: Callable[[Problem, Capabilities, Point], Plan]
    eligible: Callable[[Problem, Capabilities], bool] = _always
    preferred: Callable[[Problem, Capabilities], bool] = _always
