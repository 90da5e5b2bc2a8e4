"""One case's GPU job: check every program, time the right ones beside the copy, and check them again."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from wgslbench.gpu import yardsticks
from wgslbench.gpu.checker import Candidate, Checker
from wgslbench.gpu.device import CompileError, Device
from wgslbench.gpu.executor import Runnable
from wgslbench.gpu.timing import timer_for
from wgslbench.kernel.check import Verdict
from wgslbench.kernel.op import Array, Problem, Tensors
from wgslbench.kernel.program import Program, Step
from wgslbench.store.measurements import Outcome


def measure(
    device: Device,
    problem: Problem,
    programs: Mapping[str, Program],
    read_input: Callable[[str], Iterable[Array]],
    judge: Callable[[Tensors], Verdict],
    *,
    timed: bool,
    announce: Callable[[str | None], None] = lambda name: None,
) -> dict[str, Outcome]:
    """An outcome for each program. `announce` hears which one is on its first run, in case that never ends."""
    _compile_ahead(device, programs.values())
    with ExitStack() as owner:
        field = _Field(device, Checker(device, problem, read_input, judge, owner), timed)
        for name, program in programs.items():
            announce(name)
            field.enter(name, program)
        announce(None)
        if timed and any(candidate.program.steps for candidate in field.right.values()):
            field.race(yardsticks.copies(device, problem.nbytes, owner))
        else:
            field.recheck()
        return field.outcomes


def _compile_ahead(device: Device, programs: Iterable[Program]) -> None:
    """Drivers compile on the calling thread, so several threads fill the pipeline cache sooner."""

    def compile_step(step: Step) -> None:
        with suppress(CompileError):
            device.pipeline(step)

    steps = {step.shader.code: step for program in programs for step in program.steps}
    device.wait()  # Opens the device, before the threads could each open one.
    with ThreadPoolExecutor() as pool:
        list(pool.map(compile_step, steps.values()))


class _Field:
    """The programs of one case, and those among them that are right so far."""

    def __init__(self, device: Device, checker: Checker, timed: bool) -> None:
        self._checker = checker
        self._device, self._timed = device, timed
        self._estimates_us: dict[Runnable, float] = {}
        self.outcomes: dict[str, Outcome] = {}
        self.right: dict[str, Candidate] = {}

    def enter(self, name: str, program: Program) -> None:
        try:
            candidate = self.right[name] = self._checker.prepare(program)
        except CompileError as error:
            self.outcomes[name] = Outcome("error", str(error), error_step=error.step, error_line=error.line)
            return
        self._record(name, self._checker.check_first_run(candidate, lambda: self._run(candidate.runnable)))

    def recheck(self, run: Callable[[Runnable], object] = Runnable.submit) -> None:
        for name, candidate in list(self.right.items()):
            self._record(name, self._checker.check_later_runs(candidate, partial(run, candidate.runnable)))

    def race(self, copies: list[Runnable]) -> None:
        timer = timer_for(self._device)
        estimates = {item.runnable: self._estimates_us[item.runnable] for item in self.right.values()}
        series = timer.sample(estimates | dict.fromkeys(copies, min(estimates.values())))
        cold_us: dict[Runnable, float] = {}
        self.recheck(lambda runnable: cold_us.update({runnable: timer.cold(runnable)}))
        if not self.right:
            return
        winner = min((item.runnable for item in self.right.values()), key=lambda item: series[item].median)
        copy = min(copies, key=lambda item: series[item].median)
        # The least of several noisy figures is biased low, so the reported ones are taken afresh.
        series |= timer.sample({runnable: series[runnable].median for runnable in (winner, copy)})
        for name, candidate in self.right.items():
            own = series[candidate.runnable]
            self.outcomes[name] = replace(
                self.outcomes[name],
                time_us=own.median,
                cold_us=cold_us[candidate.runnable],
                noise=own.noise,
                copy_us=series[copy].median,
                method=timer.stopwatch.method,
                suspect=own.suspect or series[copy].suspect,
                is_winner=candidate.runnable is winner,
            )

    def _run(self, runnable: Runnable) -> None:
        if self._timed:
            self._estimates_us[runnable] = timer_for(self._device).once(runnable)
        else:
            runnable.submit()

    def _record(self, name: str, verdict: Verdict) -> None:
        earlier = self.outcomes[name].max_error if name in self.outcomes else None
        max_error = max(verdict.max_error, earlier or 0.0)
        self.outcomes[name] = Outcome("wrong" if verdict.fault else "pass", verdict.fault, max_error)
        if verdict.fault:
            del self.right[name]
