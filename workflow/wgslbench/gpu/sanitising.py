"""Run the instrumented copy of a program, and say what is wrong with it."""

import random
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial

from wgslbench.errors import UserError
from wgslbench.gpu.device import Buffer, Device
from wgslbench.gpu.executor import Runnable
from wgslbench.kernel.check import Verdict
from wgslbench.kernel.op import Problem
from wgslbench.kernel.program import Program, Step
from wgslbench.sanitiser import LOG, RECORD_BYTES, Findings, Instrumented, Settings, marker
from wgslbench.wgsl import WgslError

LOG_BYTES = 64 * 2**20
# Races are sought in every workgroup of a dispatch with at most this many threads, and else in a sample of them.
WHOLE_THREADS, SAMPLED_THREADS, LEAST_SAMPLE = 2**16, 2**13, 8
# What a load outside gives. The first is NaN in every float type. A maximum or a comparison can swallow that, so
# where such loads occur the others follow: large, large and negative, and zero.
POISONS = (0x7FFF7FFF, 0x7B7B7B7B, 0xFBFBFBFB, 0)
MAX_FINDINGS = 3

Check = Callable[[Callable[[], object]], Verdict]


class Sanitiser:
    """For one program. With `follow_atomics` it also looks for what can only explain a wrong answer."""

    def __init__(self, device: Device, problem: Problem, program: Program, *, follow_atomics: bool = False) -> None:
        self._device, self._problem, self._program, self._follow_atomics = device, problem, program, follow_atomics
        self._findings, self._overflowed = Findings(), False

    def steps(self) -> list[Step]:
        """To compile ahead."""
        return [step.step(self._settings(number, 0)) for number, step in enumerate(self._steps)]

    @cached_property
    def _steps(self) -> list[Instrumented]:
        steps, limit = [], self._device.info.capabilities.max_storage_buffers
        for number in range(len(self._program.steps)):
            try:
                steps.append(Instrumented(self._program, number, self._problem, limit, self._follow_atomics))
            except WgslError as error:
                raise UserError(f"{marker(number, error.line or 1)}: {error}") from None
        return steps

    @cached_property
    def _watched(self) -> list[int]:
        """In how many of each step's workgroups races are sought."""
        return [
            step.workgroups
            if step.workgroups * step.threads <= WHOLE_THREADS
            else max(SAMPLED_THREADS // step.threads, LEAST_SAMPLE)
            for step in self._steps
        ]

    def fault(self, buffers: Mapping[str, Buffer], check: Check, known: str | None) -> str | None:
        """`check` judges what a run leaves in `buffers`. `known` is what was wrong with the program's own answer."""
        for poison in POISONS:
            verdict = check(partial(self._run, buffers, poison))
            while self._overflowed and not self._findings.faults:
                verdict = check(partial(self._run, buffers, poison))
            if known or verdict.fault or self._findings.faults or not self._findings.stray_loads:
                break
        found = self._findings
        if found.faults:
            return "; ".join(filter(None, [*list(dict.fromkeys(found.faults))[:MAX_FINDINGS], known]))
        causes = list(dict.fromkeys([*found.stray_loads, *found.unordered_atomics]))[:MAX_FINDINGS]
        if known:
            return f"{known}; perhaps because {', or '.join(causes)}" if causes else known
        if verdict.fault and found.stray_loads:
            return f"{', and '.join(causes)}; the answer depends on what is loaded there: {verdict.fault}"
        return verdict.fault and f"right on the first run, but on a sanitised one {verdict.fault}"

    def _run(self, buffers: Mapping[str, Buffer], poison: int) -> None:
        device, log = self._device, _log_of(self._device)
        self._findings, self._overflowed = Findings(), False
        for number, step in enumerate(self._steps):
            settings, start = self._settings(number, poison), [step.blank_log]
            if lodged := step.lodged:
                start.append(device.read_all(buffers[lodged.buffer], lodged.offset + lodged.size)[lodged.offset :])
            device.write(log, start)
            Runnable(device, Program((step.step(settings),), {}), {**buffers, LOG: log}).submit()
            count = step.record_count(device.read_all(log, 4))
            step.add_findings(device.read_all(log, step.log_bytes(min(count, settings.capacity))), self._findings)
            if count > settings.capacity and self._watched[number] > 2:
                self._watched[number] = max(self._watched[number] * settings.capacity // (2 * count), 2)
                self._overflowed = True

    def _settings(self, number: int, poison: int) -> Settings:
        step, watched = self._steps[number], self._watched[number]
        capacity = (LOG_BYTES - step.log_bytes(1)) // RECORD_BYTES
        if capacity < 1:
            raise UserError("the shader leaves no storage binding free, and none is small enough to share")
        if watched >= step.workgroups:
            return Settings(poison, step.workgroups, 1, 0, capacity)
        edge = max(watched // 4, 1)
        # Odd, so that the pairs fall on different columns of a grid.
        period = min(2 * step.workgroups // (watched - 2 * edge) if watched > 2 else 2**31, 2**31) | 1
        return Settings(poison, edge, period, random.Random(step.workgroups).randrange(period), capacity)


@cache
def _log_of(device: Device) -> Buffer:
    return device.buffer(LOG_BYTES)
