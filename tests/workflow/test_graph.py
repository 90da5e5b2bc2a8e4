"""Snakemake's own options, and users' rules."""

import os
import re

from tests.support import NOTHING, floats

DOUBLES = {"seeded", "stored"}
COPY = '\n\nrule {name}:\n    input: {inputs}\n    output: "{name}.txt"\n    shell: "touch {{output}}"\n'


def planned(project, *flags):
    """The rules of the jobs that a dry run lists."""
    return set(re.findall(r"(?m)^Job \d+: (\w+)", project.run(flags=["-n", *flags]).output))


def test_the_graph_is_whole_when_all_is_cached(project):
    dag = project.run(flags=["--dag"]).output
    assert set(re.findall(r'label = "(\w+)', dag)) == {"inputs", "reference", "measure", "database", "report"}
    summary = project.run(flags=["--detailed-summary"]).output
    assert {line.split("\t")[-1] for line in summary.splitlines() if line.startswith(("artifacts", "reports"))} == {
        "no update"
    }
    for source in ("kernels/double/twice.wgsl", "kernels/double/reference.py", "cases/x.npy", "measure.log"):
        assert source in summary


def test_a_dry_run_lists_what_an_edit_needs_and_does_none_of_it(project):
    report = project.read("reports/smoke.html")
    assert planned(project) == set()
    assert planned(project, "--forcerun", "measure") == {"measure", "database", "report"}
    (project.root / "kernels/double/twice.wgsl").touch()
    assert planned(project) == set()
    project.edit("kernels/double/twice.wgsl", "2.0 * value", "value + value")
    assert planned(project) == {"measure", "database", "report"}
    assert project.read("reports/smoke.html") == report
    assert project.run().work == (set(), set(), DOUBLES)


def test_forcing_a_rule_does_its_work_again_and_only_once(project):
    assert project.run(flags=["--forcerun", "measure"]).work == (set(), set(), {*DOUBLES, "top"})
    assert project.sql("SELECT count(*) FROM history WHERE case_name = 'seeded'") == [(2,)]
    assert project.run(flags=["--forcerun", "reference"]).work == (set(), {*DOUBLES, "top"}, set())


def test_the_database_is_a_target_for_all_cases_and_fails_with_them(project):
    project.change_case("topk", "top", lambda case: case.update(preset="other", args={"k": 1}))
    assert project.run(target="artifacts/results.duckdb").measured == {"top"}
    project.edit("kernels/double/twice.wgsl", "2.0", "3.0")
    for _ in range(2):
        project.run(target="artifacts/results.duckdb", expect=1)


def test_a_users_rule_takes_several_reports_and_the_database(project):
    project.change_case("topk", "top", lambda case: case.update(preset="other", args={"k": 1}))
    inputs = '"reports/smoke.html", "reports/other.html", "artifacts/results.duckdb"'
    project.write("Snakefile", project.read("Snakefile") + COPY.format(name="mine", inputs=inputs))
    assert project.run(target="mine.txt").measured == {"top"}
    assert project.statuses() == {"seeded": "pass", "stored": "pass", "top": "pass"}
    before = (project.root / "mine.txt").stat().st_mtime_ns
    project.edit("kernels/double/twice.wgsl", "2.0 * value", "value + value")
    project.run(target="mine.txt")
    assert (project.root / "mine.txt").stat().st_mtime_ns > before


def test_a_users_own_hook_hides_no_failure(project):
    project.write("Snakefile", project.read("Snakefile") + '\n\nonsuccess:\n    print("mine")\n')
    project.edit("kernels/double/twice.wgsl", "2.0", "3.0")
    output = project.run(expect=1).output
    assert "mine" in output and "failed 2" in output


def test_outputs_dated_in_the_future_are_made_again(project):
    for path in (
        *project.root.glob("artifacts/graph/**/*.receipt"),
        *project.root.glob("*/*.duckdb"),
        project.root / "reports/smoke.html",
    ):
        os.utime(path, (2**32, 2**32))
    project.edit("kernels/double/twice.wgsl", "2.0", "3.0")
    assert project.run(expect=1).measured == DOUBLES


def test_a_job_covers_many_small_cases(project):
    project.set_cases("double", [{"name": f"n{size}", "inputs": {"x": floats(size)}} for size in range(1, 60)])
    assert re.search(r"(?m)^total +5$", project.run("ops=double", flags=["-n"]).output)


def test_jobs_run_in_processes_of_their_own_without_our_profile(project):
    project.edit("kernels/double/twice.wgsl", "2.0", "3.0")
    flags = ["--workflow-profile", "none", "--rerun-triggers", "mtime"]
    run = project.run("ops=double", flags=flags, expect=1)
    assert (run.measured, "ran 2, cached 0, failed 2" in run.output) == (DOUBLES, True)
    assert project.run("ops=topk").work == NOTHING
