"""What a row shows once it is opened, as data for details.js."""

import json
import shlex
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from wgslbench.catalog import PEERS
from wgslbench.kernel.program import Program, Shader
from wgslbench.report.rows import Key, Row
from wgslbench.store.measurements import FAILURES
from wgslbench.store.measurements import Row as Record

MAX_SPEC = 4000
ProgramOf = Callable[[Key, str], Program]
"""Finds a row's program by its digest."""


class _Shared(dict[Any, int]):
    """Numbers its values, so that the page holds each of them once."""

    def __missing__(self, value: Hashable) -> int:
        return self.setdefault(value, len(self))


def details(rows: list[Row], program_of: ProgramOf) -> dict[str, Any]:
    points, shaders, lines = _Shared(), _Shared(), _Shared()
    cases = {row.anchor: _case(row, program_of, points, shaders) for row in rows}
    # The shaders of one source differ in a few constants, so lines are shared too.
    listed = [{"name": shader.name, "lines": [lines[line] for line in _lines(shader)]} for shader in shaders]
    return {"cases": cases, "points": list(points), "shaders": listed, "lines": list(lines)}


def _case(row: Row, program_of: ProgramOf, points: _Shared, shaders: _Shared) -> dict[str, Any]:
    shown, spec = row.shown, row.best["spec"]
    dispatches = None
    if shown["plan"]:
        steps = program_of(row.key, shown["plan"]).steps
        times = shown.get("dispatch_us") or [None] * len(steps)
        dispatches = [
            [step.label, shaders[step.shader], step.workgroups, [item.buffer for item in step.bindings], _short(us)]
            for step, us in zip(steps, times, strict=True)
        ]
    return {
        "file": row.best["file"],
        "spec": spec if len(spec) <= MAX_SPEC else f"{spec[:MAX_SPEC]}…",
        "range": row.key[3] and f"{row.op}/{row.key[2]}",
        "fault": _fault(row) if row.failures else None,
        "point": points[shown["point"]],
        "plans": [_plan(members, points) for members in _by_plan(row.points)],
        "peers": [
            [PEERS[peer["peer"]].title, peer["status"], _short(peer["time_us"]), peer["message"]] for peer in row.peers
        ],
        "timeline": [_entry(entry) for entry in row.timeline],
        "dispatches": dispatches,
    }


def _fault(row: Row) -> dict[str, Any]:
    command = ["wgslbench", "debug", *["--"] * row.title.startswith("-"), row.op, row.title]
    picture = row.shown["picture"]
    return {"message": row.shown["message"], "picture": picture and json.loads(picture), "command": shlex.join(command)}


def _by_plan(points: list[Record]) -> list[list[Record]]:
    """Points with equal plans together: the failing ones first, and then by time."""
    groups = defaultdict(list)
    for point in points:
        groups[point["plan"], point["status"], point["message"]].append(point)

    def rank(members: list[Record]) -> tuple[bool, bool, float]:
        return members[0]["status"] not in FAILURES, not members[0]["time_us"], members[0]["time_us"] or 0

    return sorted(groups.values(), key=rank)


def _plan(members: list[Record], points: _Shared) -> list[Any]:
    first = members[0]
    roles = [role for role in ("winner", "default") if any(point[f"is_{role}"] for point in members)]
    figures = (_short(first[name]) for name in ("time_us", "cold_us", "noise", "max_error"))
    return [[points[point["point"]] for point in members], first["status"], *figures, roles, first["message"]]


def _entry(entry: Record) -> list[Any]:
    commit = entry["commit"] and entry["commit"][:8] + " + edits" * entry["is_dirty"]
    time_us = None if entry["failed"] else _short(entry["time_us"])
    return [f"{entry['built_at']:%Y-%m-%d %H:%M:%S}", commit, entry["status"], entry["route"], time_us]


def _lines(shader: Shader) -> list[tuple[str, str]]:
    """Each with its place in the sources."""
    code = shader.code.removesuffix("\n").split("\n")
    return [(shader.origins[number] if number < len(shader.origins) else "", text) for number, text in enumerate(code)]


def _short(value: float | None) -> str | None:
    """As text, since JSON has no infinity."""
    return None if value is None else f"{value:.6g}".replace("inf", "Infinity")
