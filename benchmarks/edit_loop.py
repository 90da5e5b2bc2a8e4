"""How long the smoke preset takes: cold, with nothing to do, and after an edit. And how much memory a run takes."""

import os
import re
import statistics
import time
from contextlib import suppress
from pathlib import Path

import psutil
from wgslbench.commands.figures import table

from benchmarks.workspace import Workspace, succeed

# The driver caches machine code, so an edit must change that, though not the answer.
HARMLESS_EDIT = r"\1    if group.z == 12345u {\n        return;\n    }\n"
LARGEST_CASE = "argmax-lastaxis-f32-4096x50257"


def _fresh(folder: Path) -> Workspace:
    os.environ["MESA_SHADER_CACHE_DIR"] = str(folder / "driver-cache")
    return Workspace(folder)


def _smoke(workspace: Workspace) -> float:
    return workspace.run("smoke", cores="1")


def _cold_and_idle(workspace: Workspace) -> list[tuple[str, float]]:
    return [("Cold", _smoke(workspace)), ("Nothing to do", statistics.median(_smoke(workspace) for _ in range(5)))]


def edits(folder: Path) -> str:
    workspace = _fresh(folder)
    rows = _cold_and_idle(workspace)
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
        path = folder / shader
        path.write_text(re.sub(r"(?s)(@compute.*?\) \{\n)", HARMLESS_EDIT, path.read_text(), count=1))
        rows.append((f"After an edit to {op}'s most used shader, `{shader}`", _smoke(workspace)))
    return f"On {os.cpu_count()} cores with {workspace.device()}.\n\n" + table(["Smoke run", "Seconds"], rows)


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
