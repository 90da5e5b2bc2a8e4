"""When to stop sampling, and which samples to believe. Pure arithmetic, shared with the peers."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

# A reference kernel that takes this much longer than at full speed means a slowed device.
SLOWED = 1.08
# Of a batch that is lengthened for a poor clock.
MOST_REPEATS = 16384


@dataclass(frozen=True)
class Budget:
    batch_us: float
    """Runs go back to back until a batch lasts this long, so that the cost of timing it is negligible."""
    max_repeats: int
    min_samples: int
    precision: float
    """The relative standard error of the median at which a figure is stable."""
    seconds: float
    """Sampling ends after this long, once there are `min_samples`."""
    reported_samples: int = 3
    """A figure that is reported is not stable with fewer."""

    def repeats(self, estimate_us: float) -> int:
        return max(1, min(self.max_repeats, math.ceil(self.batch_us / max(estimate_us, 1e-3))))

    def lasting(self, shortest_us: float) -> "Budget":
        """For a clock that cannot time a batch shorter than this."""
        if not shortest_us:
            return self
        return replace(self, batch_us=max(self.batch_us, shortest_us), max_repeats=MOST_REPEATS)


# A GPU's batches of a short kernel fall on levels some percent apart, and most of five may share an unusual one.
HARDWARE = Budget(batch_us=1000, max_repeats=128, min_samples=5, precision=0.004, seconds=0.4, reported_samples=25)
SOFTWARE = Budget(batch_us=1000, max_repeats=8, min_samples=1, precision=0.05, seconds=0.03)


def spread(samples: Sequence[float]) -> float:
    """The relative standard deviation, estimated from the median absolute deviation to shrug off outliers."""
    middle = statistics.median(samples)
    return 1.4826 * statistics.median(abs(sample - middle) for sample in samples) / middle if middle else 0.0


def is_slowed(reference_us: Sequence[float], full_speed_us: float) -> bool:
    """A slowed device is steady, so noise cannot reveal it: only a kernel whose time is known can."""
    return max(reference_us) > full_speed_us * SLOWED


@dataclass
class Series:
    """The samples of one subject."""

    trusted: list[float] = field(default_factory=list)
    slowed: list[float] = field(default_factory=list)

    def add(self, time_us: float, slowed: bool = False) -> None:
        (self.slowed if slowed else self.trusted).append(time_us)

    def is_done(self, budget: Budget, elapsed_s: float, reported: bool = False) -> bool:
        count = len(self.trusted)
        if count < budget.min_samples:
            return len(self.slowed) >= 2 * budget.min_samples
        enough = budget.reported_samples if reported else 3
        stable = count >= enough and 1.2533 * spread(self.trusted) / math.sqrt(count) <= budget.precision
        return stable or elapsed_s >= budget.seconds

    @property
    def suspect(self) -> bool:
        """True if the device was slowed nearly throughout."""
        return len(self.trusted) < min(3, len(self.slowed))

    @property
    def median(self) -> float:
        return statistics.median(self.trusted or self.slowed)

    @property
    def noise(self) -> float | None:
        samples = self.trusted or self.slowed
        return spread(samples) if len(samples) > 1 else None
