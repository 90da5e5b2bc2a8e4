"""Compare each case with what the previous report showed for its device."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wgslbench.store.files import read_note, write_note

# Separate runs differ by more than the samples of one do, as buffers land elsewhere. A CPU is also shared.
FLOOR = {"hardware": 0.06, "software": 0.5}
SIGMAS = 3


@dataclass(frozen=True)
class Change:
    kind: str
    """One of new, same, faster, slower, broke and fixed."""
    before_us: float | None = None
    ratio: float = 1.0
    """The time now over the time before."""


def classify(before: dict[str, Any] | None, now: dict[str, Any], software: bool) -> Change:
    if before is None:
        return Change("new")
    if before["failed"] != now["failed"]:
        return Change("broke" if now["failed"] else "fixed", before["time_us"])
    if not before["time_us"] or not now["time_us"]:
        return Change("same")
    ratio = now["time_us"] / before["time_us"]
    noise = math.hypot(before["noise"] or 0, now["noise"] or 0)
    margin = 1 + max(FLOOR["software" if software else "hardware"], SIGMAS * noise)
    if 1 / margin <= ratio <= margin or before["suspect"] or now["suspect"]:
        return Change("same", before["time_us"], ratio)
    return Change("slower" if ratio > 1 else "faster", before["time_us"], ratio)


class Baseline:
    """What reports have shown. Several reports of one run all compare with the run before."""

    def __init__(self, path: Path, run: str) -> None:
        self._path, self._run = path, run
        self._shown: dict[str, Any] = read_note(path) or {}

    def compare(self, best: dict[str, Any], software: bool) -> Change:
        """`best` is a row of the view of that name. It becomes what was last shown."""
        key = json.dumps([best["device"], best["op"], best["case_name"]])
        last = self._shown.get(key, {})
        before = last.get("before" if last.get("run") == self._run else "now")
        now = {"failed": bool(best["failed_points"]), **{name: best[name] for name in ("time_us", "noise", "suspect")}}
        self._shown[key] = {"run": self._run, "before": before, "now": now}
        return classify(before, now, software)

    def save(self) -> None:
        write_note(self._path, self._shown)
