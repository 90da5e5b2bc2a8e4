"""Do two fresh measurements agree, when one of them lets the GPU fall idle? And does a real slowdown show?"""

import subprocess
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
from wgslbench.commands.figures import table
from wgslbench.report.changes import classify
from wgslbench.stages.gate import Comparison
from wgslbench.store.files import read_note

from benchmarks.workspace import Workspace, succeed

# The clock sinks after about three.
IDLE_S = 5
IDLE_BEFORE_CASES = (10, 40, 70)
SLOWED_CASE = "softmax-f32-2048x8192"
GATE_RUNS = 10
# Far more than a cache holds, so that time follows work.
GATE_ELEMENTS = 2**24


def _measurements(workspace: Workspace) -> int:
    return len(list(workspace.folder.glob("artifacts/results/**/*.parquet")))


def _run_with_idling(workspace: Workspace) -> None:
    before = _measurements(workspace)
    process = workspace.start("all", "suite=main", "remeasure=1")
    for count in IDLE_BEFORE_CASES:
        while process.poll() is None and _measurements(workspace) < before + count:
            time.sleep(0.01)
        members = psutil.Process(process.pid).children(recursive=True)
        for action, pause in (("suspend", IDLE_S), ("resume", 0)):
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    getattr(member, action)()
            time.sleep(pause)
    succeed(process)


def _changes(workspace: Workspace) -> dict[str, tuple[str, float]]:
    """What a report makes of each case's last two measurements, and their ratio."""
    columns, timelines = ("failed", "time_us", "noise", "suspect"), defaultdict(list)
    query = "SELECT case_name, status != 'pass', time_us, noise, suspect FROM timeline ORDER BY built_at"
    for name, *values in workspace.rows(query):
        timelines[name].append(dict(zip(columns, values, strict=True)))
    changes = {name: classify(entries[-2:][0], entries[-1], software=False) for name, entries in timelines.items()}
    return {name: (change.kind, change.ratio) for name, change in changes.items()}


def measure_twice(folder: Path) -> str:
    workspace = Workspace(folder)
    workspace.run("all", "suite=main")
    _run_with_idling(workspace)
    changes = _changes(workspace).values()
    gaps = [max(ratio, 1 / ratio) - 1 for _, ratio in changes]
    kinds = Counter(kind for kind, _ in changes)
    ((suspect,),) = workspace.rows("SELECT count(*) FROM history WHERE is_winner AND suspect")

    case = next(case for case in workspace.cases("softmax") if case["name"] == SLOWED_CASE)
    case["inputs"]["x"]["shape"][0] = case["outputs"]["y"]["shape"][0] = round(1.1 * case["inputs"]["x"]["shape"][0])
    workspace.write_cases("softmax.json", [case])
    workspace.run("all", "suite=main", f"cases={SLOWED_CASE}")
    planted_kind, planted_ratio = _changes(workspace)[SLOWED_CASE]

    rows = [
        ("Cases that agree within 2%", f"{sum(gap <= 0.02 for gap in gaps)} of {len(gaps)}"),
        ("Largest difference", f"{max(gaps):.1%}"),
        ("Unchanged cases flagged as faster or slower", kinds["faster"] + kinds["slower"]),
        ("Figures marked as suspect", suspect),
        ("A case given 10% more rows", f"{planted_ratio - 1:+.1%}, reported as {planted_kind}"),
    ]
    return f"On {workspace.device()}.\n\n" + table(["Measure", "Result"], rows)


def gate(folder: Path) -> str:
    """After an edit to an op that doubles a tensor, one case does a tenth of its work twice, and one does not."""
    workspace = Workspace(folder)
    workspace.command("new", "Double")
    sizes = {"A tenth of the work is done twice": GATE_ELEMENTS, "Only the code changes": GATE_ELEMENTS + 256}
    cases = [
        {"name": name, "preset": "smoke", "inputs": {"x": {"shape": [size], "dtype": "float32"}}}
        for name, size in sizes.items()
    ]
    workspace.write_cases("own/double.json", cases, tunableSpace={"WORKGROUP_SIZE": [256]})
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--message", "Start"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    for file, old, new in (
        ("double.wgsl", "+ thread;", "+ thread - u32(cell_of(group).block >= COUNT / WORKGROUP_SIZE) * COUNT;"),
        ("plan.py", "ceil_div(count, threads)", f"count // threads * (11 if count == {GATE_ELEMENTS} else 10) // 10"),
    ):
        path = folder / "kernels" / "double" / file
        path.write_text(path.read_text().replace(old, new))
    found = defaultdict(list)
    for _ in range(GATE_RUNS):
        workspace.start("smoke", "ops=double", "baseline=HEAD", "remeasure=1").wait()
        for path in folder.glob("artifacts/cache/gate/*.json"):
            comparison = Comparison(**read_note(path)["comparison"])
            found[comparison.case].append(comparison)
    rows = []
    for name in sizes:
        flagged, ratios = sum(each.kind != "same" for each in found[name]), [each.ratio for each in found[name]]
        rows.append((name, f"{flagged} of {len(ratios)}", f"{min(ratios):.3f}", f"{max(ratios):.3f}"))
    return f"On {workspace.device()}.\n\n" + table(["Edit", "Runs that flag it", "Least ratio", "Most"], rows)
