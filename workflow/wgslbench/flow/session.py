"""One run of the workflow: what it wants, what of that is missing, and how it ends.

Rules are given only the inputs that are missing. Snakemake then sees just the work to do, which keeps a
run with nothing to do quick, and keeps a regenerated tensor from rerunning finished jobs.
"""

import logging
import shutil
import signal
import sys
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from wgslbench.errors import UserError
from wgslbench.flow.jobs import Jobs
from wgslbench.flow.progress import is_worth_showing, printable
from wgslbench.flow.settings import Settings, in_preset
from wgslbench.flow.stamp import Stamp
from wgslbench.spec.cases import Case
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import digest, is_whole_parquet, lock_workspace
from wgslbench.store.measurements import Attempt
from wgslbench.store.results import Subject, all_files, current_attempts
from wgslbench.store.workspace import Workspace, harness_digest
from wgslbench.worker.pool import WorkerSlot

P = ParamSpec("P")
T = TypeVar("T")


def _exits_on_user_error(function: Callable[P, T]) -> Callable[P, T]:
    """Snakemake would wrap the message in a traceback."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except UserError as error:
            sys.exit(f"error: {error}")

    return guarded


class Session:
    def __init__(self, workflow: Any, config: dict[str, Any], worker: WorkerSlot) -> None:
        self._workflow, self._worker = workflow, worker
        self._settings = Settings.parse(config)
        self._run = uuid.uuid4().hex
        self._probe: Any = None
        self._summaries: list[str] = []
        root = Path.cwd()
        if workflow.is_main_process:
            self._lock = lock_workspace(root)
            shutil.rmtree(root / "artifacts" / "probes", ignore_errors=True)
            logging.getLogger("snakemake.logging").addFilter(is_worth_showing)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, self._interrupt)
        self.workspace = Workspace(root)
        self.jobs = Jobs(self.workspace, self._settings, worker)

    def _interrupt(self, *_: object) -> None:
        # Snakemake waits for running jobs, and a shader may never end.
        self._worker.close()
        raise KeyboardInterrupt

    # What rules ask while Snakemake builds its graph.

    def missing_inputs(self, wildcards: Any) -> list[str]:
        return self._missing(self.workspace.input_paths(self._case(wildcards)).values())

    @_exits_on_user_error
    def missing_tensors(self, wildcards: Any) -> list[str]:
        case = self._case(wildcards)
        if self._workflow.is_main_process and not any(
            point.plan for point in self.workspace.points(case, self._device)
        ):
            return []
        return [*self.missing_inputs(wildcards), *self._missing([self.workspace.reference_path(case)])]

    def peer_inputs(self, wildcards: Any) -> list[str]:
        compiles = self._workflow.is_main_process and not self._is_remote and wildcards.peer == "torch_compile"
        reference = self._missing([self.workspace.reference_path(self._case(wildcards))])
        return [*self.missing_inputs(wildcards), *reference, *[f"artifacts/probes/{self._run}.compiled"] * compiles]

    def memory_mb(self, wildcards: Any) -> int:
        return 4000 + 16 * self._case(wildcards).problem.nbytes // 2**20

    def exclusive_threads(self, wildcards: Any) -> int:
        """All local cores, so that nothing runs beside a timed job."""
        return 2 if self._is_remote else int(self._workflow.resource_settings.cores or 1)

    @_exits_on_user_error
    def database_inputs(self, probe: Any) -> list[str]:
        self._probe = probe
        self._lift_rate_limit()
        return self._relative([*self._pending.values(), self._expired_database]) if self._expired_database else []

    @_exits_on_user_error
    def report_inputs(self, preset: str, probe: Any) -> list[str]:
        self._probe = probe
        self._lift_rate_limit()
        cases, stamp = self._settings.select(self.workspace, preset), self._report_stamp(preset)
        if self._is_remote and not self._workflow.dryrun:
            # Only a job can tell which device a cluster has, and Snakemake runs none for a report that exists.
            stamp.output.unlink(missing_ok=True)
        # Only a run with a job ends in `conclude`, which a failure needs.
        if self._expired_database or self._has_failed(cases) or not stamp.is_current(self._report_key(preset)):
            return self._relative([self.workspace.database, stamp.expire()])
        print(
            f"{len(cases)} cases: ran 0, cached {len(cases)}, failed 0\nReport: reports/{preset}.html", file=sys.stderr
        )
        return []

    def _lift_rate_limit(self) -> None:
        """No option turns it off, and its timers would wake the scheduler during jobs and delay the exit."""
        if self._workflow.scheduling_settings and not self._is_remote:
            self._workflow.scheduling_settings.max_jobs_per_timespan = None

    # The last two rules, and the end.

    def write_database(self) -> None:
        # Imported late, like the report: a run with nothing to do needs neither.
        from wgslbench.store import database

        self._worker.vacate()
        self.__dict__.pop("_attempts", None)
        database.build(self.workspace, self._attempts)
        self._database_stamp.record(self._database_key())

    def write_report(self, preset: str) -> None:
        from wgslbench import report

        subjects = [self._as_run(Subject(case, self._device)) for case in self._settings.select(self.workspace, preset)]
        scope = report.Scope(preset, self._settings.filters, len(in_preset(self.workspace, preset)), subjects)
        ran = sum(Subject(subject.case, self._device) in self._pending for subject in subjects)
        self._summaries.append(report.write(self.workspace, scope, ran, self._run))
        self._report_stamp(preset).record(self._report_key(preset))

    def conclude(self) -> None:
        self.jobs.progress.clear()
        for summary in self._summaries:
            print("\n".join(map(printable, summary.split("\n"))), file=sys.stderr)
        if self._has_failed(self._selected):
            sys.exit(1)

    # What is wanted, and what there is.

    @property
    def _is_remote(self) -> bool:
        return bool(self._workflow.non_local_exec or self._workflow.remote_exec)

    @cached_property
    def _device(self) -> DeviceInfo:
        if not self._is_remote:
            return self.jobs.device
        # Until the checkpoint has run, this raises, and Snakemake asks again after it.
        device = DeviceInfo.load(Path(self._probe.get(run=self._run).output[0]))
        assert device
        return device

    @cached_property
    def _selected(self) -> list[Case]:
        targets = [Path(target) for target in self._workflow.dag_settings.targets or ["smoke"]]
        presets = [target.stem for target in targets if target.suffix == ".html" or target.name == "smoke"]
        return list(
            {case: None for preset in sorted(presets) for case in self._settings.select(self.workspace, preset)}
        )

    @cached_property
    def _attempts(self) -> dict[Subject, Attempt]:
        # Planning for the known devices need not wait for the worker, which is still starting.
        known, attempts = self.workspace.devices(), current_attempts(self.workspace)
        return attempts if self._device in known else current_attempts(self.workspace)

    @cached_property
    def _pending(self) -> dict[Subject, Path]:
        """The measurements that this run makes."""
        cached = {subject for subject, attempt in self._attempts.items() if attempt.conclusive}
        wanted = [Subject(case, self._device) for case in self._selected]
        wanted += [
            replace(own, peer=peer)
            for peer in self._settings.peers
            for own in wanted
            if own.case.timed and own.case.problem.nbytes
        ]
        pending = {
            subject: subject.next_path(self.workspace)
            for subject in wanted
            if self._settings.remeasure or subject not in cached
        }
        self.jobs.progress.total = len(pending)
        self.jobs.to_compile = [subject for subject in pending if subject.peer == "torch_compile"]
        return pending

    def _as_run(self, subject: Subject) -> Subject:
        if not (ran_on := self._attempts[subject].ran_on):
            return subject
        devices = {device.folder: device for device in self.workspace.devices()}
        return replace(subject, device=devices.get(ran_on, subject.device))

    def _has_failed(self, cases: list[Case]) -> bool:
        return any(self._attempts[self._as_run(Subject(case, self._device))].failed for case in cases)

    @cached_property
    def _expired_database(self) -> Path | None:
        stamp = self._database_stamp
        return stamp.expire() if self._pending or not stamp.is_current(self._database_key()) else None

    @property
    def _database_stamp(self) -> Stamp:
        return Stamp(self.workspace.artifacts, self.workspace.database)

    def _report_stamp(self, preset: str) -> Stamp:
        return Stamp(self.workspace.artifacts, self.workspace.root / "reports" / f"{preset}.html")

    def _database_key(self) -> str:
        workspace = self.workspace
        cases = [(case.file, case.spec.model_dump_json(), case.op) for case in workspace.cases]
        attempts = [
            (attempt.path.name, workspace.plan_path(subject.case, subject.device).name)
            for subject, attempt in self._attempts.items()
        ]
        return digest(cases, attempts, [path.name for path in all_files(workspace)], harness_digest("store"))

    def _report_key(self, preset: str) -> str:
        return digest(self._database_key(), preset, self._settings.filters, self._device.key, harness_digest("report"))

    def _case(self, wildcards: Any) -> Case:
        return self.workspace.case_at(wildcards.op, wildcards.case)

    def _missing(self, paths: Iterable[Path]) -> list[str]:
        missing = [path for path in paths if not is_whole_parquet(path)]
        for path in missing:
            # One that was cut short would pass for done.
            path.unlink(missing_ok=True)
        return self._relative(missing)

    def _relative(self, paths: Iterable[Path]) -> list[str]:
        return [path.relative_to(self.workspace.root).as_posix() for path in paths]
