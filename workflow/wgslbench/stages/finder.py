"""Take a case through the stages, to the results that it has now."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from wgslbench.spec.listing import Bucket, ListedCase
from wgslbench.stages.builder import Builder, Effort
from wgslbench.stages.results import Results, Tuning
from wgslbench.stages.trail import Trail
from wgslbench.stages.validator import Validator
from wgslbench.stages.values import EXCLUDED, Contract, Data, Failure, Plans, PointSummary
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import digest, read_note, write_note

_ONLY_POINT = PointSummary({}, True, None, [], None, None)


class Finder:
    def __init__(self, builder: Builder, validator: Validator) -> None:
        self.builder, self.validator, self._workspace = builder, validator, builder.workspace
        self._tunings_path = self._workspace.artifacts / "cache" / "tunings.json"
        self._tunings: dict[str, dict[str, Any]] = read_note(self._tunings_path) or {}
        self._found: dict[tuple[ListedCase, DeviceInfo], Results] = {}

    def tune(self, cases: Iterable[ListedCase], device: DeviceInfo, tuning: Tuning) -> None:
        """Other cases keep the tuning of their last run, so that the database and an export show what it found."""
        for case in cases:
            if tuning == Tuning():
                self._tunings.pop(_tuning_key(case, device), None)
            else:
                self._tunings[_tuning_key(case, device)] = vars(tuning)

    def save_tunings(self) -> None:
        if self._tunings != (read_note(self._tunings_path) or {}):
            write_note(self._tunings_path, self._tunings)

    def parts(self, cases: Iterable[ListedCase], device: DeviceInfo, effort: Effort) -> list[ListedCase]:
        """Each range gives way to its buckets. One that cannot be cut stays whole, and its results say why."""
        parts: list[ListedCase] = []
        for case in cases:
            buckets = self.buckets(case, device, effort) if case.spec.dims else None
            parts += map(case.within, buckets) if isinstance(buckets, list) else [case]
        return parts

    def buckets(self, case: ListedCase, device: DeviceInfo, effort: Effort) -> list[Bucket] | Failure | None:
        if not isinstance(contract := self.builder.contract(case, effort), Contract):
            return contract
        return self.builder.buckets(case, contract, device.for_planners(self._tuning(case, device).profile), effort)

    def find(self, case: ListedCase, device: DeviceInfo, effort: Effort) -> Results | None:
        """None if a stage is missing that `effort` does not make."""
        if (case, device) not in self._found:
            budget = self._tuning(case, device).budget
            found = self.at(case, device, effort, None if budget is None else [])
            if found and budget is not None and found.data:
                trail = Trail(found)
                found, wants_more = self.at(case, device, effort, trail.within(budget)), trail.has_room(budget)
                found = found and replace(found, points=_first(found.points, budget), wants_more_points=wants_more)
            if not found:
                return None
            self._found[case, device] = found
        return self._found[case, device]

    def make(self, case: ListedCase, device: DeviceInfo) -> Results:
        found = self.find(case, device, Effort.MAKE)
        assert found
        return found

    def forget(self, cases: Iterable[ListedCase], device: DeviceInfo) -> None:
        for case in cases:
            self._found.pop((case, device), None)

    def catch_up(self) -> None:
        """With what other processes have measured."""
        if self._workspace.history.refresh():
            self._found.clear()

    def current(self, effort: Effort) -> Iterator[Results]:
        """Of every case on every device, whichever run measured it."""
        for device in self._workspace.devices():
            for case in self._workspace.listing.cases:
                # A case that was never measured need not be planned.
                if self._workspace.record_folder(case, device).is_dir():
                    found = [self.find(part, device, effort) for part in self.parts([case], device, effort)]
                    if all(each and each.is_complete for each in found):
                        yield from filter(None, found)

    def at(self, case: ListedCase, device: DeviceInfo, effort: Effort, chosen: list[Any] | None) -> Results | None:
        """At every point, or at the routes' defaults and the `chosen` ones."""
        found = Results(self._workspace, case, device, self._tuning(case, device), None, None, None, [_ONLY_POINT])
        contract = self.builder.contract(case, effort)
        if not isinstance(contract, Contract):
            return _failed(found, contract)
        if case.spec.dims:
            buckets = self.buckets(case, device, effort)
            return _failed(replace(found, contract=contract), buckets) if isinstance(buckets, Failure) else None
        found = replace(found, contract=contract)
        plans = self.builder.plans(case, contract, device.for_planners(found.tuning.profile), chosen, effort)
        if not isinstance(plans, Plans):
            return _failed(found, plans)
        found = replace(found, plans=plans, points=plans.points)
        if not any(point.plan for point in plans.points):
            return found
        checked = self.validator.known(plans) if effort is Effort.LOOK else self.validate(plans)
        if not (checked or self.validator.absence):
            return None
        found = replace(found, points=checked) if checked else replace(found, dawn_absence=self.validator.absence)
        # A reference may take minutes, which is too much for a case that nobody asked for.
        data = self.builder.data(case, contract, Effort.LOOK if effort is Effort.TRY else effort)
        if not isinstance(data, Data):
            return _failed(found, data)
        return replace(found, data=data)

    def plan(self, case: ListedCase, device: DeviceInfo) -> Plans | None:
        """None without a program, and the case then needs no tensors. Several threads may call this."""
        contract = self.builder.contract(case, Effort.MAKE)
        if not isinstance(contract, Contract) or case.spec.dims:
            return None
        chosen: list[Any] | None = None if self._tuning(case, device).budget is None else []
        plans = self.builder.plans(
            case, contract, device.for_planners(self._tuning(case, device).profile), chosen, Effort.MAKE
        )
        return plans if isinstance(plans, Plans) and any(point.plan for point in plans.points) else None

    def validate(self, plans: Plans) -> list[PointSummary] | None:
        return self.validator.ask(plans, self.builder.programs)

    def _tuning(self, case: ListedCase, device: DeviceInfo) -> Tuning:
        return Tuning(**self._tunings.get(_tuning_key(case, device), {})) if self._tunings else Tuning()


def _tuning_key(case: ListedCase, device: DeviceInfo) -> str:
    return digest(case.folder, case.name, device.key)


def _failed(found: Results, failure: Failure | None) -> Results | None:
    if not failure:
        return None
    message = found.case.blame(failure.message) if failure.is_the_cases else failure.message
    points = [
        point if point.status else replace(point, status=failure.status, message=message) for point in found.points
    ]
    return replace(found, points=points)


def _first(points: Sequence[PointSummary], budget: int) -> list[PointSummary]:
    """Those of the first `budget` programs. There may be more routes than that."""
    plans = list(dict.fromkeys(point.plan for point in points if point.plan))[:budget]
    return [point for point in points if point.plan in plans or (not point.plan and point.status != EXCLUDED)]
