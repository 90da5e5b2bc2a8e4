"""A program's steps as js/run.mjs takes them, and its refusals in our words."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from wgslbench import wgsl
from wgslbench.dawn.session import Session
from wgslbench.kernel.program import Step


def to_dispatch(step: Step) -> dict[str, Any]:
    bindings = [
        {
            "group": item.group,
            "binding": item.index,
            "buffer": item.buffer,
            "offset": item.offset,
            "size": item.size,
            "type": "storage" if item.writable else "read-only-storage",
        }
        for item in step.bindings
    ]
    return {
        "label": step.label,
        "code": wgsl.for_browsers(step.shader.code),
        "entryPoint": step.entry_point,
        "constants": {key: float(value) for key, value in step.overrides.items()},
        "bindings": bindings,
        "uniforms": [{"group": item.group, "binding": item.index, "words": item.words} for item in step.uniforms],
        "workgroups": step.workgroups,
    }


def pipeline_key(step: Step) -> Hashable:
    """Equal for steps that compile alike."""
    bindings = tuple((item.group, item.index, item.writable) for item in step.bindings)
    uniforms = tuple((item.group, item.index) for item in step.uniforms)
    return step.shader.code, step.entry_point, tuple(step.overrides.items()), bindings, uniforms


def compile_steps(session: Session, steps: Sequence[Step]) -> list[tuple[str, int | None] | None]:
    """For each step None, or the compiler's message and the line that it points at. They compile side by side."""
    dispatches = {}
    refusals: dict[int, Any] = {}
    for index, step in enumerate(steps):
        try:
            dispatches[index] = to_dispatch(step)
        except wgsl.WgslError as error:
            refusals[index] = {"message": str(error), "line": error.line}
    refusals |= dict(zip(dispatches, session.call("compile", dispatches=list(dispatches.values())), strict=True))
    return [_explain(step, **refusals[index]) if refusals[index] else None for index, step in enumerate(steps)]


def _explain(step: Step, message: str, line: int | None = None) -> tuple[str, int | None]:
    if located := re.search(r"(?m)^(?::(\d+):\d+ )?error: (.*)", message):
        message, line = located[2], int(located[1] or 0)
    message = " ".join(message.partition("\n - While")[0].split()).replace('""', '"')
    source = step.shader.code.splitlines()[line - 1 : line] if line else []
    return message + "".join(f" in `{text.strip()}`" for text in source), line or None
