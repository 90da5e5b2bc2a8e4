"""Which workgroups of a dispatch log their accesses."""

import random
from dataclasses import dataclass

# All workgroups of a dispatch with at most this many threads are watched, and else about so many threads.
WHOLE_THREADS, SAMPLED_THREADS = 2**16, 2**13
_LEAST_WORKGROUPS = 8
_NEVER = 2**31


@dataclass(frozen=True)
class Sample:
    """The first and last `edge` workgroups, and two neighbours in every `period`, which starts `phase` early."""

    edge: int
    period: int
    phase: int
    slots: int
    """At least as many as are watched."""

    @staticmethod
    def first(workgroups: int, threads: int) -> "Sample":
        is_whole = workgroups * threads <= WHOLE_THREADS
        return Sample.of(workgroups, workgroups if is_whole else max(SAMPLED_THREADS // threads, _LEAST_WORKGROUPS))

    @staticmethod
    def of(workgroups: int, wanted: int) -> "Sample":
        """About `wanted` of the workgroups, and at least the first and the last."""
        if max(wanted, 2) >= workgroups:
            return Sample(workgroups, _NEVER, 2, workgroups)
        edge = max(wanted // 4, 1)
        if (pairs := wanted // 2 - edge - 1) < 1:
            return Sample(edge, _NEVER, 2, 2 * edge)
        # Odd, so that the pairs fall on different columns of a grid.
        period = min(workgroups // pairs + 1, _NEVER) | 1
        return Sample(edge, period, random.Random(workgroups).randrange(period), 2 * (edge + pairs + 1))
