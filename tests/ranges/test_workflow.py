"""A range through Snakemake, the database and the export."""

import json
import shutil

import pytest

from tests.ranges.rows import rows_op, write_case
from tests.support import NOTHING, Project

BUCKETS = {"a [n=1..16]", "a [n=17..32]", "a [n=33..200]"}


@pytest.fixture(scope="module")
def finished_range(blank_template, tmp_path_factory):
    project = blank_template.copy_to(tmp_path_factory.mktemp("range") / "workspace")
    bench = {"metrics": [{"type": "bandwidth", "value": "1000 * n"}]}
    write_case(rows_op(project.root), preset="smoke", tunableSpace={"THREADS": [8]}, bench=bench)
    assert project.run().measured == BUCKETS
    return project


@pytest.fixture
def ranged(finished_range, tmp_path):
    return Project(shutil.copytree(finished_range.root, tmp_path / "workspace"))


def test_the_database_has_the_case_its_buckets_and_their_sizes(finished_range):
    sql = finished_range.sql
    assert sql("SELECT case_name, status, bucket, failed_points FROM best") == [("a", "pass", "n=33..200", 0)]
    assert sql("SELECT bucket, default_us > 0 FROM comparison") == [("n=33..200", True)]
    for sizes, nbytes, metric in sql("SELECT sizes, bytes, gbps * time_us FROM buckets"):
        assert (nbytes, round(metric)) == (24 * json.loads(sizes)["n"], json.loads(sizes)["n"])
    checked = dict(sql("SELECT (sizes->>'n')::INT, time_us FROM sizes WHERE is_winner"))
    assert checked.keys() >= {*range(1, 34), 35, 36, 37, 63, 64, 65, 200}
    assert all(checked[end] for end in (1, 16, 17, 32, 33, 200))
    assert "a [n=17..32]" in finished_range.read("reports/smoke.html")


def test_only_the_buckets_that_change_run_again(ranged):
    ranged.edit("kernels/own/plan.py", "def plan", "# A comment.\ndef plan")
    ranged.cli("gc")
    assert ranged.run().work == NOTHING
    ranged.edit("cases/own.json", '"max": 200', '"max": 300')
    assert ranged.run().measured == {"a [n=33..300]"}


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("k.wgsl", "- x[start]", "- x[start + u32(params.n == 200u)]", "at n=200: y"),
        ("k.wgsl", "id.x < params.n &&", "id.x < params.n + u32(params.n == 63u) &&", "at n=63: "),
        ("plan.py", "n / threads", "(n - (n == 150) * 64) / threads", "at n=150: y"),
        ("reference.py", "[..., :1]", '[..., :1] * (inputs["x"].shape[1] != 33)', "at n=33: y"),
    ],
)
def test_a_fault_at_one_size_fails_the_range_and_keeps_its_bucket_out_of_the_export(ranged, file, old, new, message):
    ranged.edit(f"kernels/own/{file}", old, new)
    assert message in ranged.run(expect=1).output
    assert ranged.sql("SELECT status, bucket FROM best") == [("wrong", "n=33..200")]
    assert "Exported 2 plans" in ranged.cli("export", "out")


def test_a_planner_that_cannot_serve_the_range_is_an_error_that_names_the_constant(ranged):
    ranged.edit("kernels/own/k.wgsl", "sizes.length", "UNUSED")
    assert "the constant UNUSED of kernels/own/k.wgsl changes with the size" in ranged.run(expect=1).output
    assert ranged.statuses() == {"a": "error"}


def test_the_chosen_profile_and_edits_to_it_reach_the_planner(ranged):
    ranged.edit("kernels/own/plan.py", "16), 64)", "16), min(64, device.profile.cores))")
    ranged.write("kernels/profiles/small/device.toml", "cores = 32")
    assert ranged.run("profile=small").measured == {"a [n=17..200]"}
    ranged.write("kernels/profiles/small/device.toml", "cores = 64")
    assert ranged.run("profile=small").measured == set()
    assert len(ranged.sql("FROM buckets")) == len(BUCKETS)
    assert "did you mean 'small'" in ranged.run("profile=smal", expect=1).output
