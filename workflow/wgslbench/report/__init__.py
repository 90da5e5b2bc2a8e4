"""The HTML report, and the summary for the terminal."""

from pathlib import Path

from wgslbench.report.details import ProgramOf
from wgslbench.report.page import render
from wgslbench.report.rows import Key, Scope, load_rows
from wgslbench.report.summary import summarise
from wgslbench.store.files import atomic

__all__ = ["Key", "Scope", "write"]


def write(path: Path, database: Path, scope: Scope, program_of: ProgramOf) -> tuple[str, str]:
    """Write the report. Gives this run's summary, and the one for later runs that find nothing to do."""
    rows = load_rows(database, scope.keys)
    with atomic(path) as partial:
        partial.write_text(render(scope, rows, program_of), encoding="utf-8")
    if scope.against_baseline:
        devices = "; ".join(sorted({row.best["device"] for row in rows}))
        with atomic(path.with_suffix(".md")) as partial:
            partial.write_text(scope.against_baseline.markdown(devices), encoding="utf-8")
    return summarise(scope, rows, is_cached=False), summarise(scope, rows, is_cached=True)
