"""Dawn and browsers under the real workflow."""

import json

import psutil
import pytest

from tests.support import require
from tests.workflow.test_faults import HANG

OTHER_RUNTIMES = pytest.mark.parametrize("runtime", ["dawn", "browser"])


@pytest.fixture(autouse=True)
def _browser(runtime):
    if runtime == "browser":
        require("chromium")


def statuses(project, runtime):
    return dict(
        project.sql(f"SELECT case_name, status FROM best JOIN devices USING (device) WHERE runtime = '{runtime}'")
    )


def left_running(project):
    """Node and Chromium start in the workspace."""
    processes = psutil.process_iter(["cwd", "name"])
    return psutil.wait_procs([item for item in processes if item.info["cwd"] == str(project.root)], timeout=10)[1]


@OTHER_RUNTIMES
def test_results_stand_beside_wgpus_and_ship_with_them(project, runtime):
    project.run(f"runtime={runtime}")
    assert statuses(project, runtime) == statuses(project, "wgpu") == dict.fromkeys(("seeded", "stored", "top"), "pass")
    assert "from 2 devices" in project.cli("export", "out")
    assert {len(entry["variants"]) for entry in json.loads(project.read("out/index.json"))["plans"]} == {2}
    assert not left_running(project)


@OTHER_RUNTIMES
def test_an_endless_shader_costs_a_row(project, runtime):
    project.edit("kernels/double/twice.wgsl", "return 2.0 * value;", HANG)
    project.run(f"runtime={runtime}", "timeout=8", expect=1)
    assert statuses(project, runtime) == {"seeded": "pass", "stored": "timeout", "top": "pass"}
    assert not left_running(project)


@OTHER_RUNTIMES
def test_losing_the_far_side_costs_a_row(project, runtime):
    kill = "[child.kill() for child in __import__('psutil').Process().children(recursive=True)]"
    project.edit("kernels/double/check.py", "    return", f'    if actual["y"].size == 6:\n        {kill}\n    return')
    output = project.run(f"runtime={runtime}", expect=1).output
    assert {"dawn": "Node ended", "browser": "tab was closed"}[runtime] in output
    assert statuses(project, runtime) == {"seeded": "pass", "stored": "error", "top": "pass"}
