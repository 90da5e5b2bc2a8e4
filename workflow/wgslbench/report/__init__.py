"""The HTML report, and the summary for the terminal."""

from wgslbench.report.changes import Baseline
from wgslbench.report.page import render
from wgslbench.report.rows import Scope, load_rows
from wgslbench.report.summary import summarise
from wgslbench.stages.builder import Builder
from wgslbench.store.files import atomic

__all__ = ["Scope", "write"]


def write(builder: Builder, scope: Scope) -> tuple[str, str]:
    """Write the report. Gives this run's summary, and the one for later runs that find nothing to do."""
    workspace = builder.workspace
    baseline = Baseline(workspace.artifacts / "shown.json", workspace.context.run)
    rows = load_rows(builder, scope, baseline)
    with atomic(workspace.root / "reports" / f"{scope.preset}.html") as partial:
        partial.write_text(render(scope, rows), encoding="utf-8")
    if scope.against_baseline:
        devices = "; ".join(sorted({each.device.label for each in scope.results}))
        with atomic(workspace.root / "reports" / f"{scope.preset}.md") as partial:
            partial.write_text(scope.against_baseline.markdown(devices), encoding="utf-8")
    baseline.save()
    return summarise(scope, rows, is_cached=False), summarise(scope, rows, is_cached=True)
