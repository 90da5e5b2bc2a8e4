"""Check a bucket's programs at its other sizes, and time the winner there."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from wgslbench.errors import UserError
from wgslbench.gpu.device import Device
from wgslbench.gpu.measure import SMALL_BYTES, measure
from wgslbench.kernel.expressions import Sizes, describe_sizes
from wgslbench.kernel.program import Program
from wgslbench.store.measurements import Outcome
from wgslbench.store.stored_case import Sample, StoredCase
from wgslbench.worker.child import announce

Programs = Mapping[str, Program]
Outcomes = dict[str, Outcome]


def sweep(device: Device, case: StoredCase, programs: Programs, race: Callable[[Programs], Outcomes]) -> Outcomes:
    """`race` measures at the size that is tuned. Where it has a winner, only that one is sanitised at every size."""
    sweeper, outcomes = _Sweeper(device, case), race(programs)
    assert case.bucket
    outcomes = {name: _at(case.bucket.tuned_at, outcome) for name, outcome in outcomes.items()}

    def passing() -> Programs:
        return {name: programs[name] for name, outcome in outcomes.items() if outcome.status == "pass"}

    winner = next((name for name, outcome in outcomes.items() if outcome.is_winner), None)
    if winner:
        losers = {name: program for name, program in passing().items() if name != winner}
        outcomes |= sweeper.faults(losers, is_quick=True) | sweeper.faults({winner: programs[winner]}, is_timed=True)
    if not winner or outcomes[winner].status != "pass":
        outcomes |= sweeper.faults(passing())
        if winner and passing():
            return outcomes | sweep(device, case, passing(), race)
    return {name: replace(outcome, checks=json.dumps(sweeper.seen[name])) for name, outcome in outcomes.items()}


class _Sweeper:
    def __init__(self, device: Device, case: StoredCase) -> None:
        self._device, self._case = device, case
        self.seen: dict[str, list[dict[str, Any]]] = defaultdict(list)
        """For each program, the sizes at which it passed."""

    def faults(self, programs: Programs, is_quick: bool = False, is_timed: bool = False) -> Outcomes:
        """Each program's first, from the least sizes up. A quick check skips large tensors and the sanitiser."""
        wanted: dict[tuple[tuple[str, int], ...], dict[str, bool]] = defaultdict(dict)
        for name, program in programs.items():
            assert program.family
            self.seen[name] = []
            for number, sizes in enumerate(program.family.checks):
                wanted[tuple(sizes.items())][name] = is_timed and number < program.family.timed
        faults: Outcomes = {}
        for key in sorted(wanted):
            sizes, names = dict(key), [name for name in wanted[key] if name not in faults]
            if not names or (is_quick and self._case.problem_at(sizes).nbytes > SMALL_BYTES):
                continue
            sized = {name: programs[name].at(sizes) for name in names}
            try:
                own, *varied = self._case.samples_at(sizes)
                outcomes = self._measure(own, sized, timed=any(wanted[key].values()), sanitises=not is_quick)
                for sample in varied:
                    others = self._measure(sample, sized, timed=False, sanitises=False)
                    outcomes |= {name: other for name, other in others.items() if other.status != "pass"}
            except UserError as error:
                raise UserError(f"at {describe_sizes(sizes)}: {error}") from error
            for name, outcome in outcomes.items():
                if outcome.status == "pass":
                    times = {"time_us": outcome.time_us, "copy_us": outcome.copy_us}
                    self.seen[name].append({"sizes": json.dumps(sizes), "bytes": own.problem.nbytes, **times})
                else:
                    faults[name] = _at(sizes, outcome)
        return faults

    def _measure(self, sample: Sample, programs: Programs, **options: Any) -> Outcomes:
        def read(name: str) -> Any:
            return [sample.inputs[name]]

        return measure(self._device, sample.problem, programs, read, sample.judge, announce=announce, **options)


def _at(sizes: Sizes, outcome: Outcome) -> Outcome:
    return replace(outcome, message=outcome.message and f"at {describe_sizes(sizes)}: {outcome.message}")
