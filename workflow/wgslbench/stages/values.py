"""What the stages give. These cross processes and are stored as JSON."""

import json
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

from wgslbench.kernel.op import Problem
from wgslbench.kernel.points import ROUTE
from wgslbench.spec.tensors import Recipe

# The status of a point that a search tried and a constraint excludes. It makes no row.
EXCLUDED = "excluded"


@dataclass(frozen=True)
class Failure:
    status: str
    message: str
    is_the_cases: bool = False
    """The case file is at fault, not the op."""


@dataclass(frozen=True)
class Contract:
    """What follows from a case and its op."""

    op: str
    defaults: dict[str, Any]
    """Of the op's attributes."""
    problem: Problem
    recipes: dict[str, Recipe]
    answers: dict[str, Recipe]
    space: dict[str, list[Any]]
    metric_bytes: float
    flops: float | None


@dataclass(frozen=True)
class PointSummary:
    """A planned point without its WGSL. It has a status only if it cannot be run."""

    values: dict[str, Any]
    is_default: bool
    plan: str | None
    """The program's digest."""
    shaders: list[str]
    status: str | None
    message: str | None

    @property
    def identity(self) -> dict[str, str | None]:
        """The columns that name it."""
        return {"point": json.dumps(self.values), "route": self.values.get(ROUTE), "plan": self.plan}


@dataclass(frozen=True)
class Plans:
    points: list[PointSummary]
    programs: str
    """The blob that holds them by digest."""
    grid: str | None = None
    """For a search: a digest of the points that it may try."""


@dataclass(frozen=True)
class Dataset:
    """Blobs."""

    inputs: dict[str, str]
    reference: str

    @property
    def blobs(self) -> list[str]:
        return [*self.inputs.values(), self.reference]


@dataclass(frozen=True)
class Data:
    own: Dataset
    varied: Dataset | None
    """For a case with constant inputs."""


def to_json(value: Any) -> str:
    """Users' code may give NumPy's numbers in place of Python's."""

    def plain(item: Any) -> Any:
        if is_dataclass(item):
            return {name: getattr(item, name) for name in item.__dataclass_fields__}
        return str(item) if isinstance(item, Path) else item.tolist()

    return json.dumps(value, default=plain)
