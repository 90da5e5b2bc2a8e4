"""Time two programs in turn on the same buffers, so that drift and placement hit them alike."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

from wgslbench.gpu.checker import Checker
from wgslbench.gpu.device import Device
from wgslbench.gpu.timing import timer_for
from wgslbench.kernel.check import Verdict
from wgslbench.kernel.op import Array, Problem
from wgslbench.kernel.program import Program

# The middle one counts, so that one disturbed bout decides nothing.
BOUTS = 5


def duel(
    device: Device, problem: Problem, first: Program, second: Program, read_input: Callable[[str], Iterable[Array]]
) -> tuple[float, float, bool]:
    """Their times, and whether the device ran at full speed. Both must have been checked."""
    timer, bouts = timer_for(device), []
    with ExitStack() as owner:
        checker = Checker(device, problem, read_input, lambda outputs: Verdict(), owner)
        sides = [checker.prepare(program).runnable for program in (first, second)]
        estimates = {side: timer.once(side) for side in sides}
        for bout in range(BOUTS):
            series = timer.sample({side: estimates[side] for side in (sides[::-1] if bout % 2 else sides)})
            estimates = {side: series[side].median for side in sides}
            bouts.append((estimates[sides[0]], estimates[sides[1]], not any(each.suspect for each in series.values())))
    return sorted(bouts, key=lambda times: times[1] / times[0])[BOUTS // 2]
