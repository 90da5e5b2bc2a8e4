"""The bodies of the rules that make tensors and measurements. Each needs only its request, so it can run anywhere."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.flow.graph import request_of
from wgslbench.flow.progress import Progress, printable
from wgslbench.flow.run import Run
from wgslbench.spec.listing import Bucket, ListedCase
from wgslbench.stages.builder import Effort
from wgslbench.stages.values import Contract, Failure
from wgslbench.store.files import read_note, write_note, writing
from wgslbench.worker.parent import SET_UP_LIMIT_S, Worker, WorkerLost

# Starting PyTorch takes about as long as compiling this many cases.
CASES_PER_COMPILER = 4


class Jobs:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._by_name = {(case.folder, case.name): case for case in run.workspace.listing.cases}
        self.progress = Progress()
        self.to_compile: list[ListedCase] = []

    def requested(self, output: Path) -> list[ListedCase]:
        request = read_note(request_of(output))
        try:
            listed = [(self._by_name[folder, name], bucket) for folder, name, bucket in request["cases"]]
            return [case.within(Bucket(**bucket)) if bucket else case for case, bucket in listed]
        except (KeyError, TypeError, ValueError):
            raise UserError("the workspace was changed after this job was planned: run the command again") from None

    def probe(self, output: Path, log: Path) -> None:
        self._run.device.save(output)
        with writing(log):
            log.write_text(f"{self._run.device.label}\n", encoding="utf-8")

    def inputs(self, output: Path, log: Path) -> None:
        self._for_each(output, log, lambda case, again: self._build("inputs", case, again))

    def reference(self, output: Path, log: Path) -> None:
        self._for_each(output, log, lambda case, again: self._build("reference", case, again))

    def measure(self, output: Path, log: Path) -> None:
        run = self._run
        measurer, device = run.measurer, run.device

        def measure_case(case: ListedCase, again: bool) -> str:
            with run.gpu.turns.working():
                results = run.finder.make(case, device)
                if results.is_settled and not again:
                    return "cached"
                self.progress.step(f"{results.op} {case.title}")
                measurer.measure(case, again)
                return f"made: {', '.join(sorted(run.finder.make(case, device).statuses))}"

        self._for_each(output, log, measure_case, run.gpu_workers, device=device.folder)

    def gate(self, output: Path, log: Path) -> None:
        run = self._run

        def compare_case(case: ListedCase, again: bool) -> str:
            assert run.gate
            results = run.finder.make(case, run.device)
            if (known := run.gate.known(results)) and not (again and known.now_us):
                return f"cached: {known.kind}"
            self.progress.step(f"{case.title} against {run.gate.ref}")
            return f"made: {run.gate.time(results, run.measurer).kind}"

        self._for_each(output, log, compare_case, device=run.device.folder)

    def peer(self, output: Path, log: Path, threads: int) -> None:
        run, peer = self._run, output.stem
        if peer == "torch_compile":
            self._compile_ahead(threads)

        def time_case(case: ListedCase, again: bool) -> str:
            if not run.finder.make(case, run.device).lacks(peer, again):
                return "cached"
            self.progress.step(f"{peer} {case.title}")
            run.measurer.time_peer(case, peer)
            return "made"

        self._for_each(output, log, time_case, device=run.device.folder)

    def _for_each(
        self, output: Path, log: Path, work: Callable[[ListedCase, bool], str], at_once: int = 1, **receipt: str
    ) -> None:
        """The log has a line for each case."""
        cases = self.requested(output)
        if at_once > 1:
            # A large case that began last would keep the other workers waiting.
            cases.sort(key=self._run.builder.nbytes, reverse=True)
        # A request outlives its run, and its wish to do cached work again must not.
        again = read_note(request_of(output)).get("again") == self._run.name
        with writing(log):
            log.write_text("")
        with ThreadPoolExecutor(at_once) as pool:
            for line in pool.map(lambda case: printable(f"{case.title}: {work(case, again)}"), cases):
                with writing(log), log.open("a", encoding="utf-8") as stream:
                    print(line, file=stream)
        write_note(output, {"run": self._run.name, "cases": [case.name for case in cases], **receipt})

    def _build(self, stage: str, case: ListedCase, again: bool) -> str:
        builder = self._run.builder
        if not isinstance(contract := builder.contract(case, Effort.MAKE), Contract):
            return "skipped, for a fault of its contract"
        get = builder.inputs if stage == "inputs" else builder.data
        is_cached = not again and get(case, contract, Effort.LOOK) is not None
        result = get(case, contract, Effort.REMAKE if again else Effort.MAKE)
        return ("cached" if is_cached else "made") + (f": {result.message}" if isinstance(result, Failure) else "")

    def _compile_ahead(self, processes: int) -> None:
        """Fill torch.compile's cache on all cores, so that its timed calls only load from it."""
        run, cases, self.to_compile = self._run, self.to_compile, []
        found = (run.finder.make(case, run.device) for case in cases)
        stored = [run.measurer.stored(results, results.data.own) for results in found if results.data]

        def compile_share(share: Sequence[object]) -> None:
            worker = Worker()
            # A case that fails here fails again when it is timed, which reports it.
            with suppress(WorkerLost, UserError):
                worker.call(SET_UP_LIMIT_S, "wgslbench.peers.pytorch:compile_ahead", share, run.device)
            worker.stop()

        if (count := min(processes, len(stored) // CASES_PER_COMPILER)) > 1:
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(compile_share, (stored[first::count] for first in range(count))))
