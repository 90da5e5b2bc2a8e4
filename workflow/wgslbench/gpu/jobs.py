"""What the worker process does for the workflow."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from wgslbench.gpu.device import Device, open_device
from wgslbench.gpu.duel import duel
from wgslbench.gpu.measure import explain_hang, measure
from wgslbench.gpu.sweep import sweep
from wgslbench.kernel.op import Array
from wgslbench.kernel.program import Program
from wgslbench.store.cache import Traced
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import Outcome
from wgslbench.store.stored_case import StoredCase
from wgslbench.store.tensors import read_blocks
from wgslbench.worker.child import announce

Request = tuple[str, frozenset[str], str]
"""The arguments of `open_device`."""


def identify(request: Request) -> DeviceInfo:
    return open_device(*request).info


def warm_up(request: Request) -> None:
    open_device(*request).warm_up()


def measure_case(
    request: Request, datasets: list[StoredCase], programs: dict[str, Program], options: dict[str, Any]
) -> Traced:
    """An outcome for each program."""
    device, own = open_device(*request), datasets[0]
    race = partial(_race, device, datasets, options)
    return Traced(sweep(device, own, programs, race) if own.bucket else race(programs), *own.scope().trace())


def _race(
    device: Device, datasets: list[StoredCase], options: dict[str, Any], programs: Mapping[str, Program]
) -> dict[str, Outcome]:
    """A program is timed on the first dataset, and only if it is right on the others."""
    own, *varied = datasets

    def failing(names: Iterable[str], before_race: bool) -> dict[str, Outcome]:
        chosen, failed = {name: programs[name] for name in names}, {}
        for case in varied if chosen else ():
            changed = ", ".join(name for name, path in case.inputs.items() if path != own.inputs[name])
            for name, outcome in _measure(device, case, chosen, timed=False, before_race=before_race).items():
                if outcome.status == "wrong":
                    message = f"with varied data for the constant {changed}: {outcome.message}"
                    failed[name] = replace(outcome, message=message)
        return failed

    outcomes = failing(programs, before_race=options["timed"])
    while rest := {name: program for name, program in programs.items() if name not in outcomes}:
        measured = _measure(device, own, rest, **options)
        # If the winner turns out wrong on the varied data, the others race again.
        outcomes |= failing((name for name in rest if measured[name].is_winner), before_race=False) or measured
    return outcomes


def find_hang(request: Request, datasets: list[StoredCase], program: Program) -> str | None:
    device = open_device(*request)
    return next(filter(None, (explain_hang(device, case.problem, program, _reader(case)) for case in datasets)), None)


def duel_case(
    request: Request, case: StoredCase, rivals: dict[str, Program], winner: Program, by_cold: bool
) -> tuple[float, float, bool] | None:
    device = open_device(*request)
    outcomes = _measure(device, case, rivals, timed=True, by_cold=by_cold) if rivals else {}
    for name in (name for name, outcome in outcomes.items() if outcome.is_winner):
        before_us, now_us, is_trusted = duel(device, case.problem, rivals[name], winner, _reader(case))
        return before_us, before_us if name == winner.digest else now_us, is_trusted
    return None


def _reader(case: StoredCase) -> Callable[[str], Iterable[Array]]:
    return lambda name: read_blocks(case.inputs[name], name)


def _measure(device: Device, case: StoredCase, programs: Mapping[str, Program], **options: Any) -> dict[str, Outcome]:
    return measure(device, case.problem, programs, _reader(case), case.judge(), announce=announce, **options)
