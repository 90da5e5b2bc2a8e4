"""Read what a report shows from the database."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import duckdb

from wgslbench.kernel.program import Program
from wgslbench.report.changes import Baseline, Change
from wgslbench.report.gate import Verdicts
from wgslbench.stages.builder import Builder
from wgslbench.stages.results import Results
from wgslbench.store.measurements import FAILURES

Record = dict[str, Any]


@dataclass(frozen=True)
class Scope:
    preset: str
    filters: dict[str, str]
    preset_size: int
    results: list[Results]
    against_baseline: Verdicts | None

    @property
    def dawn_absence(self) -> str | None:
        return next(filter(None, (each.dawn_absence for each in self.results)), None)


@dataclass(frozen=True)
class Row:
    """One case."""

    results: Results
    best: Record
    points: list[Record]
    peers: list[Record]
    change: Change
    program: Program | None
    """Of the point that is shown in full."""

    @property
    def failures(self) -> list[Record]:
        return [point for point in self.points if point["status"] in FAILURES]

    @property
    def shown(self) -> Record:
        """The first failing point, or else the best."""
        return next(iter(self.failures), self.best)

    @property
    def passing_points(self) -> int:
        return sum(point["status"] == "pass" for point in self.points)

    @property
    def over_limit(self) -> float | None:
        return _ratio(self.best["time_us"], self.best["limit_us"])

    @property
    def has_run(self) -> bool:
        return any(row and row["run"] == self.results.workspace.context.run for row in self.results.rows)

    @property
    def default_over_best(self) -> float | None:
        return _ratio(
            next((point["time_us"] for point in self.points if point["is_default"]), None), self.best["time_us"]
        )

    def speedup(self, peer: str | None = None) -> float | None:
        """Over one peer, or over the fastest that gave the right answer."""
        times = [row["time_us"] for row in self.peers if row["time_us"] and peer in (None, row["peer"])]
        return _ratio(min(times, default=None), self.best["time_us"])

    @property
    def spec(self) -> str:
        return json.dumps(self.results.case.spec.model_dump(by_alias=True, exclude_unset=True), ensure_ascii=False)


def geomean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None


def load_rows(builder: Builder, scope: Scope, baseline: Baseline) -> list[Row]:
    with duckdb.connect(builder.workspace.database, read_only=True) as connection:
        best, points, peers = (_by_case(connection.table(name)) for name in ("buckets", "results", "peers"))
    rows = []
    for results in scope.results:
        key = (results.device.label, results.op, results.case.title)
        change = baseline.compare(best[key][0], results.device.software)
        plan = next((point for point in points[key] if point["status"] in FAILURES), best[key][0])["plan"]
        program = builder.programs(results.plans)[plan] if plan and results.plans else None
        rows.append(Row(results, best[key][0], points[key], peers[key], change, program))
    return rows


def _by_case(relation: duckdb.DuckDBPyRelation) -> dict[tuple[str, str, str], list[Record]]:
    grouped = defaultdict(list)
    for values in relation.fetchall():
        record = dict(zip(relation.columns, values, strict=True))
        if record["bucket"]:
            record["case_name"] += f" [{record['bucket']}]"
        grouped[record["device"], record["op"], record["case_name"]].append(record)
    return grouped


def _ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None
