"""The shipped cases."""

import json
from collections import Counter

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.kernel import Capabilities
from wgslbench.kernel.points import default_program, eligible_routes, plan_points
from wgslbench.spec.data import input_arrays

from tests.support import BASELINE, LARGE_GPU, ROOT, library, run_routes, shipped_cases

CORRECTNESS = [case for case in shipped_cases() if case.suite == "correctness"]
MAIN = [case for case in shipped_cases() if case.suite == "main"]


def route_names(case):
    return {route.name for route in eligible_routes(case.kernel, case.problem, LARGE_GPU)}


@pytest.mark.parametrize("number", range(len(CORRECTNESS)), ids=[f"{case.op}-{case.name}" for case in CORRECTNESS])
def test_correctness_case(number):
    """Each route at its defaults, and for every third case also on the least that WebGPU guarantees."""
    case = CORRECTNESS[number]
    # The file's own space is for the workflow. Only what a case asks for itself is needed to reach its regime.
    space = case.spec.tunable_space | ({"WORKGROUP_SIZE": [64]} if "folded" in case.name else {})
    for without in [frozenset(), BASELINE] if number % 3 == 0 else [frozenset()]:
        turn = None if case.spec.tunable_space else number // (3 if without else 1)
        assert run_routes(case.op, input_arrays(case), case.problem.attrs, without=without, space=space, turn=turn)


@pytest.mark.parametrize("folder", sorted(library().kernels))
def test_the_correctness_suite_covers_each_route_type_and_attribute(folder):
    kernel = library().kernels[folder]
    cases = [case for case in CORRECTNESS if case.kernel == kernel]
    assert set().union(*map(route_names, cases)) >= {route.name for route in kernel.routes}
    for name, dtypes in kernel.op.inputs.items():
        assert {case.recipes[name].type.dtype for case in cases} == set(dtypes)
    for name in kernel.op.attrs:
        assert len({repr(case.problem.attrs[name]) for case in cases}) > 1, name
    folded = [plan_points(kernel, case.problem, LARGE_GPU, case.space) for case in cases if "folded" in case.name]
    assert all(any(step.workgroups[1] > 1 for point in points for step in point.program.steps) for points in folded)
    assert folded


def test_each_scatter_route_has_a_case_where_a_lost_update_shows():
    exact = set()
    for case in CORRECTNESS:
        if case.problem.attrs.get("reduction") == "add" and "whole" in case.name and case.name.startswith("add-float"):
            rounding = case.kernel.reference(case.problem, input_arrays(case)).get("rounding", np.ones(1))
            exact |= set() if rounding.any() else route_names(case)
    assert exact >= {"owned", "split", "partitioned", "atomic"}


def test_the_main_suite_is_whole():
    assert Counter(case.op for case in MAIN) == {
        "TopK": 45,
        "Transpose": 20,
        "Softmax": 16,
        "ScatterElements": 15,
        "ArgMax": 12,
    }
    assert sum(case.spec.preset == "smoke" for case in MAIN) == 42
    for case in MAIN:
        written = next(
            item for item in json.loads((ROOT / case.file).read_text())["cases"] if item["name"] == case.name
        )
        assert json.loads(case.spec.model_dump_json(by_alias=True, exclude_unset=True)) == written


def test_the_main_suite_fits_the_default_limits_unless_a_buffer_is_too_large():
    limits = Capabilities()
    for case in MAIN:
        if all(tensor.nbytes <= limits.max_buffer_bytes for tensor in case.problem.inputs.values()):
            assert default_program(case.kernel, case.problem, limits).steps, case.name


def test_tunables_change_the_shaders():
    case = next(case for case in MAIN if case.name == "transpose-inner-vec4-f32-8x64x32x128")
    points = plan_points(case.kernel, case.problem, open_device().info.capabilities, case.space)
    steps = {tuple(point.values.values()): point.program.steps[0] for point in points}
    assert "WORKGROUP_SIZE = 64u" in steps["runs", 64, 8, 16384].shader.code
    assert "ITEMS = 8u" in steps["runs", 64, 8, 16384].shader.code
    # 524,288 vectors leave room for only two to a thread.
    assert "ITEMS = 2u" in steps["runs", 64, 8, 262144].shader.code
