"""The HTML report, and the summary for the terminal."""

from wgslbench.report.changes import Baseline
from wgslbench.report.page import render
from wgslbench.report.rows import Scope, load_rows
from wgslbench.report.summary import summarise
from wgslbench.store.files import atomic
from wgslbench.store.workspace import Workspace

__all__ = ["Scope", "write"]


def write(workspace: Workspace, scope: Scope, ran: int, run: str) -> str:
    """Write the report and return its summary. `ran` counts the cases that the run `run` measured."""
    baseline = Baseline(workspace.artifacts / "shown.json", run)
    rows = load_rows(workspace, scope, baseline)
    with atomic(workspace.root / "reports" / f"{scope.preset}.html") as partial:
        partial.write_text(render(scope, rows), encoding="utf-8")
    baseline.save()
    return summarise(scope, rows, ran)
