"""Which rows of the history hold for a case as it is now."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from wgslbench.catalog import PEERS
from wgslbench.spec.listing import ListedCase
from wgslbench.stages.values import Contract, Data, Plans, PointSummary, to_json
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import digest
from wgslbench.store.measurements import FAILURES, Row
from wgslbench.store.workspace import Workspace, harness_digest


@dataclass(frozen=True)
class Tuning:
    budget: int | None = None
    by_cold: bool = False
    profile: str = ""


@dataclass(frozen=True, eq=False)
class Results:
    """A case on a device: its points, and what has been measured of them. After a measurement, make a new one."""

    workspace: Workspace
    case: ListedCase
    device: DeviceInfo
    tuning: Tuning
    contract: Contract | None
    """None, like the next two, if that stage or one before it failed. The points then say why."""
    plans: Plans | None
    data: Data | None
    points: list[PointSummary]
    wants_more_points: bool = False
    """A search has budget left."""
    dawn_absence: str | None = None
    """Why Chrome's compiler has not seen the programs."""

    @property
    def op(self) -> str:
        return self.contract.op if self.contract else self.case.op_as_listed

    @cached_property
    def problem_key(self) -> str:
        """Covers all that a measurement depends on, but for the program and what the check reads."""
        given = self.contract and (self.contract.problem, self.contract.flops is not None)
        names = self.device.key, self.case.folder, self.op, self.case.name
        # The data of a bucket's other sizes is made as it is needed.
        others = self.case.whole and self.case.whole.spec.model_dump_json(
            include={"inputs", "outputs", "attrs", "args"}
        )
        return digest(harness_digest(), names, to_json((given, self.data)), self.case.timed, others)

    @cached_property
    def race(self) -> str:
        """A winner is the winner among certain programs."""
        programs = sorted({point.plan for point in self.points if point.plan})
        return digest(self.problem_key, programs, self.tuning.by_cold)

    def subject(self, point: PointSummary) -> str:
        # A comment moves the line that a message names, and that is no new result.
        return digest(self.problem_key, point.plan, point.status, re.sub(r":\d+", "", point.message or ""))

    def peer_subject(self, peer: str) -> str:
        return digest(self.problem_key, peer, PEERS[peer].versions)

    @cached_property
    def rows(self) -> list[Row | None]:
        """For each point. An undo brings back the figures of the race that its programs last ran."""
        valid = [self._valid(self.subject(point)) for point in self.points]
        raced_at = max((row["measured_at"] for rows in valid for row in rows if row["race"] == self.race), default=None)

        def counts(row: Row) -> bool:
            is_disproof = row["conclusive"] and row["status"] in FAILURES
            return not raced_at or row["measured_at"] <= raced_at or is_disproof

        return [next(filter(counts, rows), next(iter(rows), None)) for rows in valid]

    @property
    def final_rows(self) -> dict[str, Row]:
        """By program, for those that need not be measured."""
        pairs = zip(self.points, self.rows, strict=True)
        return {point.plan: row for point, row in pairs if point.plan and row and self.is_final(row)}

    def peer_row(self, peer: str) -> Row | None:
        return next(iter(self._valid(self.peer_subject(peer))), None)

    def lacks(self, peer: str, again: bool = False) -> bool:
        """A peer needs the reference, and is timed only where we are."""
        is_wanted = self.data and self.contract and self.contract.problem.nbytes
        return bool(is_wanted) and (again or not self.is_final(self.peer_row(peer)))

    @cached_property
    def winner(self) -> str | None:
        return next((row["plan"] for row in self.rows if row and row["is_winner"] and row["race"] == self.race), None)

    @property
    def is_complete(self) -> bool:
        """Every point has an outcome to show."""
        rows = list(filter(None, self.rows))
        has_raced = any(row["race"] == self.race for row in rows) or not any(row["time_us"] for row in rows)
        return len(rows) == len(self.points) and has_raced

    @property
    def is_settled(self) -> bool:
        """Nothing is left to measure or to record."""
        has_winner = self.winner or not any(row and row["time_us"] for row in self.rows)
        is_done = all(map(self.is_final, self.rows)) and all(map(self.is_recorded, self.points))
        return bool(has_winner) and is_done and not self.wants_more_points

    def is_final(self, row: Row | None) -> bool:
        """After a timeout, a crash or a slowed device, the next run tries again."""
        return bool(row and (row["conclusive"] or row["run"] == self.workspace.context.run))

    def is_recorded(self, point: PointSummary) -> bool:
        return any(row["point"] == point.identity["point"] for row in self._valid(self.subject(point)))

    @property
    def statuses(self) -> set[str]:
        return {row["status"] for row in self.rows if row}

    def _valid(self, subject: str) -> list[Row]:
        """The latest first."""
        workspace = self.workspace
        rows = [
            row
            for row in workspace.history.rows(subject)
            if row["run"] == workspace.context.run
            or row["result_key"] == digest(subject, workspace.snapshot.state(map(tuple, json.loads(row["reads"]))))
        ]
        return sorted(rows, key=lambda row: (row["run"] == workspace.context.run, row["measured_at"]), reverse=True)


def is_success(results: Sequence[Results | None]) -> bool:
    """Nothing fails, and something passes."""
    statuses = {status for each in results for status in (each.statuses if each else ["error"])}
    return "pass" in statuses and not statuses & set(FAILURES)
