"""`export`."""

from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from wgslbench.commands.shipping import Winner, ship
from wgslbench.locations import require_workspace
from wgslbench.store.devices import choose_device
from wgslbench.store.files import lock_workspace
from wgslbench.store.results import Subject, current_attempts
from wgslbench.store.workspace import Workspace


def export(folder: Path, device: str) -> None:
    root = require_workspace()
    with lock_workspace(root):
        workspace = Workspace(root)
        # Read from the measurements themselves: after an edit, the database is out of date until the next run.
        attempts = {subject: attempt for subject, attempt in current_attempts(workspace).items() if not subject.peer}
        labels = {subject.device.label for subject in attempts}
        labels = {choose_device(labels, device)} if device else labels
        winners = [
            _winner(workspace, subject, pq.ParquetFile(attempt.path).read().to_pylist())
            for subject, attempt in attempts.items()
            if subject.device.label in labels
        ]
        ship(folder, filter(None, winners), failing=winners.count(None))


def _winner(workspace: Workspace, subject: Subject, rows: list[dict[str, Any]]) -> Winner | None:
    """The fastest passing point, or the default where the case is not timed."""
    case, passing = subject.case, {row["plan"]: row for row in rows if row["status"] == "pass"}
    points = [point for point in workspace.points(case, subject.device) if point.plan in passing]
    best = max(points, key=lambda point: (passing[point.plan]["is_winner"], point.is_default), default=None)
    if not best or not best.plan:
        return None
    program, time_us = workspace.programs(case, subject.device)[best.plan], passing[best.plan]["time_us"]
    return Winner(
        subject.device,
        case.op,
        case.kernel.folder,
        case.name,
        case.problem,
        best.values,
        time_us,
        program,
        case.kernel.op.attrs,
    )
