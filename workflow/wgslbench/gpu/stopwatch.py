"""Time batches of runs: by GPU timestamps where the device has them, else by wall time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import wgpu

from wgslbench.gpu.device import Device
from wgslbench.gpu.executor import Runnable

_MAX_BATCHES = 1024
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
        if device.info.timestamps:
            self._queries = device.wgpu.create_query_set(type="timestamp", count=2 * _MAX_BATCHES)
            usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
            self._ticks = device.wgpu.create_buffer(size=16 * _MAX_BATCHES, usage=usage)

    def time(self, batches: Sequence[Batch]) -> list[float]:
        """Microseconds per run, for each batch."""
        if not self._device.info.timestamps:
            return [self._by_wall(batch) for batch in batches]
        starts = range(0, len(batches), _MAX_BATCHES)
        return [time_us for start in starts for time_us in self._by_timestamps(batches[start : start + _MAX_BATCHES])]

    def _by_timestamps(self, batches: Sequence[Batch]) -> list[float]:
        encoder = self._device.wgpu.create_command_encoder()
        for index, batch in enumerate(batches):
            if batch.after:
                batch.after.encode(encoder)
            writes = {
                "query_set": self._queries,
                "beginning_of_pass_write_index": 2 * index,
                "end_of_pass_write_index": 2 * index + 1,
            }
            batch.runnable.encode(encoder, batch.repeats, writes)
        encoder.resolve_query_set(self._queries, 0, 2 * len(batches), self._ticks, 0)
        self._device.submit(encoder)
        ticks = self._device.read_all(self._ticks, 16 * len(batches)).view(np.int64)
        elapsed_us = (ticks[1::2] - ticks[::2]) * self._device.tick_ns / 1000
        return [float(total) / batch.repeats for total, batch in zip(elapsed_us, batches, strict=True)]

    def _by_wall(self, batch: Batch) -> float:
        repeats = batch.repeats * (_WALL_STRETCH if batch.repeats > 1 else 1)
        if batch.after:
            batch.after.submit()
        encoder = self._device.wgpu.create_command_encoder()
        batch.runnable.encode(encoder, repeats)
        commands = encoder.finish()
        self._device.wait()
        start = time.perf_counter()
        self._device.wgpu.queue.submit([commands])
        self._device.wait()
        return (time.perf_counter() - start) * 1e6 / repeats
