"""How each case stood after each build that changed it. An undo measures nothing, so only this shows one."""

import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from wgslbench.store.files import digest
from wgslbench.store.measurements import FAILURES, Row, now
from wgslbench.store.workspace import Workspace

_CASE = ("device", "op", "case_name", "bucket")
_OUTCOME = ("status", "point", "route", "plan")
_TIMING = ("time_us", "noise", "suspect", "measured_at")


def extend(workspace: Workspace, results: Iterable[Row]) -> None:
    """Add an entry for each case of these rows of `results` that differs from its last one."""
    cases = defaultdict(list)
    for row in results:
        cases[tuple(row[name] for name in _CASE)].append(row)
    entries = [_entry(points) | {"subject": digest("timeline", case)} for case, points in cases.items()]
    if added := [entry for entry in entries if _differs(entry, workspace.history.last(entry["subject"]))]:
        build = {"built_at": now(), "run": workspace.context.run, **_commit(workspace.root)}
        workspace.history.add(workspace.artifacts / "timeline", [entry | build for entry in added])


def _entry(points: Sequence[Row]) -> Row:
    """The winner's time, and the outcome of the first failing point if there is one."""
    best = max(points, key=lambda row: (row["is_winner"], row["status"] == "pass"))
    shown = next((row for row in points if row["status"] in FAILURES), best)
    return {name: shown[name] for name in (*_CASE, *_OUTCOME)} | {name: best[name] for name in _TIMING}


def _differs(entry: Row, last: Row | None) -> bool:
    return not last or any(entry[name] != last[name] for name in ("status", "plan", "time_us"))


def _commit(root: Path) -> Row:
    """Nothing without git, a repository or a first commit."""
    ours = [f":!{folder}" for folder in ("artifacts", "reports", ".snakemake")]
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind", ":/", *ours]
    try:
        lines = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return {}
    commit = lines[0].removeprefix(b"# branch.oid ").decode()
    return {} if commit == "(initial)" else {"commit": commit, "is_dirty": not lines[-1].startswith(b"#")}
