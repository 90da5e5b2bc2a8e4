"""Check and time every point of one problem in this process, for `wgslbench.bench`."""

import json
from functools import partial

import pyarrow as pa

from wgslbench.errors import Unsupported
from wgslbench.gpu.device import Device
from wgslbench.gpu.measure import measure
from wgslbench.kernel.check import judge
from wgslbench.kernel.op import Problem, Tensors
from wgslbench.kernel.plugin import Kernel
from wgslbench.kernel.points import ROUTE, plan_points
from wgslbench.spec.data import reference_outputs
from wgslbench.store import measurements
from wgslbench.store.measurements import Outcome, located

_COLUMNS = (
    *("point", "route", "status", "time_us", "cold_us", "copy_us", "noise", "is_winner", "is_default", "message"),
    *("max_error", "dispatch_us", "suspect", "method", "plan", "bytes", "op", "device"),
)
_SCHEMA = measurements.SCHEMA.append(pa.field("is_default", pa.bool_()))


def bench_points(device: Device, kernel: Kernel, problem: Problem, inputs: Tensors) -> pa.Table:
    """The winner first, and then by time."""
    points = plan_points(kernel, problem, device.info.for_planners(), {})
    if all(point.status == "unsupported" for point in points):
        raise Unsupported(points[0].message)
    programs = {point.program.digest: point.program for point in points if point.program}
    verdict_on = partial(judge, kernel.check, problem, expected=reference_outputs(kernel, problem, inputs))
    outcomes = measure(device, problem, programs, lambda name: [inputs[name]], verdict_on, timed=True)
    rows = []
    for point in points:
        row = vars(Outcome(str(point.status), point.message))
        if program := point.program:
            row = vars(outcomes[program.digest])
            row = row | {"message": located(program, row), "plan": program.digest}
        names = {"point": json.dumps(point.values), "route": point.values.get(ROUTE), "is_default": point.is_default}
        rows.append(row | names | {"bytes": problem.nbytes, "op": kernel.op.name, "device": device.info.label})
    rows.sort(key=lambda row: (not row["is_winner"], row["time_us"] is None, row["time_us"] or 0))
    return pa.Table.from_pylist(rows, _SCHEMA).select(_COLUMNS)
