"""How long the smoke preset takes, beside the last release. How a run grows with its cases, and its memory."""

import os
import re
import shutil
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
from wgslbench.commands.figures import table

from benchmarks.workspace import Workspace, succeed

LAST_RELEASE = ("0.2.0", "c4838c0")
EDITS = 3
LARGEST_CASE = "argmax-lastaxis-f32-4096x50257"


def _released(folder: Path) -> Workspace:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", Path(__file__).parents[1], folder / "code"], check=True)
    subprocess.run(["git", "checkout", "--quiet", LAST_RELEASE[1]], cwd=folder / "code", check=True)
    return Workspace(folder / "workspace", PYTHONPATH=str(folder / "code" / "workflow"))


def _until_report(workspace: Workspace) -> float:
    start = time.time()
    workspace.run("smoke", cores="1")
    return (workspace.folder / "reports" / "smoke.html").stat().st_mtime - start


def _most_used(workspace: Workspace) -> dict[str, Path]:
    """For each op, the shader with an entry point that most of its plans use."""
    files = workspace.folder.glob("kernels/*/*.wgsl")
    mains = [path.relative_to(workspace.folder).as_posix() for path in files if "@compute" in path.read_text()]
    rows = workspace.rows(f"""
        SELECT op, mode(shader) FROM (SELECT op, unnest(shaders) AS shader FROM results)
        WHERE shader IN {mains} GROUP BY op ORDER BY op
    """)
    return {op: workspace.folder / shader for op, shader in rows}


def _after_an_edit(workspace: Workspace, shader: Path, number: int) -> float:
    """The driver caches machine code, so the edit must change that, though not the answer."""
    text = shader.read_text()
    group = "group.id" if "group: Workgroup" in text else "group"
    shader.write_text(re.sub(r"(?s)(@compute.*?\) \{\n)", rf"\1if {group}.z == {number + 1}u {{ return; }}\n", text))
    return _until_report(workspace)


def edits(folder: Path) -> str:
    """The two take turns, so that a busy machine hits them alike."""
    both = [_released(folder / "released"), Workspace(folder / "now")]
    rows = [("Cold", [side.run("smoke", cores="1") for side in both])]
    idle = [[side.run("smoke", cores="1") for side in both] for _ in range(5)]
    rows.append(("Nothing to do", [statistics.median(times) for times in zip(*idle, strict=True)]))
    shaders = {side: _most_used(side) for side in both}
    for op in shaders[both[1]]:
        turns = [[_after_an_edit(side, shaders[side][op], number) for side in both] for number in range(EDITS)]
        medians = [statistics.median(times) for times in zip(*turns, strict=True)]
        rows.append((f"Until the report, after an edit to {op}'s most used shader", medians))
    header = ["Smoke run", f"{LAST_RELEASE[0]}, seconds", "Now, seconds"]
    return f"On {os.cpu_count()} cores with {both[1].device()}. Edits for each op: {EDITS}.\n\n" + table(
        header, [(name, *times) for name, times in rows]
    )


def many_cases(folder: Path) -> str:
    """Each case has a size, and so a shader, of its own."""
    rows = []
    for count in (200, 2000):
        workspace = Workspace(folder / str(count))
        shutil.rmtree(workspace.folder / "cases")
        workspace.command("new", "Tiny")
        sizes = range(1, count + 1)
        cases = (
            {"name": str(size), "preset": "smoke", "inputs": {"x": {"shape": [size], "dtype": "float32"}}}
            for size in sizes
        )
        workspace.write_cases("own/tiny.json", cases, tunableSpace={"WORKGROUP_SIZE": [256]})
        rows.append((f"{count:,}", workspace.run("smoke", cores="1"), workspace.run("smoke", cores="1")))
    return table(["Tiny cases", "Cold, seconds", "Nothing to do, seconds"], rows)


def memory(folder: Path) -> str:
    process, peak = Workspace(folder).start("stress", f"cases={LARGEST_CASE}", cores="1"), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(member.memory_info().rss for member in (parent, *parent.children(recursive=True))))
        time.sleep(0.01)
    succeed(process)
    return f"The 785 MiB ArgMax case peaks at {peak / 2**20:,.0f} MiB, all processes together."
