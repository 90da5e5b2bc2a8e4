"""The database and the reports: what each is made from, and the jobs that make them."""

from collections.abc import Sequence
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.flow.graph import Stamp
from wgslbench.flow.run import Run
from wgslbench.flow.settings import in_preset
from wgslbench.kernel.program import Program
from wgslbench.stages.builder import Effort
from wgslbench.stages.results import Results, is_success
from wgslbench.stages.tables import current_rows
from wgslbench.store import timeline
from wgslbench.store.files import digest, writing
from wgslbench.store.measurements import Row
from wgslbench.store.workspace import harness_digest

DATABASE = Path("artifacts/results.duckdb")


def report_path(preset: str) -> Path:
    return Path("reports", f"{preset}.html")


class Outputs:
    def __init__(self, run: Run) -> None:
        self._run = run

    def database_key(self, rows: dict[str, list[Row]] | None = None) -> str:
        rows = rows or current_rows(self._run.finder, Effort.LOOK)
        return digest(repr(rows), sorted(self._run.workspace.history.files), harness_digest(with_presentation=True))

    def report_key(self, database_key: str, preset: str, results: Sequence[Results | None]) -> str:
        shown = [each and (each.device.key, each.dawn_absence) for each in results]
        gate = self._run.gate and (self._run.gate.ref, self._run.gate.commit, repr(self._run.compare(preset, results)))
        return digest(database_key, preset, self._run.settings.filters, shown, gate)

    def is_success(self, preset: str, results: Sequence[Results | None]) -> bool:
        comparisons = self._run.compare(preset, results)
        return is_success(results) and all(each and each.kind not in ("slower", "failing") for each in comparisons)

    def write_database(self) -> str:
        """Its key."""
        run, stamp = self._run, Stamp(DATABASE)
        run.gpu.vacate()
        run.finder.catch_up()
        rows = current_rows(run.finder, Effort.TRY)
        timeline.extend(run.workspace, rows["results"])
        if not stamp.is_current(key := self.database_key(rows)):
            # Imported late, like the report: a run with nothing to do needs neither.
            from wgslbench.store import database

            database.build(DATABASE, run.workspace.history.table(), rows)
            run.workspace.history.save()
            run.workspace.blobs.save()
            stamp.record(key, run=run.name)
        return key

    def write_report(self, preset: str, results: Sequence[Results | None], key: str, log: Path) -> None:
        from wgslbench import report
        from wgslbench.report.gate import Verdicts

        run = self._run
        shown = [each for each in results if each and each.is_complete]
        if len(shown) < len(results):
            raise UserError("the workspace was changed while the jobs ran: run the command again")
        comparisons = list(filter(None, run.compare(preset, shown)))
        verdicts = Verdicts(run.gate.ref, run.gate.commit, comparisons) if run.gate else None
        by_key = {(each.device.label, each.op, each.case.name, each.case.part): each for each in shown}
        scope = report.Scope(
            preset,
            run.settings.filters,
            preset_size=len(in_preset(run.workspace, preset)),
            keys=list(by_key),
            run=run.name,
            ran=sum(any(row and row["run"] == run.name for row in each.rows) for each in shown),
            dawn_absence=next(filter(None, (each.dawn_absence for each in shown)), None),
            against_baseline=verdicts,
        )

        def program_of(key: report.Key, plan: str) -> Program:
            plans = by_key[key].plans
            assert plans
            return run.builder.programs(plans)[plan]

        summary, when_cached = report.write(report_path(preset), DATABASE, scope, program_of)
        Stamp(report_path(preset)).record(
            self.report_key(key, preset, results), run=run.name, summary=summary, summary_when_cached=when_cached
        )
        with writing(log):
            log.write_text(f"{summary}\n", encoding="utf-8")
