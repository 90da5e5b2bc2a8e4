"""`debug`."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from wgslbench.commands.current import open_finder
from wgslbench.errors import UserError, unknown
from wgslbench.kernel.plugin import find_folder, op_folders, unknown_op
from wgslbench.kernel.points import ROUTE
from wgslbench.spec.listing import ListedCase
from wgslbench.spec.tunables import parse_point
from wgslbench.stages.builder import Effort
from wgslbench.stages.finder import Finder
from wgslbench.stages.measurer import Measurer
from wgslbench.stages.results import Results
from wgslbench.stages.values import EXCLUDED, Contract, Failure, PointSummary
from wgslbench.store.devices import RESTRICTIONS, DeviceInfo
from wgslbench.store.files import slug
from wgslbench.store.measurements import FAILURES, Outcome, located
from wgslbench.worker.parent import SET_UP_LIMIT_S, WorkerLost
from wgslbench.worker.pool import WorkerPool


def debug(
    op: str, case: str, point: str | None, adapter: str | None, runtime: str, without: str, timeout: float | None
) -> None:
    values = None if point is None else parse_point(point)
    words = frozenset(filter(None, map(str.strip, without.split(","))))
    for word in words.difference(RESTRICTIONS):
        raise UserError(f"--without: {unknown('value', word, RESTRICTIONS)}")
    if timeout is not None and not timeout > 0:
        raise UserError("--timeout: must be a number of seconds above 0")
    request = os.environ.get("WGSLBENCH_ADAPTER", "") if adapter is None else adapter, words, runtime
    with open_finder() as finder, closing(WorkerPool()) as gpu:
        workspace = finder.builder.workspace

        def on_gpu(limit_s: float, function: str, *arguments: Any) -> Any:
            return gpu.call(limit_s, f"wgslbench.gpu.jobs:{function}", request, *arguments)

        listed = _listed(finder, op, case)
        try:
            device: DeviceInfo = on_gpu(SET_UP_LIMIT_S, "identify")
        except WorkerLost as loss:
            raise UserError(f"cannot open an adapter: {loss}") from loss
        workspace.register(device)
        measurer = Measurer(finder, device, on_gpu, gpu.call, timeout)

        def find(part: ListedCase) -> Results:
            """After an edit, only a measurement can tell which point fails."""
            if values is None and not finder.make(part, device).is_complete:
                measurer.measure(part, again=False)
            return finder.make(part, device)

        results, chosen = _first_failure(map(find, _parts(finder, listed, case, device)))
        if values is not None:
            results, chosen = _at_point(finder, results, values)
        _show(f"{results.op} {results.case.title!r} at {json.dumps(chosen.values)}", f"on {device.label}")
        if not (chosen.plan and results.plans and results.data):
            _show(f"{chosen.status}: {chosen.message}")
            sys.exit(1)
        program = finder.builder.programs(results.plans)[chosen.plan]
        folder = workspace.artifacts / "debug" / slug(listed.folder) / slug(listed.name)
        limit_s, datasets = measurer.limit_s(results, 2), measurer.datasets(results)
        try:
            outcome, lines = gpu.call(limit_s, "wgslbench.gpu.debugger:debug_case", request, datasets, program, folder)
        except WorkerLost as loss:
            place, activity = loss.place(workspace.root), loss.activity or "preparing it"
            cause = f"{place}: {loss}" if place else f"{loss}, while {activity}"
            outcome, lines = Outcome(loss.status, cause), []
    message = located(program, vars(outcome))
    # What Chrome's compiler refuses may run here all the same.
    refusal = [f"{chosen.status}: {chosen.message}"] if chosen.status else []
    _show(*refusal, f"{outcome.status}: {message or f'the largest difference is {outcome.max_error:.3g}'}", *lines)
    saved = ", ".join(sorted(path.name + "/" * path.is_dir() for path in folder.glob("*")))
    _show("", f"Saved in {os.path.relpath(folder)}: {saved}")
    sys.exit(bool(refusal) or outcome.status != "pass")


def _listed(finder: Finder, op: str, name: str) -> ListedCase:
    """`name` may also be the title of a range's bucket."""
    workspace = finder.builder.workspace
    if not (folder := find_folder(op, op_folders(workspace.root))):
        raise UserError(unknown_op(op, op_folders(workspace.root)))
    cases = {case.name: case for case in workspace.listing.cases if case.folder == folder}
    if not (case := cases.get(name) or cases.get(name.rpartition(" [")[0])):
        raise UserError(unknown("case", name, cases))
    return case


def _parts(finder: Finder, case: ListedCase, name: str, device: DeviceInfo) -> list[ListedCase]:
    parts = {part.title: part for part in finder.parts([case], device, Effort.MAKE)}
    if name != case.name and name not in parts:
        raise UserError(unknown("case", name, parts))
    return list(parts.values()) if name == case.name else [parts[name]]


def _first_failure(found: Iterable[Results]) -> tuple[Results, PointSummary]:
    """Or else the winner, or the untuned point."""
    for results in found:
        for point, row in zip(results.points, results.rows, strict=True):
            if row and row["status"] in FAILURES:
                return results, point
    return results, max(
        results.points, key=lambda point: (bool(point.plan) and point.plan == results.winner, point.is_default)
    )


def _at_point(finder: Finder, results: Results, values: dict[str, Any]) -> tuple[Results, PointSummary]:
    """The planner chooses the tunables that `values` leave out. The route is the untuned one unless they name it."""
    default = next(point for point in results.points if point.is_default)
    # A space of this one point, so that it is checked as a case file's is.
    narrowed = replace(results.case, tunable_space={name: [value] for name, value in values.items()})
    contract = finder.builder.contract(narrowed, Effort.MAKE)
    if isinstance(contract, Failure):
        raise UserError(contract.message.replace("tunableSpace.", "point."))
    assert isinstance(contract, Contract)
    if not default.values:
        return results, default
    values = {ROUTE: default.values[ROUTE]} | {name: contract.space[name][0] for name in values}
    found = finder.at(results.case, results.device, Effort.MAKE, [values])
    assert found
    if (point := found.points[-1]).status == EXCLUDED:
        raise UserError("point: the constraints exclude it")
    return found, replace(point, values=point.values | values)


def _show(*lines: str) -> None:
    print(*lines, sep="\n", flush=True)
