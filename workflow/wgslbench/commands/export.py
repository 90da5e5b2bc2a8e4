"""`export`."""

from pathlib import Path

from wgslbench.commands.current import open_finder
from wgslbench.commands.shipping import Served, Winner, ship
from wgslbench.ranges import Region
from wgslbench.stages.builder import Builder, Effort
from wgslbench.stages.results import Results
from wgslbench.store.devices import choose_device


def export(folder: Path, device: str) -> None:
    with open_finder() as finder:
        # From the measurements themselves: after an edit, the database is out of date until the next run.
        current = list(finder.current(Effort.MAKE))
        labels = {results.device.label for results in current}
        labels = {choose_device(labels, device)} if device else labels
        winners = [_winner(finder.builder, results) for results in current if results.device.label in labels]
        ship(folder, filter(None, winners), failing=winners.count(None))


def _winner(builder: Builder, results: Results) -> Winner | None:
    """The race's, or the default where nothing was timed."""
    passing = [
        (point, row)
        for point, row in zip(results.points, results.rows, strict=True)
        if row and row["status"] == "pass" and (point.plan == results.winner or not row["time_us"])
    ]
    if not passing:
        return None
    point, row = max(passing, key=lambda pair: pair[0].is_default)
    assert results.contract and results.plans and point.plan
    case, contract, program = results.case, results.contract, builder.programs(results.plans)[point.plan]
    served = None
    if case.whole and case.bucket:
        served = Served(case.whole.spec, Region.read(builder.workspace.artifacts / case.bucket.region))
    return Winner(
        results.device,
        contract.op,
        case.folder,
        case.name,
        contract.problem,
        point.values,
        row["time_us"],
        program,
        contract.defaults,
        served,
    )
