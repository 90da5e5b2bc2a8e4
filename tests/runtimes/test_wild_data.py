"""Whatever the data, a shipped plan ends, and stores only into its outputs and scratch."""

from contextlib import ExitStack

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import Runnable, allocate
from wgslbench.kernel.points import eligible_routes, plan_points
from wgslbench.kernel.windows import padded

from tests.support import LARGE_GPU, library, shipped_cases

POISON = 0xCD


def scatter_programs():
    """For each route, reduction and width of data, the smallest correctness case that takes it."""
    found = {}
    cases = [case for case in shipped_cases() if case.suite == "correctness" and case.op == "ScatterElements"]
    for case in sorted(cases, key=lambda case: case.problem.nbytes):
        for route in eligible_routes(case.kernel, case.problem, LARGE_GPU):
            if route.name not in ("copy", "empty"):
                found.setdefault((route.name, case.problem.attrs["reduction"]), case)
    return found


SCATTERS = scatter_programs()


def test_every_scatter_route_is_tried():
    assert {route for route, _ in SCATTERS} == {route.name for route in library().find("ScatterElements").routes} - {
        "copy"
    }


@pytest.mark.parametrize(("route", "reduction"), SCATTERS)
def test_wild_scatter_indices(route, reduction):
    case, device, random = SCATTERS[route, reduction], open_device(), np.random.default_rng(0)
    problem, length = case.problem, case.problem.inputs["data"].shape[case.problem.axis("data")]
    space = dict.fromkeys(case.kernel.tunables, ()) | case.spec.tunable_space
    points = plan_points(case.kernel, problem, device.info.capabilities, space)
    program = next(point.program for point in points if point.program and point.values["ROUTE"] == route)
    assert not [
        item for step in program.steps for item in step.bindings if item.writable and item.buffer in problem.inputs
    ]
    written, count = problem.outputs | program.scratch, problem.inputs["indices"].size
    edges = [length, length + 1, 2 * length, -length - 1, 2**31 - 1, -(2**31), 2**16, 2**30, 0]
    with ExitStack() as owner:
        buffers = allocate(device, problem.inputs | written, owner)
        runnable = Runnable(device, program, buffers)
        for name in ("data", "updates"):
            device.fill(buffers[name], 0x3C)
        for indices in (random.choice(edges, count), random.integers(-(2**31), 2**31, count), np.full(count, length)):
            device.write(buffers["indices"], [indices.astype(np.int32)])
            for name in written:
                device.fill(buffers[name], POISON)
            runnable.submit()
            for name, tensor in written.items():
                assert (device.read_all(buffers[name], buffers[name].size)[padded(tensor.nbytes) :] == POISON).all(), (
                    name
                )
