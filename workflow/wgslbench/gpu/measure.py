"""One case's GPU job: check and sanitise every program, time the right ones beside the copy, and check them again."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from wgslbench.errors import UserError
from wgslbench.gpu import yardsticks
from wgslbench.gpu.checker import Candidate, Checker
from wgslbench.gpu.device import CompileError, Device
from wgslbench.gpu.executor import Runnable
from wgslbench.gpu.sanitising import HangFinder, Sanitiser
from wgslbench.gpu.stopwatch import Batch
from wgslbench.gpu.timing import on_host, timer_for
from wgslbench.kernel.check import Verdict
from wgslbench.kernel.op import Array, Problem, Tensors
from wgslbench.kernel.program import Program
from wgslbench.sampling import Series
from wgslbench.store.measurements import Outcome
from wgslbench.worker.child import alone

# In a timed case with more bytes in its tensors, only the winner and wrong programs are sanitised.
SMALL_BYTES = 64 * 2**10
DISPATCH_ROUNDS = 3
Announce = Callable[[str | None], None]


def measure(
    device: Device,
    problem: Problem,
    programs: Mapping[str, Program],
    read_input: Callable[[str], Iterable[Array]],
    judge: Callable[[Tensors], Verdict],
    *,
    timed: bool,
    announce: Announce = lambda name: None,
    by_cold: bool = False,
    flops: bool = False,
    before_race: bool = False,
    sanitises: bool = True,
) -> dict[str, Outcome]:
    """An outcome for each program.

    `announce` hears which one is on its first or its sanitised run, in case that never ends. `by_cold` picks the
    winner by its cold time. With `flops`, timed outcomes also hold the device's arithmetic peak.
    An untimed call `before_race` checks only one run, and leaves the right programs of a large case unsanitised:
    its caller comes back with the winner. Without `sanitises`, any call leaves them so.
    """

    def judge_on_host(actual: Tensors) -> Verdict:
        with on_host(device):
            return judge(actual)

    with on_host(device):
        device.compile_ahead([step for program in programs.values() for step in program.steps])
    with ExitStack() as owner:
        field = _Field(device, problem, Checker(device, problem, read_input, judge_on_host, owner), timed, announce)
        for name, program in programs.items():
            field.enter(name, program)
        races = timed and any(candidate.program.steps for candidate in field.right.values())
        spares_losers = not sanitises or ((races or before_race) and problem.nbytes > SMALL_BYTES)
        field.sanitise([*field.wrong, *(() if spares_losers else field.right)])
        if races and field.right:
            copies = yardsticks.copies(device, problem.nbytes, owner)
            winners = field.race(copies, by_cold)
            field.sanitise(winners)
            if field.right.keys().isdisjoint(winners):
                # The others are likely to share its fault.
                field.sanitise(list(field.right))
                field.race(copies, by_cold)
        elif not before_race:
            field.recheck(lambda candidate: candidate.runnable.submit())
        field.sanitise(list(field.wrong))
    peak = None
    if flops and races and field.right:
        halves = any(tensor.dtype == "float16" for tensor in problem.inputs.values())
        peak = timer_for(device).peak_gflops("float16" if halves else "float32")
    return field.outcomes | {
        name: replace(field.outcomes[name], **field.times.get(name, {}), peak_gflops=peak) for name in field.right
    }


def explain_hang(
    device: Device, problem: Problem, program: Program, read_input: Callable[[str], Iterable[Array]]
) -> str | None:
    """Which loop does not end, and what may keep it going."""
    with ExitStack() as owner:
        checker = Checker(device, problem, read_input, lambda actual: Verdict(), owner)
        return checker.sanitise(checker.prepare(program), HangFinder(device, problem, program), None)


class _Field:
    """The programs of one case: those that are right so far, and those that gave a wrong answer."""

    def __init__(self, device: Device, problem: Problem, checker: Checker, timed: bool, announce: Announce) -> None:
        self._device, self._problem, self._checker = device, problem, checker
        self._timed, self._announce = timed, announce
        self._estimates_us: dict[Runnable, float] = {}
        self._sanitised: set[str] = set()
        self.outcomes: dict[str, Outcome] = {}
        self.times: dict[str, dict[str, Any]] = {}
        """The fields that the last race adds to each outcome."""
        self.right: dict[str, Candidate] = {}
        self.wrong: dict[str, Candidate] = {}

    def enter(self, name: str, program: Program) -> None:
        self._announce(name)
        try:
            candidate = self.right[name] = self._checker.prepare(program)
            self._record(name, self._checker.check_first_run(candidate, lambda: self._run(candidate.runnable)))
        except CompileError as error:
            self.outcomes[name] = Outcome("error", str(error), error_step=error.step, error_line=error.line)
        self._announce(None)

    def sanitise(self, names: list[str]) -> None:
        """Those of them that were not sanitised before."""
        candidates = {name: (self.right | self.wrong)[name] for name in names if name not in self._sanitised}
        self._sanitised.update(candidates)
        sanitisers = {
            name: Sanitiser(self._device, self._problem, candidate.program, thorough=name in self.wrong)
            for name, candidate in candidates.items()
        }
        with suppress(UserError), on_host(self._device):
            self._device.compile_ahead([step for sanitiser in sanitisers.values() for step in sanitiser.steps()])
        for name, candidate in candidates.items():
            self._announce(name)
            try:
                fault = self._checker.sanitise(candidate, sanitisers[name], self.outcomes[name].message)
                self._record(name, Verdict(fault=fault))
            except UserError as error:
                if self.right.pop(name, None):
                    self.outcomes[name] = Outcome("error", f"cannot be sanitised: {error}")
            self._announce(None)

    def recheck(self, run: Callable[[Candidate], object]) -> None:
        for name, candidate in list(self.right.items()):
            self._record(name, self._checker.check_later_runs(candidate, partial(run, candidate)))

    def race(self, copies: list[Runnable], by_cold: bool) -> list[str]:
        """Gives the winner, unless none is still right after it."""
        if not self.right:
            return []
        timer, restore = timer_for(self._device), self._checker.restore
        estimates = {item.runnable: self._estimates_us[item.runnable] for item in self.right.values()}
        beside = [*copies, restore] if restore else copies
        cold_us: dict[Candidate, float | None] = {}

        def time_cold(candidate: Candidate) -> None:
            cold_us[candidate] = timer.cold(candidate.alone, restore.submit if restore else lambda: None)

        with alone():
            series = timer.sample(estimates | dict.fromkeys(beside, min(estimates.values())))
            self.recheck(time_cold)
            if not self.right:
                return []
            by_cold = by_cold and None not in cold_us.values()
            winner = min(
                self.right.values(), key=lambda item: (by_cold and cold_us[item]) or series[item.runnable].median
            )
            copy = min(copies, key=lambda item: series[item].median)
            # The least of several noisy figures is biased low, so the reported ones are taken afresh.
            finalists = {item: series[item].median for item in (winner.runnable, copy, restore) if item}
            series |= timer.sample(finalists, reported=True)
            if by_cold:
                time_cold(winner)
            dispatch_us = self._time_dispatches(winner)
        for name, candidate in self.right.items():
            own, restoring = series[candidate.runnable], series[restore] if restore else None
            time_us, noise = _less(own, restoring) if restoring else (own.median, own.noise)
            self.times[name] = {
                "time_us": time_us,
                "cold_us": cold_us[candidate],
                "noise": noise,
                "copy_us": series[copy].median,
                "method": timer.stopwatch.method + ", less restoring" * bool(restore),
                "suspect": any(item.suspect for item in (own, series[copy], restoring) if item),
                "is_winner": candidate is winner,
                "dispatch_us": dispatch_us if candidate is winner else None,
            }
        return [name for name, candidate in self.right.items() if candidate is winner]

    def _time_dispatches(self, candidate: Candidate) -> list[float] | None:
        """In their order, each in a pass of its own. That takes exact timestamps, and work in every pass."""
        stopwatch, steps = timer_for(self._device).stopwatch, candidate.program.steps
        if len(steps) < 2 or stopwatch.method != "timestamps" or stopwatch.rounding_us:
            return None
        if not all(all(step.workgroups) for step in steps):
            return None
        first, *rest = self._checker.dispatches(candidate)
        batches = [Batch(first, after=self._checker.restore), *map(Batch, rest)]
        rounds = [stopwatch.time(batches) for _ in range(DISPATCH_ROUNDS)]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def _run(self, runnable: Runnable) -> None:
        if self._timed:
            self._estimates_us[runnable] = timer_for(self._device).once(runnable)
        else:
            runnable.submit()

    def _record(self, name: str, verdict: Verdict) -> None:
        earlier = self.outcomes.get(name, Outcome("pass"))
        max_error, picture = max(verdict.max_error, earlier.max_error or 0.0), verdict.picture or earlier.picture
        self.outcomes[name] = Outcome("wrong" if verdict.fault else "pass", verdict.fault, max_error, picture=picture)
        if verdict.fault and name in self.right:
            self.wrong[name] = self.right.pop(name)


def _less(both: Series, part: Series) -> tuple[float, float | None]:
    """The time and noise of what `both` ran besides `part`. Where that is lost in the noise, the noise is its time."""
    error_us = both.median * (both.noise or 0) + part.median * (part.noise or 0)
    time_us = max(both.median - part.median, error_us, both.median / 100)
    return time_us, None if both.noise is None else error_us / time_us
