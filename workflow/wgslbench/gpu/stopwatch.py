"""Time batches of runs: by GPU timestamps where they can be believed, else by wall time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wgslbench.gpu import yardsticks
from wgslbench.gpu.backend import MAX_TIMED_PASSES, Pass
from wgslbench.gpu.device import Device
from wgslbench.gpu.executor import Runnable
from wgslbench.kernel.op import Array
from wgslbench.worker.child import tell

# Timestamps with a step between these are rounded, as browsers' are to 100 us. A longer step is a stuck clock.
FINEST_ROUNDING_US, COARSEST_ROUNDING_US = 10, 5_000
# A batch lasts this many times the clock's error, so that its figure is good to a hundredth.
ERRORS_PER_BATCH = 100
LONGEST_BATCH_US = 100_000
_CALIBRATIONS = 4


@dataclass(frozen=True)
class Batch:
    runnable: Runnable
    repeats: int = 1
    after: Runnable | None = None
    """Runs untimed just before, to warm the caches or to evict them."""


class Stopwatch:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.method = "timestamps" if device.info.timestamps else "wall"
        """It turns to "wall" for good at the first timestamp that cannot be right."""
        self._origin: int | None = None
        self._step_ticks = 0
        if device.info.timestamps:
            self._calibrate()

    @property
    def rounding_us(self) -> float:
        """What the timestamps in use are rounded to, or 0 if that is too little to matter."""
        step_us = self._step_ticks * self._device.backend.tick_ns / 1000 if self.method == "timestamps" else 0
        return step_us if step_us >= FINEST_ROUNDING_US else 0

    @property
    def shortest_us(self) -> float:
        """How long a batch must last to dwarf the rounding of timestamps, or the wait that wall time includes."""
        error_us = self._round_trip_us if self.method == "wall" else self.rounding_us
        return min(ERRORS_PER_BATCH * error_us, LONGEST_BATCH_US)

    def once(self, runnable: Runnable) -> float:
        """Run it exactly once, whatever happens to the timestamps, and give a rough figure."""
        if self.method == "wall":
            return self._by_wall(Batch(runnable))
        start = time.perf_counter()
        times_us = self._by_timestamps([Batch(runnable)])
        return times_us[0] if times_us else _since_us(start)

    def time(self, batches: Sequence[Batch]) -> list[float]:
        """Microseconds per run, for each batch. One that is shorter than the rounding reads as one step of it."""
        times_us: list[float] = []
        while self.method == "timestamps" and len(times_us) < len(batches):
            times_us += self._by_timestamps(batches[len(times_us) :][:MAX_TIMED_PASSES])
        return times_us if self.method == "timestamps" else [self._by_wall(batch) for batch in batches]

    def _calibrate(self) -> None:
        """Learn the timestamps' step, from readings that lie further apart than a browser's."""
        batch = Batch(yardsticks.spin(self._device, 1))
        for _ in range(_CALIBRATIONS):
            self._read_ticks([batch])
            time.sleep(0.0003)
        self._by_timestamps([batch])

    def _by_timestamps(self, batches: Sequence[Batch]) -> list[float]:
        """Nothing, if they cannot be right."""
        start = time.perf_counter()
        ticks = self._read_ticks(batches)
        elapsed_us = (ticks[:, 1] - ticks[:, 0]) * self._device.backend.tick_ns / 1000
        # Some devices write no timestamps for an empty pass.
        working = np.array([bool(batch.runnable.dispatches) for batch in batches])
        if fault := self._fault(ticks[working], elapsed_us[working], _since_us(start)):
            tell(f"This device's timestamps {fault}, so times are wall times from here on.")
            self.method = "wall"
            return []
        totals_us = np.where(working, np.maximum(elapsed_us, self.rounding_us), 0)
        return [float(total) / batch.repeats for total, batch in zip(totals_us, batches, strict=True)]

    def _fault(self, ticks: Array, elapsed_us: Array, wall_us: float) -> str | None:
        if (ticks == 0).any():
            return "are zero"
        if (elapsed_us < 0).any():
            return "run backwards"
        if self.rounding_us > COARSEST_ROUNDING_US or ((elapsed_us == 0).any() and not self.rounding_us):
            return "stand still"
        return "run faster than time" if (elapsed_us > 2 * (wall_us + self.rounding_us)).any() else None

    def _read_ticks(self, batches: Sequence[Batch]) -> Array:
        """A beginning and an end for each batch."""
        backend, passes = self._device.backend, []
        for batch in batches:
            passes += [Pass(batch.after.bound)] if batch.after else []
            passes.append(Pass(batch.runnable.bound, batch.repeats, timed=True))
        backend.submit(backend.encode(passes))
        ticks = self._device.read_all(backend.timestamps(), 16 * len(batches)).view(np.int64)
        for tick in filter(None, ticks.tolist()):
            self._origin = self._origin or tick
            self._step_ticks = math.gcd(self._step_ticks, tick - self._origin)
        return ticks.reshape(-1, 2)

    def _by_wall(self, batch: Batch) -> float:
        if batch.after:
            batch.after.submit()
        return self._wall_us([Pass(batch.runnable.bound, batch.repeats)]) / batch.repeats

    @cached_property
    def _round_trip_us(self) -> float:
        """About 100 us in this process, and milliseconds in a browser."""
        return max(100, min(self._wall_us([]) for _ in range(3)))

    def _wall_us(self, passes: Sequence[Pass]) -> float:
        backend = self._device.backend
        commands = backend.encode(passes)
        backend.wait()
        start = time.perf_counter()
        backend.submit(commands)
        backend.wait()
        return _since_us(start)


def _since_us(start: float) -> float:
    return (time.perf_counter() - start) * 1e6
