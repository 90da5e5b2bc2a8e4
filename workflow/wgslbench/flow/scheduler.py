"""Turn the cases that a run wants into Snakemake's jobs, and request those that have work to do."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.flow.graph import GRAPH, Batch, batches, request
from wgslbench.flow.jobs import Jobs
from wgslbench.flow.run import Run
from wgslbench.spec.listing import ListedCase
from wgslbench.stages.builder import Effort
from wgslbench.stages.results import Results
from wgslbench.stages.values import Contract, Failure
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import read_note


class Scheduler:
    def __init__(self, run: Run, jobs: Jobs, cores: int, is_forced: Callable[[str, Path], bool]) -> None:
        """`is_forced` tells whether the command line forces a rule or its output."""
        self._run, self._jobs, self._cores, self._is_forced = run, jobs, cores, is_forced
        self._receipts: dict[Batch, list[Path]] = {}
        self.has_work = False

    def schedule(self, cases: Sequence[ListedCase], device: DeviceInfo) -> dict[Batch, list[Path]]:
        """The outputs of the last jobs of each batch. The first is that of `measure`."""
        finder = self._run.finder
        for case in (case for case in cases if case.spec.dims):
            _refuse_faulty(case, finder.buckets(case, device, Effort.MAKE))
        cases = finder.parts(cases, device, Effort.MAKE)
        for case in cases:
            _refuse_faulty(case, self._run.builder.contract(case, Effort.MAKE))
        wanted, runnable = list(batches(cases, self._run.builder.nbytes)), set()
        with ThreadPoolExecutor(self._cores) as pool:
            # Dawn looks at one case while the next is planned.
            for case, plans in zip(cases, pool.map(lambda case: finder.plan(case, device), cases), strict=True):
                if plans:
                    finder.validate(plans)
                    runnable.add(case)
        for batch in wanted:
            if batch not in self._receipts:
                self._request_tensors(batch, [case for case in batch.cases if case in runnable])
                self._receipts[batch] = self._request_timings(batch, device)
        return {batch: self._receipts[batch] for batch in wanted}

    def _request_tensors(self, batch: Batch, cases: Sequence[ListedCase]) -> None:
        builder = self._run.builder
        contracts = {case: builder.contract(case, Effort.MAKE) for case in cases}
        given = {case: contract for case, contract in contracts.items() if isinstance(contract, Contract)}
        for rule, get in (("inputs", builder.inputs), ("reference", builder.data)):
            is_due = any(get(case, given[case], Effort.LOOK) is None for case in given)
            self._request(rule, GRAPH / batch.name / f"{rule}.receipt", cases, is_due)

    def _request_timings(self, batch: Batch, device: DeviceInfo) -> list[Path]:
        run, folder = self._run, GRAPH / batch.name / device.folder
        found = {case: run.finder.find(case, device, Effort.LOOK) for case in batch.cases}

        def request_for(rule: str, name: str, cases: Collection[ListedCase], lacks: Callable[[Results], bool]) -> Path:
            output = folder / f"{name}.receipt"
            again = run.settings.remeasure or self._is_forced(rule, output)
            due = [case for case in cases if again or not (results := found[case]) or lacks(results)]
            self._jobs.progress.total += len(due)
            self._jobs.to_compile += due * (name == "torch_compile")
            self._request(rule, output, cases, bool(due), again)
            return output

        receipts = [request_for("measure", "measure", batch.cases, lambda results: not results.is_settled)]
        if gate := run.gate:
            receipts.append(
                request_for("gate", "gate", batch.cases, lambda each: not (each.is_settled and gate.known(each)))
            )
        timed = [case for case in batch.cases if case.timed]
        for peer in run.settings.peers if timed else ():
            rule = f"peer_{peer.partition('_')[0]}"
            receipts.append(request_for(rule, peer, timed, partial(Results.lacks, peer=peer)))
        return receipts

    def _request(
        self, rule: str, output: Path, cases: Collection[ListedCase], is_due: bool, again: bool = False
    ) -> None:
        again = again or self._is_forced(rule, output)
        is_damaged = output.exists() and read_note(output) is None
        listed = [[case.folder, case.name, case.bucket and vars(case.bucket)] for case in cases]
        content = {"cases": listed, "run": self._run.name}
        request(output, content | {"again": again and self._run.name}, is_due or again or is_damaged)
        self.has_work |= is_due or again


def _refuse_faulty(case: ListedCase, made: object) -> None:
    """A fault of the case file ends the run here, before anything is spent."""
    if isinstance(made, Failure) and made.is_the_cases:
        raise UserError(case.blame(made.message))
