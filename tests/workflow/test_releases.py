"""What users stored with each release, in `released/`."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support import Project

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_workspace_opens_whole(blank, release):
    shutil.copytree(release, blank.root, dirs_exist_ok=True)
    files = release.glob("artifacts/results/**/*.parquet")
    stored = {
        (row["point"], row["time_us"], row["measured_at"]) for file in files for row in pq.read_table(file).to_pylist()
    }
    blank.cli("upgrade")
    blank.run()
    assert set(blank.statuses().values()) == {"pass"}
    assert stored
    assert stored <= set(blank.sql("SELECT point, time_us, measured_at FROM history"))


def test_upgrade_keeps_a_workspaces_kernels_rules_settings_and_measurements(tmp_path):
    project = Project(RELEASES[1]).copy_to(tmp_path / "old")
    rule = '\n\nrule {0}:\n    input: "reports/smoke.html"\n    output: "{0}.txt"\n    shell: "touch {{output}}"\n'
    project.write("Snakefile", (project.read("Snakefile") + rule.format("first")).replace("\n", "\r\n"))
    project.write("workflow/rules/report.smk", project.read("workflow/rules/report.smk") + rule.format("second"))
    project.write(
        "profiles/default/config.yaml", project.read("profiles/default/config.yaml") + "# Mine.\nkeep-going: true"
    )

    def users_files():
        folders = ("kernels", "cases", "artifacts/results", "artifacts/devices")
        return {path: path.read_bytes() for folder in folders for path in project.root.glob(f"{folder}/**/*.*")}

    before = users_files()
    assert project.run(expect=1).output.splitlines()[-1].endswith("run `wgslbench upgrade`")
    project.cli("upgrade")
    assert users_files() == before
    assert project.cli("upgrade") == "Nothing to upgrade.\n"
    assert [path.name for path in project.root.glob("workflow/rules/*")] == ["report.smk"]
    assert "# Mine.\nkeep-going: true" in project.read("profiles/default/config.yaml")

    assert project.run(target="first.txt", flags=["second.txt"]).measured == {"double-odd"}
    assert project.sql("SELECT count(DISTINCT measured_at), count(DISTINCT device) > 0 FROM history") == [(2, True)]
    assert (project.root / "first.txt").exists() and (project.root / "second.txt").exists()
