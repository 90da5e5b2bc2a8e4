"""Measure what a case lacks, and add it to the record."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from wgslbench.catalog import PEERS
from wgslbench.errors import UserError, WriteError
from wgslbench.kernel.program import Program
from wgslbench.ranges.samples import volume
from wgslbench.spec.listing import ListedCase
from wgslbench.stages.builder import Effort
from wgslbench.stages.finder import Finder
from wgslbench.stages.results import Results
from wgslbench.stages.trail import Trail
from wgslbench.stages.values import Dataset, PointSummary
from wgslbench.store import measurements
from wgslbench.store.cache import Traced
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import digest
from wgslbench.store.measurements import Outcome, Row
from wgslbench.store.stored_case import StoredCase
from wgslbench.worker.parent import SET_UP_LIMIT_S, WorkerLost

# New programs race against this many of the earlier ones, since figures from different jobs drift apart.
FINALISTS = 3
# A hang costs the whole time limit, so after this many the case's other programs are not tried.
MAX_LOSSES = 2
# Without a GPU a browser runs shaders on SwiftShader, which takes about so many times as long as lavapipe.
BROWSER_SLOWNESS = 4
Call = Callable[..., Any]


class Measurer:
    def __init__(
        self, finder: Finder, device: DeviceInfo, on_gpu: Call, on_peer: Call, timeout_s: float | None
    ) -> None:
        """`on_gpu` and `on_peer` take a time limit, a function's name and its arguments.

        Several threads may each measure a case.
        """
        self._finder, self._workspace, self._device = finder, finder.builder.workspace, device
        self._history = self._workspace.history
        self._on_gpu, self._on_peer, self._timeout_s = on_gpu, on_peer, timeout_s

    def measure(self, case: ListedCase, again: bool) -> None:
        results, fresh = self._with_sound_data(case), dict[str, Row]()
        if results.wants_more_points:
            fresh = self._search(results)
            results = self._afresh(case)
        kept = {} if again else results.final_rows
        missing = [plan for plan in _runnable(results.points) if plan not in kept and plan not in fresh]
        finalists = [] if results.winner and not missing and not fresh else _fastest(results, kept | fresh)
        measured = fresh | self._run(results, missing, finalists, results.race)
        self._record(results, measured, repeated=kept.keys() & measured.keys())

    def time_peer(self, case: ListedCase, peer: str) -> None:
        results = self._with_sound_data(case)
        assert results.data
        stored, subject = self.stored(results, results.data.own), results.peer_subject(peer)
        try:
            traced = self._on_peer(self._timeout_s or SET_UP_LIMIT_S, PEERS[peer].function, stored, self._device)
            row = self._row(results, subject, traced.value, traced)
            row["method"] = f"{PEERS[peer].versions}; {row['method'] or 'not timed'}"
        except (UserError, WorkerLost) as error:
            row = self._row(results, subject, self._outcome_of(error), is_conclusive=False)
        self._history.add(self._workspace.record_folder(case, self._device, peer), [row | {"peer": peer}])

    def duel(self, results: Results, rivals: Mapping[str, Program]) -> tuple[float, float, bool] | None:
        """The times of the best right rival and of the winner, and whether to trust them. None without such a rival."""
        assert results.plans and results.data and results.contract and results.winner
        winner = self._finder.builder.programs(results.plans)[results.winner]
        limit_s = self._limit_s(_default_limit_s(results.contract.problem.nbytes, len(rivals) + 2))
        stored = self.stored(results, results.data.own)
        times: tuple[float, float, bool] | None = self._on_gpu(
            limit_s, "duel_case", stored, rivals, winner, results.tuning.by_cold
        )
        return times

    def datasets(self, results: Results) -> list[StoredCase]:
        """The case's own data, and the varied data if it has any."""
        assert results.data
        return [self.stored(results, data) for data in (results.data.own, results.data.varied) if data]

    def limit_s(self, results: Results, programs: int) -> float:
        assert results.contract
        return self._limit_s(_default_limit_s(results.contract.problem.nbytes, programs) + _sweep_limit_s(results))

    def stored(self, results: Results, dataset: Dataset) -> StoredCase:
        assert results.contract
        artifacts, problem = self._workspace.artifacts, results.contract.problem
        inputs = {name: artifacts / blob for name, blob in dataset.inputs.items()}
        case, reference = results.case, artifacts / dataset.reference
        return StoredCase(self._workspace.context, case.folder, problem, inputs, reference, case.bucket, case.whole)

    def _limit_s(self, default_s: int) -> float:
        return self._timeout_s or default_s * (BROWSER_SLOWNESS if self._device.runtime == "browser" else 1)

    def _afresh(self, case: ListedCase) -> Results:
        self._finder.forget([case], self._device)
        return self._finder.make(case, self._device)

    def _with_sound_data(self, case: ListedCase) -> Results:
        """A damaged file is deleted when it is found, and so is made again."""
        data = self._finder.make(case, self._device).data
        for blob in (*data.own.blobs, *(data.varied.blobs if data.varied else ())) if data else ():
            self._workspace.blobs.is_sound(blob, before_use=True)
        return self._afresh(case)

    def _search(self, so_far: Results) -> dict[str, Row]:
        """Try points until the budget is spent. Gives rows for the programs that had none."""
        case, device, budget = so_far.case, self._device, so_far.tuning.budget
        defaults = self._finder.at(case, device, Effort.MAKE, [])
        assert defaults and defaults.contract and budget
        trail, batch, points = Trail(defaults), so_far, so_far.points
        tried: list[tuple[dict[str, Any], float | None]] = []
        fresh: dict[str, Row] = {}
        while points:
            known = batch.final_rows | fresh
            new = [plan for plan in _runnable(points) if plan not in known]
            fresh |= self._run(batch, new, [], race=None)
            known |= fresh
            tried += [(point.values, _time(batch, known.get(point.plan or ""))) for point in points]
            if not trail.has_room(budget):
                break
            proposals = self._finder.builder.proposals(
                case, defaults.contract, device.for_planners(defaults.tuning.profile), tried
            )
            batch = self._finder.at(case, device, Effort.MAKE, proposals) or defaults
            points = trail.extend(proposals, batch.points[len(defaults.points) :], budget)
        # Before the rows are: should those be lost, these points are measured again, and no others.
        trail.save()
        return fresh

    def _run(
        self, results: Results, plans: Sequence[str], finalists: Sequence[str], race: str | None
    ) -> dict[str, Row]:
        """A row for each of `plans`, and for the `finalists` if the race is run to its end."""
        if not (plans or finalists):
            return {}
        assert results.plans and results.data and results.contract
        programs, given = self._finder.builder.programs(results.plans), results.contract
        subjects = {point.plan: results.subject(point) for point in results.points}
        datasets = self.datasets(results)
        options = {"timed": results.case.timed, "by_cold": results.tuning.by_cold, "flops": given.flops is not None}
        waiting, rows = [*plans, *finalists], dict[str, Row]()
        while waiting:
            limit_s = self.limit_s(results, len(waiting))
            try:
                traced = self._on_gpu(
                    limit_s, "measure_case", datasets, {plan: programs[plan] for plan in waiting}, options
                )
            except (UserError, WorkerLost) as error:
                culprit = self._culprit(error) if len(rows) + 1 < MAX_LOSSES else None
                outcome = self._outcome_of(error, results.points)
                if culprit in waiting and outcome.status == "timeout":
                    outcome = self._with_loop(outcome, limit_s, datasets, programs[culprit])
                for plan in [culprit] if culprit in waiting else [plan for plan in waiting if plan in plans]:
                    rows[plan] = self._row(results, subjects[plan], outcome, is_conclusive=False)
                waiting = [plan for plan in waiting if plan != culprit] if culprit in waiting else []
            else:
                rows |= {plan: self._row(results, subjects[plan], traced.value[plan], traced) for plan in waiting}
                break
        # One moment for all, by which an undo finds them together.
        shared = {"race": race, "measured_at": measurements.now()}
        return {plan: row | shared | {"is_winner": bool(race and row["is_winner"])} for plan, row in rows.items()}

    def _record(self, results: Results, measured: Mapping[str, Row], repeated: Collection[str]) -> None:
        """A row for each point that is new or newly measured, but only one for a program that was `repeated`."""
        rows: list[Row] = []
        for point, earlier in zip(results.points, results.rows, strict=True):
            row = measured.get(point.plan or "") or earlier
            if point.status and not earlier:
                row = self._row(results, results.subject(point), Outcome(point.status, point.message))
            is_listed = point.plan in repeated and any(other["plan"] == point.plan for other in rows)
            if row and ((point.plan in measured and not is_listed) or not results.is_recorded(point)):
                rows.append(row | point.identity)
        if rows:
            self._history.add(self._workspace.record_folder(results.case, self._device), rows)
        self._finder.forget([results.case], self._device)

    def _row(
        self, results: Results, subject: str, outcome: Outcome, traced: Traced | None = None, is_conclusive: bool = True
    ) -> Row:
        reads, state = (traced.reads, traced.state) if traced else ([], self._workspace.snapshot.state([]))
        return {
            **asdict(outcome),
            **{"device": self._device.label, "op": results.op, "case_name": results.case.name},
            "bucket": results.case.part,
            **{"subject": subject, "reads": json.dumps(reads), "result_key": digest(subject, state)},
            **{"run": self._workspace.context.run, "conclusive": is_conclusive and not outcome.suspect},
            "bytes": results.contract and results.contract.problem.nbytes,
            "measured_at": measurements.now(),
        }

    def _culprit(self, error: Exception) -> str | None:
        """The program that was running, unless the fault was in the user's Python."""
        return error.activity if isinstance(error, WorkerLost) and not error.place(self._workspace.root) else None

    def _with_loop(self, hang: Outcome, limit_s: float, datasets: list[StoredCase], program: Program) -> Outcome:
        with suppress(UserError, WorkerLost):
            if loop := self._on_gpu(limit_s, "find_hang", datasets, program):
                return replace(hang, message=f"{hang.message}: {loop}")
        return hang

    def _outcome_of(self, error: Exception, points: Sequence[PointSummary] = ()) -> Outcome:
        if isinstance(error, WriteError):
            raise error
        if not isinstance(error, WorkerLost):
            return Outcome("error", str(error))
        if place := error.place(self._workspace.root):
            return Outcome(error.status, f"{place}: {error}")
        running = (point.identity["point"] for point in points if point.plan and point.plan == error.activity)
        return Outcome(error.status, "".join([str(error), *(f", while running {point}" for point in running)][:2]))


def _runnable(points: Sequence[PointSummary]) -> list[str]:
    return list(dict.fromkeys(point.plan for point in points if point.plan and not point.status))


def _time(results: Results, row: Row | None) -> float | None:
    """The time that tuning goes by."""
    return (results.tuning.by_cold and row["cold_us"]) or row["time_us"] if row else None


def _fastest(results: Results, rows: Mapping[str, Row]) -> list[str]:
    times = {plan: time for plan in _runnable(results.points) if (time := _time(results, rows.get(plan)))}
    return sorted(times, key=times.__getitem__)[:FINALISTS]


def _sweep_limit_s(results: Results) -> int:
    """For a bucket's other sizes."""
    if not (results.contract and (bucket := results.case.bucket)):
        return 0
    growth = volume(bucket.greatest) / volume(bucket.tuned_at)
    return 4 * _default_limit_s(round(results.contract.problem.nbytes * growth), len(results.points))


def _default_limit_s(nbytes: int, programs: int) -> int:
    """Several times what a software adapter takes on two cores."""
    return round(20 + programs * (6 + nbytes / 10e6))
