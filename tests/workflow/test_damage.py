"""Files that are damaged, and writes that fail."""

import subprocess

import pytest

from tests.support import NOTHING, floats

ALL = {"seeded", "stored", "top"}


def damage(path, where):
    content = bytearray(path.read_bytes())
    if where == "tail":
        del content[len(content) // 2 :]
    elif content:
        content[round(where * (len(content) - 1))] ^= 1
    path.write_bytes(content)
    return bytes(content)


def files(project, *folders):
    return [path for folder in folders for path in (project.root / folder).rglob("*") if path.is_file()]


@pytest.mark.parametrize("where", [0.1, 0.6, "tail"])
def test_all_that_can_be_made_again_is_and_nothing_is_measured(project, where):
    results, record = project.sql("FROM results"), files(project, "artifacts/results", "artifacts/devices")
    for path in set(files(project, "artifacts", "reports")) - set(record):
        damage(path, where)
    assert project.run().work == (ALL, ALL, set())
    assert project.sql("FROM results") == results
    assert project.read("reports/smoke.html").endswith("</html>")


@pytest.mark.parametrize("pattern", ["inputs/*", "references/*", "plans/*", "results.duckdb", "../reports/*"])
def test_one_kind_of_file_is_noticed_by_itself(project, pattern):
    originals = {path: path.read_bytes() for path in (project.root / "artifacts").glob(pattern)}
    damaged = {path: damage(path, 0.3) for path in originals}
    assert damaged and not project.run().measured
    assert all(path.read_bytes() != content for path, content in damaged.items())


@pytest.mark.parametrize("where", [0.02, 0.5, "tail"])
def test_a_damaged_measurement_is_set_aside_and_measured_again(project, where):
    (measurement,) = project.root.glob("artifacts/results/*/double/seeded/*")
    contents = {damage(path, where) for path in (measurement, *files(project, "artifacts/devices"))}
    assert project.run().work == (set(), set(), {"seeded"})
    assert {path.read_bytes() for path in files(project, "artifacts/damaged")} == contents
    assert project.statuses() == dict.fromkeys(ALL, "pass")
    assert project.run().work == NOTHING


def run_limited(project, script):
    result = subprocess.run([*script, "-", *project.command()], cwd=project.root, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert not (project.root / "artifacts/results.duckdb").exists()
    assert not (project.root / "reports/smoke.html").exists()
    return result.stderr


def test_a_full_disk_is_named(project):
    if subprocess.run(["sh", "-c", "unshare -rm mount -t tmpfs none /mnt"], capture_output=True).returncode:
        pytest.skip("this system does not let a test mount a small disk")
    project.change_case("double", "seeded", lambda case: case["inputs"].update(x=floats(10**6)))
    script = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m none artifacts/inputs && exec "$@"']
    assert "the disk is full" in run_limited(project, script)
    assert project.run().measured == {"seeded"}


def test_a_database_that_cannot_be_written_is_named(project):
    project.change_case("double", "seeded", lambda case: case.update(note="changes only the database"))
    assert "cannot write artifacts/results.duckdb" in run_limited(project, ["bash", "-c", 'ulimit -f 200 && exec "$@"'])
    assert project.run().work == NOTHING
    assert len(project.statuses()) == 3
