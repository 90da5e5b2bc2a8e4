"""Chrome's compiler rejects much that wgpu accepts."""

import pytest
from wgslbench.dawn.compiler import Compiler
from wgslbench.kernel import Capabilities, TensorType
from wgslbench.kernel.points import default_program, plan_points

from tests.support import LARGE_GPU, library, shipped_cases

COMPILER = Compiler(needed=True)


@pytest.mark.parametrize("capabilities", [LARGE_GPU, Capabilities()], ids=["large-gpu", "baseline"])
@pytest.mark.parametrize("folder", sorted(library().kernels))
def test_accepts_the_programs_that_the_cases_plan(folder, capabilities):
    """Each route at its defaults, and for every eighth case at every point."""
    kernel = library().kernels[folder]
    cases, defaults = [case for case in shipped_cases() if case.kernel == kernel], dict.fromkeys(kernel.tunables, ())
    programs = {
        f"{case.name} {point.values}": point.program
        for number, case in enumerate(cases)
        for point in plan_points(kernel, case.problem, capabilities, defaults if number % 8 else case.space)
        if point.program
    }
    assert len(programs) > 50
    refusals = dict(zip(programs, COMPILER.check(programs.values()), strict=True))
    assert {name: refusal for name, refusal in refusals.items() if refusal} == {}


@pytest.mark.parametrize("reduction", ["none", "add", "mean"])
def test_accepts_a_scatter_in_slices(reduction):
    kernel, x = library().find("ScatterElements"), TensorType((40_000_000,), "float32")
    problem = kernel.op.problem(
        {"data": x, "indices": TensorType(x.shape, "int32"), "updates": x}, {"reduction": reduction}
    )
    program = default_program(kernel, problem, Capabilities())
    assert [step.label for step in program.steps].count("finish_output") > 1
    assert COMPILER.check([program]) == [None]
