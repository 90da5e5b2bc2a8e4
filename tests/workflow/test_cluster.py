"""A submit host without a GPU, through the cluster-generic executor."""

import os

from tests.support import BIN

SUBMIT = """#!/bin/sh
# Stands in for a scheduler: it notes what each job asks for, and runs it where there is an adapter.
echo "$1 $2" >>submitted
unset WGSLBENCH_ADAPTER
sh "$3" >>cluster.log 2>&1
"""


def test_gpu_jobs_ask_for_a_gpu_and_carry_the_device_that_ran_them(project, monkeypatch):
    project.write("submit", SUBMIT)
    (project.root / "submit").chmod(0o755)
    project = project.copy_to(project.root.with_name("cluster"))
    project.change_case("double", "seeded", lambda case: case["inputs"]["x"].update(seed=5))
    monkeypatch.setenv("WGSLBENCH_ADAPTER", "the submit host has none")
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CI", "true")  # Makes Snakemake poll its jobs at once.
    flags = ["--executor", "cluster-generic", "--jobs", "2", "--seconds-between-status-checks", "1"]
    flags += ["--default-resources", "gpu=0", "--cluster-generic-submit-cmd", "./submit {rule} {resources.gpu}"]
    assert project.run(flags=flags).work == ({"seeded"},) * 3
    assert project.read("submitted").splitlines() == ["device 1", "inputs 0", "reference 0", "measure 1"]
    assert project.sql("SELECT count(DISTINCT device), count(*) FILTER (status = 'pass') FROM best") == [(1, 3)]
