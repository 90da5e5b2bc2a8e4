"""Time runnables in turn, so that drift hits them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, cached_property

from wgslbench.gpu import yardsticks
from wgslbench.gpu.clock import Clock
from wgslbench.gpu.device import Device
from wgslbench.gpu.executor import Runnable
from wgslbench.gpu.stopwatch import Batch, Stopwatch
from wgslbench.sampling import HARDWARE, SOFTWARE, Series, is_slowed

# Moved to evict the caches: twice the largest GPU's last level, and enough for a CPU's private levels.
EVICTION_BYTES = {"hardware": 256 * 2**20, "software": 8 * 2**20}


class Timer:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.stopwatch = Stopwatch(device)
        self.budget = SOFTWARE if device.info.software else HARDWARE
        # A CPU has no clock that WebGPU work could hold.
        self._clock = None if device.info.software else Clock(device, self.stopwatch)

    def once(self, runnable: Runnable) -> float:
        return self.stopwatch.time([Batch(runnable)])[0]

    def sample(self, estimates_us: Mapping[Runnable, float]) -> dict[Runnable, Series]:
        """Rounds of one batch for each runnable, until each figure is stable or the budget ends."""
        series = {runnable: Series() for runnable in estimates_us}
        estimates, slowed, start = dict(estimates_us), True, time.monotonic()
        while waiting := [key for key in series if not series[key].is_done(self.budget, time.monotonic() - start)]:
            if slowed and self._clock:
                self._clock.restore()
            repeats = [self.budget.repeats(estimates[runnable]) for runnable in waiting]
            # Where one run fills a batch, what the caches held before it makes no difference.
            batches = [
                Batch(key, count, key if count > 1 else None) for key, count in zip(waiting, repeats, strict=True)
            ]
            times, slowed = self._round(batches)
            for runnable, count, time_us in zip(waiting, repeats, times, strict=True):
                estimates[runnable] = time_us
                # A batch sized from a poor estimate is too short to hide the cost of timing it.
                if self.budget.repeats(time_us) <= 2 * count:
                    series[runnable].add(time_us, slowed)
        return series

    def cold(self, runnable: Runnable) -> float:
        """The median of single runs, each after the caches were evicted."""
        batches = [Batch(runnable, after=self._evictor)] * self.budget.min_samples
        return self.watch(lambda: statistics.median(self.stopwatch.time(batches)))[0]

    def watch(self, sample: Callable[[], float]) -> tuple[float, bool]:
        """Take a sample of other work on this GPU at full speed, and tell whether it was slowed all the same."""
        if not self._clock:
            return sample(), False
        self._clock.restore()
        return sample(), is_slowed(self.stopwatch.time([self._clock.reference]), self._clock.full_speed_us)

    def _round(self, batches: Sequence[Batch]) -> tuple[list[float], bool]:
        """The batches' times, and whether the device was slowed before or after them."""
        if not self._clock:
            return self.stopwatch.time(batches), False
        self._clock.hold()
        before, *times, after = self.stopwatch.time([self._clock.reference, *batches, self._clock.reference])
        return times, is_slowed([before, after], self._clock.full_speed_us)

    @cached_property
    def _evictor(self) -> Runnable:
        nbytes = EVICTION_BYTES["software" if self._device.info.software else "hardware"]
        return yardsticks.copies(self._device, nbytes, ExitStack())[-1]


@cache
def timer_for(device: Device) -> Timer:
    return Timer(device)
