"""Planned points, cached by the digest of their sources so that a run with nothing to do renders nothing."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from wgslbench.kernel.points import ROUTE, Planned
from wgslbench.kernel.program import Program
from wgslbench.store.files import atomic, read_json, write_json


@dataclass(frozen=True)
class PointSummary:
    """A planned point without its WGSL."""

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


@cache
def _programs_format() -> TypeAdapter[dict[str, Program]]:
    return TypeAdapter(dict[str, Program])


def write(path: Path, points: list[Planned]) -> tuple[list[PointSummary], dict[str, Program]]:
    summaries, programs = [], {}
    for point in points:
        plan, files = (point.program.digest, point.program.files) if point.program else (None, [])
        summaries.append(PointSummary(point.values, point.is_default, plan, files, point.status, point.message))
        if plan and point.program:
            programs[plan] = point.program
    with atomic(programs_path(path)) as partial:
        partial.write_bytes(_programs_format().dump_json(programs))
    write_json(path, [vars(summary) for summary in summaries])
    return summaries, programs


def read_summaries(path: Path) -> list[PointSummary] | None:
    return [PointSummary(**stored) for stored in read_json(path) or ()] or None


def read_programs(path: Path) -> dict[str, Program] | None:
    try:
        return _programs_format().validate_json(programs_path(path).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def programs_path(path: Path) -> Path:
    return path.with_suffix(".programs.json")
