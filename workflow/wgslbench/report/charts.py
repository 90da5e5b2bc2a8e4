"""The data that charts.js draws."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from wgslbench.report.rows import Row, geomean


def chart_data(ops: Mapping[str, list[Row]], peers: Mapping[str, str]) -> dict[str, Any]:
    rows = [row for members in ops.values() for row in members]
    timed = {op: members for op, members in ops.items() if any(row.best["time_us"] for row in members)}
    return {
        "ops": [_of_op(op, members, peers) for op, members in timed.items()],
        # All ops share the copy curve, which is the denser for it.
        "copy": _series(rows, "copy_us"),
        "ranges": _ranges(rows),
    }


def _of_op(op: str, rows: list[Row], peers: Mapping[str, str]) -> dict[str, Any]:
    theirs = {
        title: [
            (row.title, row.best["bytes"], item["time_us"])
            for row in rows
            for item in row.peers
            if item["peer"] == name and item["time_us"]
        ]
        for name, title in peers.items()
    }
    return {
        "op": op,
        "ours": _series(rows, "time_us"),
        "peers": theirs,
        "tunables": _effects(rows),
        "roofline": _roofline([row for row in rows if row.best["gflops"] and row.best["copy_us"]]),
    }


def _series(rows: list[Row], column: str) -> list[tuple[str, int, float]]:
    """Each case's name, bytes and microseconds."""
    return [(row.title, row.best["bytes"], row.best[column]) for row in rows if row.best[column]]


def _ranges(rows: list[Row]) -> dict[str, Any]:
    """For each bucket of each range: its sizes, with their times and the copy's. Bytes stand for several dims."""
    ranges: dict[str, Any] = {}
    for row in (row for row in rows if row.best["bucket"] and row.best["time_us"]):
        dim, *others = json.loads(row.best["sizes"])
        times = [
            (item["bytes"] if others else json.loads(item["sizes"])[dim], item["time_us"], item["copy_us"])
            for item in (row.best, *row.sizes)
        ]
        chart = ranges.setdefault(f"{row.op}/{row.best['case_name']}", {"dim": None if others else dim, "buckets": []})
        chart["buckets"].append((row.best["bucket"], sorted(times)))
    return ranges


def _roofline(rows: list[Row]) -> dict[str, Any] | None:
    """Each case is (name, operations per byte, GFLOP/s). The roof is the arithmetic peak, and the best copy's GB/s."""
    if not (winners := {row.title: row.best for row in rows}):
        return None
    return {
        "cases": [
            (title, best["gflops"] * best["time_us"] * 1000 / best["bytes"], best["gflops"])
            for title, best in winners.items()
        ],
        "peak": max(best["peak_gflops"] or 0 for best in winners.values()),
        "bandwidth": max(best["bytes"] / best["copy_us"] / 1000 for best in winners.values()),
    }


def _effects(rows: list[Row]) -> dict[str, dict[str, float | None]]:
    """For each tunable's values: the best time with that value over the best with any, where there is a choice."""
    ratios: dict[str, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        times: dict[str, dict[Any, float]] = defaultdict(dict)
        for point in sorted((point for point in row.points if point["time_us"]), key=lambda point: -point["time_us"]):
            for name, value in json.loads(point["point"]).items():
                times[name][value if isinstance(value, str) else json.dumps(value)] = point["time_us"]
        for name, by_value in times.items():
            for value, time_us in by_value.items() if len(by_value) > 1 else ():
                ratios[name][value].append(time_us / min(by_value.values()))
    return {
        name: {f"{value} (n={len(found)})": geomean(found) for value, found in sorted(by_value.items())}
        for name, by_value in ratios.items()
    }
