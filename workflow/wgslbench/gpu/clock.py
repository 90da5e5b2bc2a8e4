"""Keep a GPU at full speed with WebGPU work alone.

Under light load, which includes timing small kernels, a GPU lowers its clock several times over and gives
no sign of it. Saturating it for a quarter of a second restores the clock, and doing so a third of the time
holds it.
"""

import statistics
import time

from wgslbench.gpu import yardsticks
from wgslbench.gpu.device import Device
from wgslbench.gpu.stopwatch import Batch, Stopwatch
from wgslbench.sampling import HARDWARE, is_slowed

BURST_US = 12_000
FIRST_WARM_UP_S = 0.6
MAX_WARM_UP_S = 1.0
# Several times what the largest GPU runs in a burst.
MAX_BURST_WORKGROUPS = 2**21


class Clock:
    def __init__(self, device: Device, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self.method = stopwatch.method
        """Readings by another method do not compare with `full_speed_us`."""
        self.reference = Batch(yardsticks.spin(device, 1), repeats=2)
        readings: list[float] = []
        workgroups, start = 64, time.monotonic()
        while len(readings) < 10 or time.monotonic() - start < FIRST_WARM_UP_S:
            self._burst = yardsticks.spin(device, workgroups)
            submitted = time.monotonic()
            burst_us, reading = stopwatch.time([Batch(self._burst), self.reference])
            readings.append(reading)
            # Timestamps may read too little, so the burst stops growing once the host has to wait long for it.
            waited_us = (time.monotonic() - submitted) * 1e6 - reading * self.reference.repeats
            growth = min(8, BURST_US / max(burst_us, waited_us / 4, 1))
            workgroups = max(1, min(int(workgroups * growth), MAX_BURST_WORKGROUPS))
            repeats = HARDWARE.lasting(stopwatch.shortest_us).repeats(reading) if stopwatch.shortest_us else 2
            self.reference = Batch(self.reference.runnable, repeats)
        self.full_speed_us = statistics.median(readings[-5:])

    def hold(self) -> None:
        """Keep the GPU busy while the host encodes the next samples."""
        self._burst.submit()

    def restore(self) -> None:
        """Load the GPU until the reference kernel runs at full speed, or it seems that it never will."""
        deadline = time.monotonic() + MAX_WARM_UP_S
        while time.monotonic() < deadline:
            _, reading = self._stopwatch.time([Batch(self._burst), self.reference])
            if not is_slowed([reading], self.full_speed_us):
                return
