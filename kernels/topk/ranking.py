"""How threshold.wgsl shares out the counting that ranks its groups' maxima and its candidates."""

import math
from dataclasses import dataclass

from wgslbench.kernel import ceil_div

from ..common.sizes import WARP, clamp, power_above, power_below
from .task import BLOCK

# A tally has ten bits for a share's candidates, and its other 22 must hold all elements.
MAX_SHARED_CAPACITY, MAX_SHARED_LENGTH = 2**10 - 1, 2**21
# Up to this k, one workgroup ranks a row's candidates as quickly as several. Beyond it, each takes about so many.
MAX_UNSHARED_K, SHARE_RESULTS = 32, 4
# About so many threads rank the groups. More spend longer on starting, and on summing their counts, than they save.
GROUP_RANKERS = 128
# The blocks that a thread counts without a loop.
MAX_USUAL_BLOCKS = 4


@dataclass(frozen=True)
class Ranking:
    k: int
    groups: int
    threads: int
    """Of a row."""
    most_shares: int
    is_busy: bool
    has_subgroups: bool

    @property
    def has_spare_threads(self) -> bool:
        """Whether several may count for one entry."""
        return self.has_subgroups and not self.is_busy

    @property
    def candidates(self) -> float:
        """On random data, they are as many as it takes to reach k different groups.

        Where latency counts, the row with the most sets the time. So this is then well above the mean.
        """
        misses = [reached / self.groups for reached in range(min(self.k, self.groups))]
        mean, variance = sum(1 / (1 - miss) for miss in misses), sum(miss / (1 - miss) ** 2 for miss in misses)
        return mean + (0 if self.is_busy else 3 * math.sqrt(variance))

    @property
    def shares(self) -> int:
        return 1 if self.k <= MAX_UNSHARED_K else power_below(min(self.most_shares, self.k / SHARE_RESULTS))

    @property
    def threads_per_rank(self) -> int:
        if not self.has_spare_threads:
            return 1
        # By chance, a share has more than its due.
        due = self.candidates / self.shares
        ranked = due + (self.shares > 1) * math.sqrt(due)
        return min(power_below(self.threads / ranked), power_above(self.candidates / BLOCK), WARP)

    def constants(self, capacity: int) -> dict[str, int]:
        per_rank, per_group_rank = self.threads_per_rank, clamp(GROUP_RANKERS // self.groups, 2, 4)
        steps = min(ceil_div(round(self.candidates), BLOCK * per_rank), capacity // (BLOCK * per_rank))
        return {
            "GROUPS": self.groups,
            "CAPACITY": capacity,
            "SHARES": self.shares,
            "THREADS_PER_RANK": per_rank,
            "USUAL_BLOCKS": min(steps, MAX_USUAL_BLOCKS) * per_rank,
            "THREADS_PER_GROUP_RANK": min(
                per_group_rank if self.has_spare_threads else 1, self.threads // self.groups, self.groups // BLOCK
            ),
        }
