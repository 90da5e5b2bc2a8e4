import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from wgslbench.commands.create import init

pytest.register_assert_rewrite("tests.support")

from tests.support import Project, floats  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def blank_template(tmp_path_factory):
    root = tmp_path_factory.mktemp("blank")
    init(root)
    shutil.rmtree(root / "cases")
    (root / "cases").mkdir()
    return Project(root)


@pytest.fixture
def blank(blank_template, tmp_path):
    """The shipped kernels, and no cases."""
    return blank_template.copy_to(tmp_path / "workspace")


@pytest.fixture(scope="session")
def finished_template(blank_template, tmp_path_factory):
    project = blank_template.copy_to(tmp_path_factory.mktemp("finished") / "workspace")
    project.cli("new", "Double")
    shutil.rmtree(project.root / "cases" / "own")
    project.edit("kernels/double/double.wgsl", "2.0 * x[index]", "twice(x[index])")
    project.edit(
        "kernels/double/double.wgsl",
        '# include "common/grid.wgsl"\n',
        '# include "common/grid.wgsl"\n# include "twice.wgsl"\n',
    )
    project.write(
        "kernels/double/twice.wgsl", "// Doubles.\nfn twice(value: f32) -> f32 {\n    return 2.0 * value;\n}\n"
    )
    np.save(project.root / "cases" / "x.npy", np.arange(6, dtype=np.float32))
    metric = {"metrics": [{"type": "bandwidth", "value": "8 * numel(shapes.x)"}]}
    doubles = [
        {"name": "seeded", "inputs": {"x": floats(100, seed=1)}, "bench": metric},
        {"name": "stored", "inputs": {"x": floats(6, file="x.npy")}},
    ]
    project.set_cases("double", doubles, tunableSpace={"WORKGROUP_SIZE": [256]})
    top = {"name": "top", "args": {"k": 2}, "inputs": {"x": floats(4, 4)}}
    project.set_cases("topk", [top], tunableSpace={"WORKGROUP_SIZE": [128], "ROUTE": ["rounds"]})
    assert project.run().measured == {"seeded", "stored", "top"}
    return project


@pytest.fixture
def project(finished_template, tmp_path):
    """Three small cases that have run: `seeded` and `stored` of the op Double, and `top` of TopK.

    It is a copy in a folder with an awkward name, so every test that uses it also moves a workspace.
    """
    return finished_template.copy_to(tmp_path / "it's a [moved] workspace é")
