"""One invocation of Snakemake: what its rules ask while the graph is built, the jobs that they run, and how it ends."""

import atexit
import os
import signal
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from wgslbench.errors import UserError, WriteError
from wgslbench.flow.graph import GRAPH, Batch, Stamp, request, request_of
from wgslbench.flow.jobs import Jobs
from wgslbench.flow.outputs import DATABASE, Outputs, report_path
from wgslbench.flow.progress import printable
from wgslbench.flow.run import Run
from wgslbench.flow.scheduler import Scheduler
from wgslbench.flow.settings import Settings
from wgslbench.spec.listing import ListedCase
from wgslbench.stages.builder import Effort
from wgslbench.stages.results import Results
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import lock_workspace, read_note, write_note, writing
from wgslbench.worker.pool import WorkerPool

P = ParamSpec("P")
T = TypeVar("T")
RUN_NAME = GRAPH / "run.request"


def _exits_on_user_error(function: Callable[P, T]) -> Callable[P, T]:
    """Snakemake would wrap the message in a traceback."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except UserError as error:
            _withdraw_outputs(error)
            sys.exit(f"error: {error}")

    return guarded


def _withdraw_outputs(error: UserError) -> None:
    """After a failed write, the database and the reports lack what this run found, and must not pass for current."""
    if isinstance(error, WriteError):
        for path in (DATABASE, *(report for report in Path("reports").glob("*.html") if Stamp(report).read())):
            with suppress(OSError):
                path.unlink()


class Session:
    @_exits_on_user_error
    def __init__(self, workflow: Any, config: dict[str, Any], gpu: WorkerPool, workers: WorkerPool) -> None:
        self._workflow, self._has_ended, settings = workflow, False, Settings.parse(config)
        if workflow.is_main_process:
            self._lock = lock_workspace(Path.cwd())
            # Jobs in other processes learn from this which run they belong to.
            write_note(RUN_NAME, uuid.uuid4().hex)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, self._interrupt)
        self._run = Run(read_note(RUN_NAME) or uuid.uuid4().hex, settings, gpu, workers, workflow.is_main_process)
        self._jobs, self._outputs = Jobs(self._run), Outputs(self._run)
        self._scheduler = Scheduler(self._run, self._jobs, self._cores, self._is_forced)
        # The presets whose reports are wanted, and the batches of each preset that is wanted for any reason.
        self._reported: list[str] = []
        self._wanted: dict[str, dict[Batch, list[Path]]] = {}
        self._due: set[Path] = set()
        self._probe: Any = None
        atexit.register(self._conclude_without_hook)

    def _interrupt(self, *_: object) -> None:
        # Snakemake waits for running jobs, and a shader may never end.
        self._run.close()
        raise KeyboardInterrupt

    # What rules ask while Snakemake builds its graph.

    @_exits_on_user_error
    def report_inputs(self, preset: str, probe: Any) -> list[str]:
        output, receipts = report_path(preset), []
        if self._workflow.is_main_process:
            self._reported += [preset] * (preset not in self._reported)
            receipts, results = self._schedule([preset], probe), self._results(preset, Effort.LOOK)
            key = self._outputs.report_key(self._database_key(), preset, results)
            lacks_summary = self._run.gate and not output.with_suffix(".md").exists()
            self._request(output, key, self._is_success(preset) and not lacks_summary)
        return [str(path) for path in (request_of(output), DATABASE, *receipts)]

    @_exits_on_user_error
    def database_inputs(self, probe: Any) -> list[str]:
        """It has the cases of the reports that are wanted. Without any, it has all."""
        receipts = []
        if self._workflow.is_main_process:
            targets = map(Path, sorted(self._workflow.dag_settings.targets))
            presets = [*self._reported, *(target.stem for target in targets if target == report_path(target.stem))]
            receipts = self._schedule(presets or ["all"], probe)
            self._request(DATABASE, self._database_key(), bool(presets) or self._is_success("all"))
        return [str(path) for path in (request_of(DATABASE), *receipts)]

    def sources(self, wildcards: Any, stage: str) -> list[str]:
        """The user's files that a job depends on. Its request tells whether they changed, not their dates."""
        files = set()
        for case in self._cases_of(wildcards):
            code = {"inputs": [], "reference": ["reference.py"], "plans": ["check.py"], "peer": ["peer.py"]}[stage]
            files |= {case.file, *self._run.builder.sources(case, stage)}
            files |= {f"kernels/{case.folder}/{name}" for name in code}
        return [ancient(file) for file in sorted(files) if Path(file).is_file()]

    def memory_mb(self, wildcards: Any) -> int:
        return 4000 + 16 * max(map(self._run.builder.nbytes, self._cases_of(wildcards)), default=0) // 2**20

    def exclusive_threads(self, wildcards: Any) -> int:
        """All local cores, so that nothing runs beside a timed job."""
        return 2 if self._is_remote else self._cores

    def _cases_of(self, wildcards: Any) -> Sequence[ListedCase]:
        name = f"{wildcards.op}/{wildcards.batch}"
        return next((batch.cases for wanted in self._wanted.values() for batch in wanted if batch.name == name), ())

    def _schedule(self, presets: list[str], probe: Any) -> list[Path]:
        run, self._probe = self._run, probe
        for preset in presets:
            if preset not in self._wanted:
                cases, device = run.settings.select(run.workspace, preset), self._device
                run.finder.tune(cases, device, run.settings.tuning)
                if not self._workflow.dryrun:
                    run.finder.save_tunings()
                    parts = run.finder.parts(cases, device, Effort.LOOK)
                    found = (run.finder.find(case, device, Effort.LOOK) for case in parts)
                    due = sum(run.settings.remeasure or not (each and each.is_settled) for each in found)
                    run.warm_up(0 if self._is_remote else due, self._cores)
                self._wanted[preset] = self._scheduler.schedule(cases, device)
        return list({path: None for preset in presets for paths in self._wanted[preset].values() for path in paths})

    def _database_key(self) -> str:
        """Where jobs have work to do, it is not known yet."""
        return "" if self._scheduler.has_work else self._outputs.database_key()

    def _request(self, output: Path, key: str, is_success: bool) -> None:
        # Only a run with a job can end in a failure.
        if output not in self._due and not (is_success and Stamp(output).is_current(key)):
            self._due.add(output)
        request(output, {"run": self._run.name}, output in self._due)

    def _is_forced(self, rule: str, output: Path) -> bool:
        given = self._workflow.dag_settings
        # Snakemake lists a forced job by itself, and a request for it would outlast a dry run.
        return not self._workflow.dryrun and bool(given.forceall or {rule, str(output)} & set(map(str, given.forcerun)))

    @property
    def _is_remote(self) -> bool:
        return bool(self._workflow.non_local_exec or self._workflow.remote_exec)

    @property
    def _cores(self) -> int:
        return 1 if self._is_remote else int(self._workflow.resource_settings.cores or 1)

    @cached_property
    def _device(self) -> DeviceInfo:
        if not self._is_remote:
            return self._run.device
        # Until the checkpoint has run, this raises, and Snakemake asks again after it.
        device = DeviceInfo.load(Path(self._probe.get().output[0]))
        assert device
        return device

    # The jobs, and the end.

    def job(self, name: str, output: Any, log: Any, *arguments: Any) -> None:
        """Run the body of a rule. Snakemake shows a WorkflowError without a traceback."""
        bodies = {"database": self._write_database, "report": self._write_report}
        try:
            (bodies.get(name) or getattr(self._jobs, name))(Path(output[0]), Path(log[0]), *arguments)
        except UserError as error:
            _withdraw_outputs(error)
            raise WorkflowError(str(error)) from None

    def _write_database(self, output: Path, log: Path) -> None:
        self._outputs.write_database()
        with writing(log):
            log.write_text(f"{len(self._run.workspace.history.files):,} files of measurements\n")

    def _write_report(self, output: Path, log: Path) -> None:
        # Where a user's rule wants several reports, the database's job may have known of only the first.
        key = self._outputs.write_database()
        self._outputs.write_report(output.stem, self._results(output.stem, Effort.MAKE), key, log)

    def _results(self, preset: str, effort: Effort) -> list[Results | None]:
        """A cluster may give a job another device than it gave the probe. The job's receipt says so."""
        run, ran_on = self._run, dict[ListedCase, DeviceInfo]()
        for batch, receipts in self._wanted.get(preset, {}).items() if self._is_remote else ():
            if (receipt := read_note(receipts[0])) and receipt["run"] == run.name:
                others = (device for device in run.workspace.devices() if device.folder == receipt["device"])
                ran_on |= dict.fromkeys(batch.cases, next(others, self._device))
        cases = run.finder.parts(run.settings.select(run.workspace, preset), self._device, effort)
        return [run.finder.find(case, ran_on.get(case, self._device), effort) for case in cases]

    def _is_success(self, preset: str) -> bool:
        return self._outputs.is_success(preset, self._results(preset, Effort.LOOK))

    def conclude(self) -> None:
        """A job that failed would leave no report, so failures are rows, and they set the exit status here."""
        self._has_ended = True
        self._jobs.progress.clear()
        self._run.finder.catch_up()
        for preset in self._reported:
            stamp = Stamp(report_path(preset)).read()
            summary = stamp.get("summary" if stamp.get("run") == self._run.name else "summary_when_cached", "")
            print("\n".join(map(printable, summary.split("\n"))), file=sys.stderr, flush=True)
        if not all(map(self._is_success, self._wanted)):
            sys.exit(1)

    def _conclude_without_hook(self) -> None:
        """Snakemake skips `onsuccess` where there was nothing to do, and a user's own takes the place of ours."""
        is_done = all(Stamp(output).read().get("run") == self._run.name for output in self._due)
        if self._wanted and is_done and not self._has_ended:
            try:
                self.conclude()
            except SystemExit:
                self._run.close()
                sys.stdout.flush()
                os._exit(1)
