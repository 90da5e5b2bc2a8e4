"""Compare each case's winner with the best plan of the kernels at a git commit."""

from dataclasses import dataclass, replace
from pathlib import Path

from wgslbench.errors import UserError, WriteError
from wgslbench.spec.listing import ListedCase
from wgslbench.stages.builder import Builder, Effort
from wgslbench.stages.measurer import FINALISTS, Measurer
from wgslbench.stages.results import Results
from wgslbench.stages.values import Failure, Plans
from wgslbench.store.files import digest, read_note, write_note
from wgslbench.store.measurements import FAILURES
from wgslbench.worker.parent import WorkerLost

# Both sides run in turn on the same buffers, so they agree more closely than separate runs do. A CPU is shared.
MARGIN = {"hardware": 1.04, "software": 1.5}


@dataclass(frozen=True)
class Comparison:
    op: str
    case: str
    kind: str
    """One of slower, failing, faster, same, new, removed, untimed and "failed before"."""
    before_us: float | None = None
    now_us: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.now_us / self.before_us if self.now_us and self.before_us else 1.0


class Gate:
    def __init__(self, ref: str, commit: str, earlier: Builder) -> None:
        """`earlier` builds in the workspace at that commit."""
        self.ref, self.commit, self.earlier = ref, commit, earlier
        self._names = {(case.folder, case.name) for case in earlier.workspace.listing.cases}
        self._unreadable = {folder for folder, _ in earlier.workspace.listing.faults}

    def known(self, results: Results) -> Comparison | None:
        """None while the two sides have to be timed."""
        case = results.case
        comparison = Comparison(results.op, case.title, "same")
        if failing := [row for row in results.rows if row and row["status"] in FAILURES]:
            return replace(comparison, kind="failing", note=failing[0]["status"])
        if (case.folder, case.name) not in self._names and case.folder not in self._unreadable:
            return replace(comparison, kind="new")
        theirs = self._plans(results)
        plans = {point.plan for point in theirs.points if point.plan} if isinstance(theirs, Plans) else set()
        if not plans:
            return replace(comparison, kind="failed before" if "pass" in results.statuses else "untimed")
        if plans == {point.plan for point in results.points if point.plan}:
            return replace(comparison, note="equal programs")
        if "pass" not in results.statuses:
            return replace(comparison, kind="failing", note="it no longer runs on this device")
        if not results.winner:
            return replace(comparison, kind="untimed")
        stored = read_note(self._path(results, plans))
        is_valid = stored and stored["until"] in (None, results.workspace.context.run)
        return Comparison(**stored["comparison"]) if is_valid else None

    def time(self, results: Results, measurer: Measurer) -> Comparison:
        theirs = self._plans(results)
        assert isinstance(theirs, Plans)
        programs, comparison, is_final = (
            self.earlier.programs(theirs),
            Comparison(results.op, results.case.title, "same"),
            True,
        )
        # Of the plans that have been measured here, only the fastest can matter.
        measured = replace(results, points=theirs.points).final_rows
        times = {plan: row["time_us"] for plan, row in measured.items() if row["time_us"]}
        wanted = [*sorted(times, key=times.__getitem__)[:FINALISTS], *(programs.keys() - measured.keys())]
        try:
            duel = measurer.duel(results, {plan: programs[plan] for plan in wanted})
        except WriteError:
            raise
        except (UserError, WorkerLost) as error:
            comparison, is_final = replace(comparison, kind="failed before", note=str(error)), False
        else:
            if duel is None:
                comparison = replace(comparison, kind="failed before")
            else:
                before_us, now_us, is_final = duel
                margin = MARGIN["software" if results.device.software else "hardware"]
                kind = "slower" if now_us > margin * before_us else "faster" if before_us > margin * now_us else "same"
                comparison = replace(comparison, kind=kind, before_us=before_us, now_us=now_us)
        until = None if is_final else results.workspace.context.run
        write_note(self._path(results, set(programs)), {"comparison": vars(comparison), "until": until})
        return comparison

    def removed(self, earlier: list[ListedCase], now: list[ListedCase]) -> list[Comparison]:
        names = {(case.folder, case.name) for case in now}
        gone = (case for case in earlier if (case.folder, case.name) not in names)
        return [Comparison(case.op_as_listed, case.name, "removed") for case in gone]

    def _plans(self, results: Results) -> Plans | Failure | None:
        """For today's problem, so that both sides do the same work. After a search, at the points that it chose."""
        if not results.contract:
            return None
        chosen = None if results.tuning.budget is None else [point.values for point in results.points]
        device = results.device.for_planners(results.tuning.profile)
        case = results.case
        if case.whole and case.bucket:
            # Where the earlier kernels cut the range elsewhere, they are planned for the size that is timed alone.
            buckets = self.earlier.buckets(case.whole, results.contract, device, Effort.MAKE)
            same = (
                [each for each in buckets if each.tuned_at == case.bucket.tuned_at] if isinstance(buckets, list) else []
            )
            case = case.whole.within(same[0]) if same else case.whole
        return self.earlier.plans(case, results.contract, device, chosen, Effort.MAKE)

    def _path(self, results: Results, theirs: set[str]) -> Path:
        ours = sorted(row["result_key"] for row in results.rows if row and row["plan"] == results.winner)[:1]
        return (
            results.workspace.artifacts
            / "cache"
            / "gate"
            / f"{digest(ours, sorted(theirs), results.tuning.by_cold)}.json"
        )
