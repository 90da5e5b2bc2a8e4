"""Fill in the HTML template."""

import json
from collections import defaultdict
from importlib import metadata, util
from pathlib import Path
from typing import Any

import jinja2

from wgslbench.catalog import PEERS
from wgslbench.report.rows import Record, Row, Scope, geomean
from wgslbench.report.summary import by_cause, largest_changes

_FOLDER = Path(__file__).parent


def render(scope: Scope, rows: list[Row]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["figure"] = _figure
    ops = defaultdict(list)
    for row in rows:
        ops[row.best["op"]].append(row)
    peers = {
        name: peer.title
        for name, peer in PEERS.items()
        if any(item["peer"] == name for row in rows for item in row.peers)
    }
    return environment.get_template("report.html").render(
        scope=scope,
        rows=rows,
        ids={row.results: f"case-{number}" for number, row in enumerate(rows)},
        ops=ops,
        peers=peers,
        means={op: _means(members, peers) for op, members in {**ops, "All": rows}.items()},
        causes=by_cause(rows),
        changes=largest_changes(rows),
        furthest=sorted((row for row in rows if row.over_limit), key=lambda row: -(row.over_limit or 0)),
        has_flops=any(row.best["gflops"] for row in rows),
        devices=list({row.results.device: None for row in rows}),
        methods=sorted({item["method"] for row in rows for item in (row.best, *row.peers) if item["time_us"]}),
        version=metadata.version("wgslbench"),
        charts={op: _chart_data(members, rows, peers) for op, members in ops.items()},
        plotly=_plotly_source(),
    )


def _figure(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}{unit}"


def _means(rows: list[Row], peers: dict[str, str]) -> dict[str, Any]:
    return {
        "cases": len(rows),
        "failed": sum(bool(row.failures) for row in rows),
        "over_limit": geomean(row.over_limit for row in rows),
        "default_over_best": geomean(row.default_over_best for row in rows),
        "speedups": [geomean(row.speedup(peer) for row in rows) for peer in ((*peers, None) if peers else ())],
    }


def _chart_data(rows: list[Row], everything: list[Row], peers: dict[str, str]) -> dict[str, Any]:
    """Each series is (case, bytes, microseconds). All ops share the copy curve, which is the denser for it."""

    def series(members: list[Row], column: str) -> list[tuple[str, int, float]]:
        return [(row.best["case_name"], row.best["bytes"], row.best[column]) for row in members if row.best[column]]

    theirs = {
        title: [
            (row.best["case_name"], row.best["bytes"], item["time_us"])
            for row in rows
            for item in row.peers
            if item["peer"] == name and item["time_us"]
        ]
        for name, title in peers.items()
    }
    return {
        "ours": series(rows, "time_us"),
        "copy": series(everything, "copy_us"),
        "peers": theirs,
        "tunables": _effects(rows),
        "roofline": _roofline([row.best for row in rows if row.best["gflops"] and row.best["copy_us"]]),
    }


def _roofline(winners: list[Record]) -> dict[str, Any] | None:
    """Each case is (name, operations per byte, GFLOP/s). The roof is the arithmetic peak, and the best copy's GB/s."""
    if not winners:
        return None
    return {
        "cases": [
            (best["case_name"], best["gflops"] * best["time_us"] * 1000 / best["bytes"], best["gflops"])
            for best in winners
        ],
        "peak": max(best["peak_gflops"] or 0 for best in winners),
        "bandwidth": max(best["bytes"] / best["copy_us"] / 1000 for best in winners),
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


def _plotly_source() -> str:
    """Found without importing plotly, which takes longer than the rest of the report."""
    spec = util.find_spec("plotly")
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
