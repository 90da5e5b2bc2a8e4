"""The bodies of the rules that make tensors and measurements. Each needs only its wildcards, so it can run anywhere."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wgslbench.catalog import PEERS
from wgslbench.errors import InvalidProblem, UserError, describe
from wgslbench.flow.progress import Progress
from wgslbench.flow.settings import Settings
from wgslbench.kernel.op import to_device_type
from wgslbench.spec.cases import Case
from wgslbench.store import measurements, tensors
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import Outcome
from wgslbench.store.results import Subject
from wgslbench.store.workspace import Workspace
from wgslbench.worker.parent import Worker, WorkerLost
from wgslbench.worker.pool import WorkerSlot

# Long enough to fetch the software driver, or to compile a peer.
SET_UP_LIMIT_S = 900
Rows = list[tuple[dict[str, Any], Outcome]]


class Jobs:
    def __init__(self, workspace: Workspace, settings: Settings, worker: WorkerSlot) -> None:
        self._workspace, self._settings, self._worker = workspace, settings, worker
        self.progress = Progress()
        self.to_compile: Sequence[Subject] = ()

    @cached_property
    def device(self) -> DeviceInfo:
        """This machine's."""
        try:
            device: DeviceInfo = self._on_gpu(SET_UP_LIMIT_S, "identify")
        except WorkerLost as loss:
            raise UserError(f"cannot open an adapter: {loss}") from loss
        self._workspace.register(device)
        return device

    def probe(self, output: str) -> None:
        self.device.save(Path(output))

    def write_input(self, wildcards: Any, output: str) -> None:
        case = self._workspace.case_at(wildcards.op, wildcards.case)
        names = {path.name: name for name, path in self._workspace.input_paths(case).items()}
        name = names[_unchanged(Path(output).name, names)]
        blocks = ({name: to_device_type(name, block)} for block in case.recipes[name].blocks())
        try:
            tensors.write_blocks(Path(output), {name: case.problem.inputs[name]}, blocks)
        except InvalidProblem as error:
            tensors.write_failure(Path(output), case.blame(error))

    def write_reference(self, wildcards: Any, output: str) -> None:
        case = self._workspace.case_at(wildcards.op, wildcards.case)
        _unchanged(Path(output).name, [self._workspace.reference_path(case).name])
        try:
            inputs = self._workspace.stored(case).read_inputs()
            case.kernel.op.validate(case.problem, inputs)
            expected = {name: np.asarray(array) for name, array in case.kernel.reference(case.problem, inputs).items()}
            for name, tensor in case.problem.outputs.items():
                if name not in expected or expected[name].shape != tensor.shape:
                    raise UserError(
                        f"kernels/{case.kernel.folder}/reference.py must give {name} the shape {list(tensor.shape)}"
                    )
        except (OSError, MemoryError):
            # No fault of the case, so it must not be cached as one.
            raise
        except Exception as error:
            cause = describe(error, self._workspace.root)
            tensors.write_failure(Path(output), case.blame(cause) if isinstance(error, InvalidProblem) else cause)
        else:
            tensors.write_tensors(Path(output), expected)

    def measure(self, wildcards: Any, output: str) -> None:
        self._record(wildcards, None, Path(output), self._measure_points)

    def time_peer(self, wildcards: Any, output: str) -> None:
        self._record(wildcards, wildcards.peer, Path(output), self._time_peer)

    def compile_ahead(self, processes: int) -> None:
        def compile_share(share: Sequence[Subject]) -> None:
            worker = Worker()
            # A case that fails here fails again in its own job, which reports it.
            with suppress(WorkerLost, UserError):
                cases = [self._workspace.stored(subject.case) for subject in share]
                worker.call(SET_UP_LIMIT_S, "wgslbench.peers.pytorch:compile_ahead", cases, self.device)
            worker.stop()

        count = min(processes, len(self.to_compile) // 4)
        if count > 1:
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(compile_share, (self.to_compile[first::count] for first in range(count))))

    def _record(
        self, wildcards: Any, peer: str | None, output: Path, run: Callable[[Subject], tuple[Rows, bool]]
    ) -> None:
        subject = Subject(self._workspace.case_at(wildcards.op, wildcards.case), self.device, peer)
        key, is_as_asked = subject.key(self._workspace), self.device.folder == wildcards.device
        if is_as_asked:
            _unchanged(output.name.partition(".")[0], [key])
        self.progress.step(f"{peer or subject.case.op} {subject.case.name}")
        rows, conclusive = run(subject)
        shared: dict[str, Any] = {"device": self.device.label, "op": subject.case.op, "case_name": subject.case.name}
        shared |= {"result_key": key, "peer": peer, "bytes": subject.case.problem.nbytes}
        path = output if is_as_asked else subject.next_path(self._workspace)
        measurements.write(path, [(shared | identity, outcome) for identity, outcome in rows], conclusive)
        if not is_as_asked:
            measurements.write(output, [], conclusive=False, ran_on=self.device.folder)

    def _measure_points(self, subject: Subject) -> tuple[Rows, bool]:
        case = subject.case
        points, programs = (self._workspace.points(case, self.device), self._workspace.programs(case, self.device))
        outcomes: dict[str, Outcome] = {}
        conclusive = True
        try:
            if programs:
                limit_s = self._settings.timeout or _default_limit_s(case, len(programs))
                outcomes = self._on_gpu(limit_s, "measure_case", self._workspace.stored(case), programs, case.timed)
        except UserError as error:
            outcomes = dict.fromkeys(programs, Outcome("error", str(error)))
        except WorkerLost as loss:
            culprits = [
                f", while running {point.identity['point']}"
                for point in points
                if point.plan and point.plan == loss.activity
            ]
            outcomes, conclusive = (
                dict.fromkeys(programs, Outcome(loss.status, f"{loss}{''.join(culprits[:1])}")),
                False,
            )
        rows = [
            (point.identity, outcomes[point.plan] if point.plan else Outcome(str(point.status), point.message))
            for point in points
        ]
        return rows, conclusive

    def _time_peer(self, subject: Subject) -> tuple[Rows, bool]:
        peer, stored = PEERS[str(subject.peer)], self._workspace.stored(subject.case)
        try:
            outcome = self._worker.call(self._settings.timeout or SET_UP_LIMIT_S, peer.function, stored, self.device)
        except UserError as error:
            outcome = Outcome("error", str(error))
        except WorkerLost as loss:
            return [({}, Outcome(loss.status, str(loss)))], False
        return [({}, replace(outcome, method=f"{peer.versions}; {outcome.method or 'not timed'}"))], True

    def _on_gpu(self, limit_s: float, function: str, *arguments: Any) -> Any:
        settings = self._settings
        return self._worker.call(
            limit_s, f"wgslbench.gpu.jobs:{function}", settings.adapter, settings.without, *arguments
        )


def _default_limit_s(case: Case, programs: int) -> int:
    """Several times what a software adapter takes on two cores."""
    return round(20 + programs * (4 + case.problem.nbytes / 20e6))


def _unchanged(name: str, current: Any) -> str:
    """A remote job reads the workspace afresh, and must not file its work under a key that is out of date."""
    if name not in current:
        raise UserError("the workspace was edited after this job was submitted: run the command again")
    return name
