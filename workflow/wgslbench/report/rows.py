"""Read what a report shows from the database."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import duckdb

from wgslbench.report.changes import Change, last_change
from wgslbench.report.gate import Verdicts
from wgslbench.store.measurements import FAILURES
from wgslbench.store.measurements import Row as Record

MAX_TIMELINE = 20
Key = tuple[str, str, str, str | None]
"""A row's device, op, case and bucket."""

# Besides the latest entries, the last sound time before the present one, however many failures followed it.
_TIMELINE = f"""
    SELECT *, status IN {FAILURES} AS failed FROM timeline
    WINDOW latest AS (PARTITION BY device, op, case_name, bucket ORDER BY built_at DESC)
    QUALIFY row_number() OVER latest <= {MAX_TIMELINE}
        OR NOT failed AND count(*) FILTER (NOT failed) OVER latest <= 2
    ORDER BY built_at DESC
"""
_QUERIES = (
    "FROM buckets JOIN (SELECT op, case_name, file, spec, occurrences FROM cases) USING (op, case_name)",
    "SELECT device, op, case_name, bucket, point, route, plan, status, message, picture, is_default, is_winner,"
    " time_us, cold_us, noise, max_error FROM results",
    "FROM peers",
    _TIMELINE,
    "FROM sizes WHERE is_winner AND time_us IS NOT NULL",
)


@dataclass(frozen=True)
class Scope:
    preset: str
    filters: Mapping[str, str]
    preset_size: int
    keys: list[Key]
    run: str
    ran: int
    """How many of the cases this run measured."""
    dawn_absence: str | None = None
    against_baseline: Verdicts | None = None


@dataclass(frozen=True, eq=False)
class Row:
    """One case, or one bucket of a range."""

    key: Key
    device: Record
    best: Record
    points: list[Record]
    peers: list[Record]
    timeline: list[Record]
    """The latest entry first."""
    sizes: list[Record]
    """The other sizes at which a bucket's winner was timed."""

    @property
    def op(self) -> str:
        return self.key[1]

    @property
    def title(self) -> str:
        _, _, name, bucket = self.key
        return f"{name} [{bucket}]" if bucket else name

    @cached_property
    def anchor(self) -> str:
        """Made of names, so that a link outlasts a rebuild."""
        return f"{quote(self.op, safe='')}/{quote(self.title, safe='')}"

    @cached_property
    def change(self) -> Change:
        return last_change(self.timeline, self.device["software"])

    @cached_property
    def failures(self) -> list[Record]:
        return [point for point in self.points if point["status"] in FAILURES]

    @property
    def shown(self) -> Record:
        """The first failing point, or else the best."""
        return next(iter(self.failures), self.best)

    @property
    def routes(self) -> str:
        """Those that fail, or else the best one."""
        return ", ".join(dict.fromkeys(point["route"] for point in self.failures or [self.best] if point["route"]))

    @property
    def passing_points(self) -> int:
        return sum(point["status"] == "pass" for point in self.points)

    @property
    def over_limit(self) -> float | None:
        return ratio(self.best["time_us"], self.best["limit_us"])

    @property
    def default_over_best(self) -> float | None:
        default_us = next((point["time_us"] for point in self.points if point["is_default"]), None)
        return ratio(default_us, self.best["time_us"])

    @property
    def best_peer(self) -> Record | None:
        """The fastest that gave the right answer."""
        return min((peer for peer in self.peers if peer["time_us"]), key=lambda peer: peer["time_us"], default=None)

    def speedup(self, peer: str | None = None) -> float | None:
        """Over one peer, or over the best."""
        theirs = next((each for each in self.peers if each["peer"] == peer), None) if peer else self.best_peer
        return ratio(theirs["time_us"], self.best["time_us"]) if theirs else None

    @property
    def loses(self) -> bool:
        return (self.speedup() or 1) < 1


def geomean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


def load_rows(database: Path, keys: list[Key]) -> list[Row]:
    with duckdb.connect(database, read_only=True) as connection:
        devices = {record["device"]: record for record in _records(connection, "FROM devices")}
        best, *others = (_by_key(_records(connection, query)) for query in _QUERIES)
    return [Row(key, devices[key[0]], best[key][0], *(table[key] for table in others)) for key in keys]


def _records(connection: duckdb.DuckDBPyConnection, query: str) -> list[Record]:
    columns = [column[0] for column in connection.execute(query).description]
    return [dict(zip(columns, values, strict=True)) for values in connection.fetchall()]


def _by_key(records: list[Record]) -> dict[Key, list[Record]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record["device"], record["op"], record["case_name"], record["bucket"]].append(record)
    return grouped
