"""Time runnables in turn, so that drift hits them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cache, cached_property

from wgslbench.gpu import yardsticks
from wgslbench.gpu.clock import Clock
from wgslbench.gpu.device import Device
from wgslbench.gpu.executor import Runnable
from wgslbench.gpu.stopwatch import Batch, Stopwatch
from wgslbench.sampling import HARDWARE, SOFTWARE, Budget, Series, is_slowed
from wgslbench.worker.child import alone, aside

# Moved to evict the caches: twice the largest GPU's last level, and enough for a CPU's private levels.
EVICTION_BYTES = {"hardware": 256 * 2**20, "software": 8 * 2**20}
# A single run must last this many steps of rounded timestamps to be reported.
STEPS_PER_COLD_RUN = 10
# The multiply-adds grow until they last this long, which hides their launch and their last, partial wave.
PEAK_US = 2000
PEAK_WORKGROUPS = (8, 32, 128, 512, 2048, 8192, 32768)


class Timer:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.stopwatch = Stopwatch(device)
        self._calibrated: Clock | None = None
        self._peaks_gflops: dict[str, float] = {}

    @property
    def budget(self) -> Budget:
        return (SOFTWARE if self._device.info.software else HARDWARE).lasting(self.stopwatch.shortest_us)

    def once(self, runnable: Runnable) -> float:
        """Run it exactly once, for an estimate."""
        return self.stopwatch.once(runnable)

    def sample(self, estimates_us: Mapping[Runnable, float], reported: bool = False) -> dict[Runnable, Series]:
        """Rounds of one batch for each runnable, until each figure is stable or the budget ends."""
        series = {runnable: Series() for runnable in estimates_us}
        if self._clock:
            self._clock.restore()
        estimates, slowed, start = dict(estimates_us), False, time.monotonic()
        method = self.stopwatch.method

        def is_done(runnable: Runnable) -> bool:
            return series[runnable].is_done(self.budget, time.monotonic() - start, reported)

        while waiting := [runnable for runnable in series if not is_done(runnable)]:
            if slowed and self._clock:
                self._clock.restore()
            repeats = [self.budget.repeats(estimates[runnable]) for runnable in waiting]
            # Where one run fills a batch, what the caches held before it makes no difference.
            batches = [
                Batch(key, count, key if count > 1 else None) for key, count in zip(waiting, repeats, strict=True)
            ]
            times, slowed = self._round(batches)
            if self.stopwatch.method != method:
                # The timestamps failed, which happens only once. Samples by two methods do not mix.
                return self.sample(estimates_us, reported)
            for runnable, count, time_us in zip(waiting, repeats, times, strict=True):
                estimates[runnable] = time_us
                # A batch sized from a poor estimate is too short to hide the cost of timing it.
                if self.budget.repeats(time_us) <= 2 * count:
                    series[runnable].add(time_us, slowed)
        return series

    def cold(self, runnable: Runnable, prepare: Callable[[], object] = lambda: None) -> float | None:
        """The median of single runs, each after the caches were evicted. None if timestamps are too coarse for one.

        `prepare` is called before each eviction.
        """
        batch = Batch(runnable, after=self._evictor)

        def one_run() -> float:
            method = self.stopwatch.method
            prepare()
            [time_us] = self.stopwatch.time([batch])
            # As timestamps fail, the batch runs twice.
            return time_us if self.stopwatch.method == method else one_run()

        time_us = self.watch(lambda: statistics.median(one_run() for _ in range(self.budget.min_samples)))[0]
        return time_us if time_us >= STEPS_PER_COLD_RUN * self.stopwatch.rounding_us else None

    def peak_gflops(self, dtype: str) -> float:
        """The most arithmetic that the device does on data of this type, which it may widen to f32."""
        scalars = ["f32", *["f16"] * (dtype == "float16" and self._device.info.capabilities.shader_f16)]
        for scalar in scalars:
            if scalar not in self._peaks_gflops:
                with alone():
                    self._peaks_gflops[scalar] = self._measure_peak(scalar)
        return max(self._peaks_gflops[scalar] for scalar in scalars)

    def watch(self, sample: Callable[[], float]) -> tuple[float, bool]:
        """Take a sample of other work on this GPU at full speed, and tell whether it was slowed all the same."""
        if not self._clock:
            return sample(), False
        self._clock.restore()
        return sample(), is_slowed(self.stopwatch.time([self._clock.reference]), self._clock.full_speed_us)

    def _round(self, batches: Sequence[Batch]) -> tuple[list[float], bool]:
        """The batches' times, and whether the device was slowed before or after them."""
        if not (clock := self._clock):
            return self.stopwatch.time(batches), False
        clock.hold()
        before, *times, after = self.stopwatch.time([clock.reference, *batches, clock.reference])
        return times, is_slowed([before, after], clock.full_speed_us)

    def _measure_peak(self, scalar: str) -> float:
        for workgroups in PEAK_WORKGROUPS:
            runnable = yardsticks.multiply_adds(self._device, scalar, workgroups)
            # Some drivers finish compiling on the first run.
            if (estimate_us := min(self.once(runnable) for _ in range(2))) >= PEAK_US:
                break
        series = self.sample({runnable: estimate_us})[runnable]
        # A peak is a bound, so other load on the device must not lower it.
        return yardsticks.FLOPS_PER_WORKGROUP * workgroups / min(series.trusted or series.slowed) / 1000

    @property
    def _clock(self) -> Clock | None:
        """A CPU has none that WebGPU work could hold."""
        if not self._device.info.software and getattr(self._calibrated, "method", None) != self.stopwatch.method:
            self._calibrated = Clock(self._device, self.stopwatch)
        return self._calibrated

    @cached_property
    def _evictor(self) -> Runnable:
        nbytes = EVICTION_BYTES["software" if self._device.info.software else "hardware"]
        return yardsticks.copies(self._device, nbytes, ExitStack())[-1]


@cache
def timer_for(device: Device) -> Timer:
    return Timer(device)


def on_host(device: Device) -> AbstractContextManager[None]:
    """For work of the CPU alone. It goes on while another worker times, where a figure does not depend on the CPU."""
    is_independent = device.backend.is_discrete and timer_for(device).stopwatch.method == "timestamps"
    return aside() if is_independent else nullcontext()
