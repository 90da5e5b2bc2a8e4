"""What a case's last change was, from its entries in the timeline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from wgslbench.store.measurements import Row as Record

# Separate runs differ by more than the samples of one do, as buffers land elsewhere. A CPU is also shared.
FLOOR = {"hardware": 0.06, "software": 0.5}
SIGMAS = 3
KINDS = ("broke", "slower", "fixed", "faster", "new")


@dataclass(frozen=True)
class Change:
    kinds: tuple[str, ...] = ()
    """A case that is fixed may also be faster or slower."""
    before_us: float | None = None
    """None if there are no two times to compare."""
    ratio: float = 1.0
    """The time now over the time before."""

    @property
    def kind(self) -> str:
        return ", ".join(self.kinds) or "same"

    @property
    def has_moved(self) -> bool:
        return "faster" in self.kinds or "slower" in self.kinds


def classify(before: Record, now: Record, software: bool) -> Change:
    kinds = () if before["failed"] == now["failed"] else ("broke",) if now["failed"] else ("fixed",)
    if now["failed"] or not (before["time_us"] and now["time_us"]):
        return Change(kinds)
    ratio = now["time_us"] / before["time_us"]
    noise = math.hypot(before["noise"] or 0, now["noise"] or 0)
    margin = 1 + max(FLOOR["software" if software else "hardware"], SIGMAS * noise)
    if 1 / margin <= ratio <= margin or before["suspect"] or now["suspect"]:
        return Change(kinds, before["time_us"], ratio)
    return Change((*kinds, "slower" if ratio > 1 else "faster"), before["time_us"], ratio)


def last_change(timeline: Sequence[Record], software: bool) -> Change:
    """`timeline` has the latest entry first."""
    now, *earlier = timeline
    if not earlier:
        return Change(("new",))
    # Measuring a plan again with the same result takes nothing back.
    while len(earlier) > 1 and earlier[0]["plan"] == now["plan"] and not classify(earlier[0], now, software).kinds:
        del earlier[0]
    # A failed build in between hides no slowdown.
    sound = (entry for entry in earlier if entry["time_us"] and not (entry["failed"] or entry["suspect"]))
    return classify(next(sound, earlier[0]) | {"failed": earlier[0]["failed"]}, now, software)
