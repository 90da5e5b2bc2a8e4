"""The few lines that a run ends with."""

import math
from collections import defaultdict

from wgslbench.report.changes import KINDS
from wgslbench.report.rows import Row, Scope, geomean

MAX_LINES = 5


def by_cause(rows: list[Row]) -> dict[tuple[str, str], list[Row]]:
    """Failing cases, grouped by status and message: one broken line usually fails many."""
    causes = defaultdict(list)
    for row in rows:
        if row.failures:
            causes[row.shown["status"], row.shown["message"]].append(row)
    return causes


def gravest_changes(rows: list[Row]) -> list[Row]:
    """By kind, and then the largest first."""
    changed = [row for row in rows if row.change.kind not in ("same", "new")]
    return sorted(changed, key=lambda row: (min(map(KINDS.index, row.change.kinds)), -abs(math.log(row.change.ratio))))


def summarise(scope: Scope, rows: list[Row], is_cached: bool) -> str:
    """`is_cached` gives it for a later run with nothing to do."""
    causes, ran = by_cause(rows), 0 if is_cached else scope.ran
    counts = {"ran": ran, "cached": len(rows) - ran, "failed": sum(map(len, causes.values()))}
    notes = {
        "unsupported": sum(row.best["status"] == "unsupported" for row in rows),
        "timed on a slowed device": sum(bool(row.best["suspect"]) for row in rows),
    }
    counts |= {name: count for name, count in notes.items() if count}
    lines = [f"Not checked with Chrome's compiler: {scope.dawn_absence}"] if scope.dawn_absence else []
    lines += [f"{len(rows)} cases: {', '.join(f'{name} {count}' for name, count in counts.items())}"]
    for (status, message), failed in list(causes.items())[:MAX_LINES]:
        others = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
        lines.append(f"  {status}: {failed[0].op} {failed[0].title}{others}: {message}")
    if len(causes) > MAX_LINES:
        lines.append(f"  and {len(causes) - MAX_LINES} more causes")
    if not causes and all(row.best["status"] == "unsupported" for row in rows):
        lines.append(f"  nothing passed, since no case could run: {rows[0].best['message']}")
    moved = [row for row in rows if row.change.has_moved and row.timeline[0]["run"] == scope.run and not is_cached]
    for row in gravest_changes(moved)[:MAX_LINES]:
        times = f"{row.change.before_us:,.1f} -> {row.best['time_us']:,.1f} us"
        lines.append(f"  {row.change.kind}: {row.op} {row.title}: {times}")
    if over_limit := geomean(row.over_limit for row in rows):
        devices = "; ".join(sorted({row.best["device"] for row in rows}))
        limit = "the hardware's least time" if any(row.best["gflops"] for row in rows) else "a copy's time"
        lines.append(f"{over_limit:.2f}x {limit} (geometric mean) on {devices}")
    lines += scope.against_baseline.lines() if scope.against_baseline else []
    return "\n".join([*lines, f"Report: reports/{scope.preset}.html"])
