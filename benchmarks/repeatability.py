"""Do two fresh measurements agree, when one of them lets the GPU fall idle? And does a real slowdown show?"""

import json
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from wgslbench.commands.figures import table
from wgslbench.report.changes import classify

from benchmarks.workspace import Workspace, succeed

IDLE_S = 10
IDLE_BEFORE_CASES = (10, 40, 70)
SLOWED_CASE = "softmax-f32-2048x8192"


def _run_with_idling(workspace: Workspace) -> None:
    process = workspace.start("all", "suite=main", "remeasure=1")
    for count in IDLE_BEFORE_CASES:
        while process.poll() is None and len(list(workspace.folder.glob("artifacts/results/**/*.2.parquet"))) < count:
            time.sleep(0.01)
        members = psutil.Process(process.pid).children(recursive=True)
        for action, pause in (("suspend", IDLE_S), ("resume", 0)):
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    getattr(member, action)()
            time.sleep(pause)
    succeed(process)


def _changes(workspace: Workspace) -> dict[str, tuple[str, float]]:
    """What the last report said of each case, and its time over the time before."""
    shown = json.loads((workspace.folder / "artifacts" / "shown.json").read_text())["cases"]
    changes = {
        json.loads(key)[2]: classify(entry["before"], entry["now"], software=False) for key, entry in shown.items()
    }
    return {name: (change.kind, change.ratio) for name, change in changes.items()}


def measure_twice(folder: Path) -> str:
    workspace = Workspace(folder)
    cold_s = workspace.run("all", "suite=main")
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
        ("All cases from an empty `artifacts/`, without peers", f"{cold_s:.0f} s"),
        ("Cases that agree within 5%", f"{sum(gap <= 0.05 for gap in gaps)} of {len(gaps)}"),
        ("Largest difference", f"{max(gaps):.1%}"),
        ("Unchanged cases flagged as faster or slower", kinds["faster"] + kinds["slower"]),
        ("Figures marked as suspect", suspect),
        ("A case given 10% more rows", f"{planted_ratio - 1:+.1%}, reported as {planted_kind}"),
    ]
    return f"On {workspace.device()}.\n\n" + table(["Measure", "Result"], rows)
