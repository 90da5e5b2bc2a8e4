"""A threshold that misses is tried again, which no answer shows. One row that does so often holds up a dispatch."""

from dataclasses import replace

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel import TensorType
from wgslbench.kernel.points import plan_points
from wgslbench.kernel.program import Binding

from tests.support import library, problem_of

EACH_TRY = "earlier += taken.count;"
COUNTER = "@group(0) @binding(99) var<storage, read_write> most_tries: atomic<u32>; var<private> tries: u32;"


def most_tries(x, k):
    kernel, device = library().find("TopK"), open_device()
    problem = problem_of(kernel, {"x": x}, {"k": k})
    space = dict.fromkeys(kernel.tunables, ())
    points = plan_points(kernel, problem, device.info.capabilities, space)
    program = next(point.program for point in points if point.values["ROUTE"] == "sort")
    [step] = program.steps
    code = step.shader.code.replace(EACH_TRY, f"{EACH_TRY} tries++; atomicMax(&most_tries, tries);") + COUNTER
    bindings = (*step.bindings, Binding(99, "most_tries", 0, 4, True))
    counting = replace(program, steps=(replace(step, shader=replace(step.shader, code=code), bindings=bindings),))
    problem = replace(problem, outputs=problem.outputs | {"most_tries": TensorType((1,), "uint32")})
    return execute(device, counting, problem, {"x": x})["most_tries"].item()


@pytest.mark.parametrize(("length", "k"), [(6144, 69), (30_000, 100)])
def test_a_long_run_of_the_best_value_needs_few_tries_wherever_it_begins(length, k):
    starts = np.linspace(0, length, 48).astype(int)
    assert 1 <= most_tries((np.arange(length) >= starts[:, None]).astype(np.float16), k) <= 3
