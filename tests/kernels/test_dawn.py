"""Chrome's compiler rejects much that wgpu accepts."""

import json
import subprocess

import pytest
from wgslbench.kernel import Capabilities, TensorType, reflect
from wgslbench.kernel.points import default_program, plan_points

from tests.support import LARGE_GPU, ROOT, library, require, shipped_cases


def rejected(shaders, folder):
    node = require("node")
    (folder / "shaders.json").write_text(json.dumps(shaders))
    result = subprocess.run(
        [node, ROOT / "tests/dawn/validate.js", folder / "shaders.json"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("capabilities", [LARGE_GPU, Capabilities()], ids=["large-gpu", "baseline"])
@pytest.mark.parametrize("folder", sorted(library().kernels))
def test_accepts_every_shader_that_the_cases_render(folder, capabilities, tmp_path):
    require("node")
    names = {
        reflect.for_browsers(step.shader.code): f"{case.name} {point.values} step {number}"
        for case in shipped_cases()
        if case.kernel.folder == folder
        for point in plan_points(case.kernel, case.problem, capabilities, case.space)
        for number, step in enumerate(point.program.steps if point.program else ())
    }
    assert len(names) > 50
    assert rejected({name: code for code, name in names.items()}, tmp_path) == {}


@pytest.mark.parametrize("reduction", ["none", "add", "mean"])
def test_accepts_a_scatter_in_slices(reduction, tmp_path):
    kernel, x = library().find("ScatterElements"), TensorType((40_000_000,), "float32")
    problem = kernel.op.problem(
        {"data": x, "indices": TensorType(x.shape, "int32"), "updates": x}, {"reduction": reduction}
    )
    steps = default_program(kernel, problem, Capabilities()).steps
    assert "in_slice" in steps[-1].shader.code
    assert (
        rejected({number: reflect.for_browsers(step.shader.code) for number, step in enumerate(steps)}, tmp_path) == {}
    )


def test_rejects_a_barrier_that_not_all_threads_reach(tmp_path):
    code = "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32)"
    code += "{ if i > 0 { workgroupBarrier(); } }"
    assert "uniform control flow" in rejected({"divergent": code}, tmp_path)["divergent"]
