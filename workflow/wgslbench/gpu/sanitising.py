"""Run the instrumented copy of a program, and say what is wrong with it."""

import time
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial

from wgslbench.errors import UserError
from wgslbench.gpu.device import Buffer, Device
from wgslbench.gpu.executor import Runnable
from wgslbench.kernel.check import Verdict
from wgslbench.kernel.op import Problem
from wgslbench.kernel.program import Program, Step
from wgslbench.sanitiser import LOG, LOG_BYTES, Findings, Instrumented, marker
from wgslbench.wgsl import WgslError

# What a load outside gives: at first whatever the device does, and the others only where such loads occur. Those that
# could make a loop endless come last: NaN in every float type, and since a maximum swallows that, large of either sign.
POISONS = (None, 0, 37, 0x7FFF7FFF, 0x7B7B7B7B, 0xFBFBFBFB)
MAX_FINDINGS = 3
# In a program that hangs, loops are cut off after each of these in turn, until the device takes LONG_RUN_S for a run.
MAX_TURNS, LONG_RUN_S = [8**power for power in range(1, 10)], 0.25

Check = Callable[[Callable[[], object]], Verdict]


class Sanitiser:
    """For one program. A `thorough` one also looks for what can only explain a wrong answer."""

    _cuts_loops = False

    def __init__(self, device: Device, problem: Problem, program: Program, *, thorough: bool = False) -> None:
        self._device, self._problem, self._program, self._thorough = device, problem, program, thorough
        self.findings, self._must_repeat = Findings(), False

    def steps(self) -> list[Step]:
        """To compile ahead."""
        return [step.step(None) for step in self._steps]

    def fault(self, buffers: Mapping[str, Buffer], check: Check, known: str | None) -> str | None:
        """`check` judges what a run leaves in `buffers`. `known` is what was wrong with the program's own answer."""
        for poison in POISONS:
            verdict = check(partial(self._run, buffers, poison))
            while self._must_repeat and not self.findings.faults:
                verdict = check(partial(self._run, buffers, poison))
            if known or verdict.fault or self.findings.faults or not self.findings.stray_loads:
                break
        found = self.findings
        if found.faults:
            return "; ".join(filter(None, [_first(found.faults, "; "), known]))
        if not (known or verdict.fault):
            return None
        if not self._thorough:
            again = Sanitiser(self._device, self._problem, self._program, thorough=True)
            if explained := again.fault(buffers, check, known):
                return explained
        causes = _first([*found.stray_loads, *found.unordered_atomics], ", or ")
        if found.stray_loads and not known:
            return f"{causes}; the answer depends on what is loaded there: {verdict.fault}"
        return _with_causes(known or f"right on the first run, but on a sanitised one {verdict.fault}", causes)

    @cached_property
    def _steps(self) -> list[Instrumented]:
        steps, limit = [], self._device.info.capabilities.max_storage_buffers
        for number in range(len(self._program.steps)):
            try:
                steps.append(
                    Instrumented(self._program, number, self._problem, limit, self._thorough, self._cuts_loops)
                )
            except WgslError as error:
                raise UserError(f"{marker(number, error.line or 1)}: {error}") from None
        return steps

    def _run(self, buffers: Mapping[str, Buffer], poison: int | None, max_turns: int = 0) -> None:
        device, log, self._device_s = self._device, _log_of(self._device), 0.0
        self.findings, self._must_repeat = Findings(), False
        for step in self._steps:
            data = None
            if lodged := step.lodged:
                data = device.read_all(buffers[lodged.buffer], lodged.offset + lodged.size)[lodged.offset :]
            device.write(log, [step.blank_log(data)])
            runnable = Runnable(device, Program((step.step(poison, max_turns),), {}), {**buffers, LOG: log})
            start = time.monotonic()
            runnable.submit()
            device.wait()
            self._device_s += time.monotonic() - start
            self._must_repeat |= step.read(partial(device.read_all, log), self.findings)
            if self.findings.cut_loops:
                break


class HangFinder(Sanitiser):
    """For a program that did not end."""

    _cuts_loops = True

    def __init__(self, device: Device, problem: Problem, program: Program) -> None:
        super().__init__(device, problem, program, thorough=True)

    def fault(self, buffers: Mapping[str, Buffer], check: Check, known: str | None) -> str | None:
        """Nothing, if its loops do end."""
        for turns in MAX_TURNS:
            check(partial(self._run, buffers, None, turns))
            # Some drivers compile during the first run.
            if not self.findings.cut_loops or (self._device_s > LONG_RUN_S and turns != MAX_TURNS[0]):
                break
        if not (found := self.findings).cut_loops:
            return None
        fault = f"the loop at {_first(found.cut_loops, ' and at ')} was still going after {turns:,} turns"
        return _with_causes(fault, _first([*found.faults, *found.stray_loads, *found.unordered_atomics], ", or "))


def _with_causes(fault: str, causes: str) -> str:
    return f"{fault}; perhaps because {causes}" if causes else fault


def _first(findings: list[str], separator: str) -> str:
    return separator.join(list(dict.fromkeys(findings))[:MAX_FINDINGS])


@cache
def _log_of(device: Device) -> Buffer:
    return device.buffer(LOG_BYTES)
