"""Fill in the HTML template."""

import json
from collections import Counter, defaultdict
from importlib import metadata, util
from pathlib import Path
from typing import Any

import jinja2

from wgslbench.catalog import PEERS
from wgslbench.report.changes import KINDS
from wgslbench.report.charts import chart_data
from wgslbench.report.details import ProgramOf, details
from wgslbench.report.models import models
from wgslbench.report.rows import Row, Scope, geomean
from wgslbench.report.summary import by_cause, gravest_changes

_FOLDER = Path(__file__).parent / "web"


def render(scope: Scope, rows: list[Row], program_of: ProgramOf) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "fromjson": json.loads}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    ops = defaultdict(list)
    for row in rows:
        ops[row.op].append(row)
    timed_peers = {item["peer"] for row in rows for item in row.peers}
    peers = {name: peer.title for name, peer in PEERS.items() if name in timed_peers}
    gate = scope.against_baseline
    return environment.get_template("report.html").render(
        scope=scope,
        rows=rows,
        by_name={(row.op, row.title): row for row in rows},
        verdicts={(each.op, each.case): each for each in gate.comparisons} if gate else {},
        peers=peers,
        means=[(op, _means(members, peers)) for op, members in ops.items()],
        overall=_means(rows, peers),
        models=models(rows),
        causes=by_cause(rows),
        changes=_changes(rows),
        furthest=sorted((row for row in rows if row.over_limit), key=lambda row: -(row.over_limit or 0)),
        losses=sorted((row for row in rows if row.loses), key=lambda row: row.speedup() or 0),
        has_flops=any(row.best["gflops"] for row in rows),
        devices=list({row.key[0]: row.device for row in rows}.values()),
        methods=sorted({item["method"] for row in rows for item in (row.best, *row.peers) if item["time_us"]}),
        version=metadata.version("wgslbench"),
        charts=chart_data(ops, peers),
        details=details(rows, program_of),
        source=lambda name: (_FOLDER / name).read_text(encoding="utf-8"),
        plotly=_plotly_source(),
    )


def _figure(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}{unit}"


def _changes(rows: list[Row]) -> dict[str, Any]:
    """Those of the last build that changed any of these cases, and the slowdowns that stand from earlier ones."""
    build = max((row.timeline[0] for row in rows), key=lambda entry: entry["built_at"])
    latest = [row for row in rows if row.timeline[0]["built_at"] == build["built_at"]]
    earlier = [row for row in rows if row.timeline[0]["built_at"] < build["built_at"]]
    counts = Counter(kind for row in latest for kind in row.change.kinds)
    return {
        "build": build,
        "is_first": counts["new"] == len(rows),
        "counts": {kind: counts[kind] for kind in KINDS if counts[kind]},
        "has_times": any(row.change.before_us for row in latest),
        "latest": gravest_changes(latest),
        "still_slower": [row for row in gravest_changes(earlier) if "slower" in row.change.kinds],
    }


def _means(rows: list[Row], peers: dict[str, str]) -> dict[str, Any]:
    return {
        "cases": len(rows),
        "names": len({row.key[1:3] for row in rows}),
        "failed": sum(bool(row.failures) for row in rows),
        "over_limit": geomean(row.over_limit for row in rows),
        "default_over_best": geomean(row.default_over_best for row in rows),
        "speedups": {title: geomean(row.speedup(peer) for row in rows) for peer, title in peers.items()},
        "speedup": geomean(row.speedup() for row in rows),
    }


def _plotly_source() -> str:
    """Found without importing plotly, which takes longer than the rest of the report."""
    spec = util.find_spec("plotly")
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
