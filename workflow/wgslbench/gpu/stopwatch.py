"""Time batches of runs: by GPU timestamps where the device has them, else by wall time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wgslbench.gpu.backend import MAX_TIMED_PASSES, Pass
from wgslbench.gpu.device import Device
from wgslbench.gpu.executor import Runnable

# Submitting and waiting costs about 100 us, which a wall-timed batch must dwarf.
_WALL_STRETCH = 16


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

    def time(self, batches: Sequence[Batch]) -> list[float]:
        """Microseconds per run, for each batch."""
        if not self._device.info.timestamps:
            return [self._by_wall(batch) for batch in batches]
        starts = range(0, len(batches), MAX_TIMED_PASSES)
        return [
            time_us for start in starts for time_us in self._by_timestamps(batches[start : start + MAX_TIMED_PASSES])
        ]

    def _by_timestamps(self, batches: Sequence[Batch]) -> list[float]:
        backend, passes = self._device.backend, []
        for batch in batches:
            passes += [Pass(batch.after.bound)] if batch.after else []
            passes.append(Pass(batch.runnable.bound, batch.repeats, timed=True))
        backend.submit(backend.encode(passes))
        ticks = self._device.read_all(backend.timestamps(), 16 * len(batches)).view(np.int64)
        elapsed_us = (ticks[1::2] - ticks[::2]) * backend.tick_ns / 1000
        return [float(total) / batch.repeats for total, batch in zip(elapsed_us, batches, strict=True)]

    def _by_wall(self, batch: Batch) -> float:
        repeats = batch.repeats * (_WALL_STRETCH if batch.repeats > 1 else 1)
        if batch.after:
            batch.after.submit()
        commands = self._device.backend.encode([Pass(batch.runnable.bound, repeats)])
        self._device.wait()
        start = time.perf_counter()
        self._device.backend.submit(commands)
        self._device.wait()
        return (time.perf_counter() - start) * 1e6 / repeats
