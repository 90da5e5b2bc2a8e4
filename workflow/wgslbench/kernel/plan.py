"""A plan is data: scratch buffers, and the dispatches that fill them and the outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Any, TypeVar, cast

import numpy as np

from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Problem, TensorType

Value = bool | int | float | str
"""Of a tunable."""
_Chosen = TypeVar("_Chosen", bool, int, float, str)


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
    shader: str | PathLike[str]
    """A file in the op's folder, `common/<file>`, or any other path. Storage variables are bound to buffers by name."""
    grid: Mapping[str, int] | None = None
    """Workgroups along each named axis, the fastest first."""
    constants: Mapping[str, Any] = field(default_factory=dict)
    """Template variables. Numbers and booleans named in capitals also become WGSL constants."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The buffer behind a storage variable that has another name."""
    _: KW_ONLY
    workgroups: int | Sequence[int] | None = None
    """A literal launch of up to three counts, in place of `grid`."""
    entry_point: str | None = None
    """Needed only where the shader has several."""
    uniforms: Mapping[str, Any] = field(default_factory=dict)
    """For each uniform variable a number, a sequence, or a mapping by member name."""
    overrides: Mapping[str, float] = field(default_factory=dict)
    """Pipeline constants by name."""
    defines: Mapping[str, Value] | None = None
    """Sends the file through a C preprocessor in place of Jinja. True only defines a name, and False does not."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Each is a u32 in WGSL, as `sizes.<name>`: a constant for a fixed shape, and a uniform for a range."""
    label: str | None = None
    """Its name in profiles and reports, if not the shader's."""


@dataclass(frozen=True)
class Plan:
    dispatches: Sequence[Dispatch]
    scratch: Mapping[str, TensorType] = field(default_factory=dict)
    """Buffers that hold garbage when the plan starts."""
    cleared: Sequence[str] = ()
    """Outputs and scratch to fill with zeros first. That is a dispatch each, and is timed with the rest."""


class Point:
    """The tunable values that a plan is made for. It notes the planner's own choice for the others."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self.values = dict(values or {})
        self.defaults: dict[str, Value] = {}

    def choose(self, tunable: str, default: _Chosen) -> _Chosen:
        self.defaults[tunable] = default.item() if isinstance(default, np.generic) else default
        return cast(_Chosen, self.values.setdefault(tunable, self.defaults[tunable]))


def _always(problem: Problem, capabilities: Capabilities) -> bool:
    return True


@dataclass(frozen=True)
class Route:
    """One algorithm. The tuner tries every eligible route; untuned, the first preferred one is taken."""

    name: str
    plan: Callable[[Problem, Capabilities, Point], Plan]
    eligible: Callable[[Problem, Capabilities], bool] = _always
    preferred: Callable[[Problem, Capabilities], bool] = _always
    promising: Callable[[Problem, Capabilities], bool] | None = None
    """False spares the tuner this route, but only on a device that the tuning profile was measured for.

    A software adapter runs a route that has this test only at its defaults, unless it is the untuned choice.
    """
    former_names: Sequence[str] = ()
    """What case files may still call it."""
