"""How long the smoke preset takes: cold, with nothing to do, and after an edit. And how much memory a run takes."""

import os
import re
import statistics
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
from wgslbench.commands.figures import table

from benchmarks.workspace import Workspace, succeed

# The driver caches machine code, so an edit must change that, though not the answer.
HARMLESS_EDIT = r"\1    if group.z == %du {\n        return;\n    }\n"
EDITS = 3
LARGEST_CASE = "argmax-lastaxis-f32-4096x50257"


def _fresh(folder: Path) -> Workspace:
    os.environ["MESA_SHADER_CACHE_DIR"] = str(folder / "driver-cache")
    return Workspace(folder)


def _smoke(workspace: Workspace) -> float:
    return workspace.run("smoke", cores="1")


def _after_an_edit(workspace: Workspace, shader: Path, number: int) -> tuple[float, float]:
    """The seconds in all, and those that the kernels took to compile and to run."""
    shader.write_text(re.sub(r"(?s)(@compute.*?\) \{\n)", HARMLESS_EDIT % (number + 1), shader.read_text(), count=1))
    log = workspace.folder / "kernel-seconds"
    log.write_text("")
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parent / "timers"), KERNEL_SECONDS=str(log)):
        return _smoke(workspace), sum(map(float, log.read_text().split()))


def _beyond(seconds: tuple[float, float]) -> float:
    return seconds[0] - seconds[1]


def _cold_and_idle(workspace: Workspace) -> list[tuple[str, float]]:
    return [("Cold", _smoke(workspace)), ("Nothing to do", statistics.median(_smoke(workspace) for _ in range(5)))]


def edits(folder: Path) -> str:
    workspace = _fresh(folder)
    rows: list[tuple[Any, ...]] = [(*row, None, None) for row in _cold_and_idle(workspace)]
    mains = [
        path.relative_to(folder).as_posix()
        for path in folder.glob("kernels/*/*.wgsl")
        if "@compute" in path.read_text()
    ]
    most_used = f"""
        SELECT op, mode(shader) FROM (SELECT op, unnest(shaders) AS shader FROM results)
        WHERE shader IN {mains} GROUP BY op ORDER BY op
    """
    for op, shader in workspace.rows(most_used):
        times = sorted((_after_an_edit(workspace, folder / shader, number) for number in range(EDITS)), key=_beyond)
        middle = times[EDITS // 2]
        rows.append((f"After an edit to {op}'s most used shader, `{shader}`", *middle, _beyond(middle)))
    header = ["Smoke run", "Seconds", "The kernels' own", "Beyond that"]
    return f"On {os.cpu_count()} cores with {workspace.device()}.\n\n" + table(header, rows)


def tenfold(folder: Path) -> str:
    workspace = _fresh(folder)
    for path in folder.glob("cases/*.json"):
        copies = [
            case | {"name": f"{case['name']}-{copy}"} for case in workspace.cases(path.stem) for copy in range(10)
        ]
        workspace.write_cases(path.name, copies)
    return table(["With each case ten times", "Seconds"], _cold_and_idle(workspace))


def memory(folder: Path) -> str:
    process, peak = _fresh(folder).start("stress", f"cases={LARGEST_CASE}", cores="1"), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(member.memory_info().rss for member in (parent, *parent.children(recursive=True))))
        time.sleep(0.01)
    succeed(process)
    return f"The 785 MiB ArgMax case peaks at {peak / 2**20:,.0f} MiB, all processes together."
