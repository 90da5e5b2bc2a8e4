"""The rows of the database's tables, for the workspace as it is now."""

import json
from collections.abc import Iterator

from wgslbench.catalog import PEERS
from wgslbench.errors import UserError
from wgslbench.stages.builder import Effort
from wgslbench.stages.finder import Finder
from wgslbench.stages.results import Results
from wgslbench.stages.values import Contract, PointSummary
from wgslbench.store.measurements import PLACE, Row, located


def current_rows(finder: Finder, effort: Effort) -> dict[str, list[Row]]:
    workspace, current = finder.builder.workspace, list(finder.current(effort))
    peers = [peer for peer in PEERS if any(workspace.artifacts.glob(f"peers/*/{peer}"))]
    devices = {device.label: device for device in workspace.devices()}
    return {
        "results": [row for results in current for row in _results(finder, results)],
        "peers": [
            row | {"bucket": results.case.part} for results in current for row in map(results.peer_row, peers) if row
        ],
        "cases": list(_cases(finder, effort)),
        "devices": [device.row for device in devices.values()],
    }


def _results(finder: Finder, results: Results) -> Iterator[Row]:
    """What can change while a measurement stays valid is joined in here."""
    bucket, given = results.case.bucket, results.contract
    shared: Row = {"bucket": results.case.part, "sizes": bucket and json.dumps(bucket.tuned_at)}
    if given and not results.case.spec.dims:
        shared |= {"metric_bytes": given.metric_bytes, "flops": given.flops}
    for point, row in zip(results.points, results.rows, strict=True):
        assert row
        own = shared | {
            "is_default": point.is_default,
            "shaders": point.shaders,
            "message": _located(finder, results, point, row),
        }
        yield row | point.identity | own | {"is_winner": point.plan is not None and point.plan == results.winner}


def _located(finder: Finder, results: Results, point: PointSummary, row: Row) -> str | None:
    """A measurement names lines of the plain WGSL. A comment moves their places in the sources, and changes no key."""
    message: str | None = point.message if point.status else row["message"]
    if not (message and results.plans and point.plan and (row["error_step"] is not None or PLACE.search(message))):
        return message
    return located(finder.builder.programs(results.plans)[point.plan], row | {"message": message})


def _cases(finder: Finder, effort: Effort) -> Iterator[Row]:
    folders: dict[str, str] = {}
    for case in finder.builder.workspace.listing.cases:
        contract = finder.builder.contract(case, effort)
        op, given = (contract.op, contract) if isinstance(contract, Contract) else (case.op_as_listed, None)
        if (other := folders.setdefault(f"{op}/{case.name}", case.folder)) != case.folder:
            raise UserError(case.blame(f"name: duplicate; kernels/{other} is named {op} too, and has such a case"))
        given = None if case.spec.dims else given
        occurrences = (case.spec.model_extra or {}).get("occurrences")
        yield {
            "op": op,
            "case_name": case.name,
            "preset": case.spec.preset,
            "suite": case.suite,
            "file": case.file,
            "spec": case.spec.model_dump_json(by_alias=True, exclude_unset=True),
            "is_primary": case.spec.bench.primary,
            "bytes": given and given.problem.nbytes,
            "metric_bytes": given and given.metric_bytes,
            "flops": given and given.flops,
            "occurrences": occurrences if type(occurrences) is int and 0 < occurrences < 2**63 else None,
        }
