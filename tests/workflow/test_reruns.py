"""What each kind of change reruns, through the snakemake command."""

import json
import os
import shutil

import numpy as np
import pytest

from tests.support import NOTHING

DOUBLES = {"seeded", "stored"}


def test_nothing_runs_without_a_change_that_matters(project):
    times = project.sql("SELECT measured_at, time_us FROM results")
    assert "Nothing to be done" in project.run().output

    for path in project.root.glob("[ck]*/**/*.*"):
        path.touch()
    project.write(
        "cases/double.json", json.dumps(json.loads(project.read("cases/double.json")), indent=3, sort_keys=True)
    )
    project.edit("kernels/double/twice.wgsl", "// Doubles.", "// Doubles\n/* its argument. */\n")
    project.edit("kernels/double/reference.py", "def ", "# The answer.\ndef ")
    shutil.rmtree(project.root / ".snakemake")
    assert project.run().work == NOTHING
    assert project.sql("SELECT measured_at, time_us FROM results") == times


@pytest.mark.parametrize(
    ("op", "name", "change", "new_input"),
    [
        ("double", "seeded", lambda case: case["inputs"]["x"].update(seed=2), True),
        ("double", "seeded", lambda case: case["inputs"]["x"].update(shape=[101]), True),
        ("topk", "top", lambda case: case.update(attrs={"largest": 0}), False),
        ("topk", "top", lambda case: case["args"].update(k=3), False),
    ],
    ids=["seed", "shape", "attribute", "k"],
)
def test_a_changed_case_runs_alone(project, op, name, change, new_input):
    project.change_case(op, name, change)
    assert project.run().work == ({name} if new_input else set(), {name}, {name})


def test_a_changed_npy_file_runs_its_case(project):
    np.save(project.root / "cases/x.npy", np.ones(6, np.float32))
    os.utime(project.root / "cases/x.npy", (0, 0))
    assert project.run().work == ({"stored"},) * 3


def test_descriptions_change_the_figures_but_run_nothing(project):
    ((before,),) = project.sql("SELECT gbps FROM best WHERE case_name = 'seeded'")
    project.edit("cases/double.json", "8 * numel", "16 * numel")
    project.change_case("double", "seeded", lambda case: case.update(provenance={"source": "a new source"}))
    project.change_case("topk", "top", lambda case: case.update(preset="edge"))
    assert project.run().work == NOTHING
    assert project.sql("SELECT gbps FROM best WHERE case_name = 'seeded'") == [(pytest.approx(2 * before),)]
    assert project.sql("SELECT preset FROM best WHERE case_name = 'top'") == [("edge",)]
    assert "a new source" in project.read("reports/smoke.html")
    assert "TopK" not in project.read("reports/smoke.html").partition("<script")[0]


def test_an_include_with_an_older_date_and_its_revert(project):
    before = project.sql("FROM results")
    project.edit("kernels/double/twice.wgsl", "2.0 * value", "value + value")
    os.utime(project.root / "kernels/double/twice.wgsl", (0, 0))
    assert project.run().work == (set(), set(), DOUBLES)
    assert "value + value" in project.read("reports/smoke.html")

    project.edit("kernels/double/twice.wgsl", "value + value", "2.0 * value")
    shutil.rmtree(project.root / ".snakemake")
    assert project.run().work == NOTHING
    assert project.sql("FROM results") == before
    assert "value + value" not in project.read("reports/smoke.html")


def test_a_shader_that_no_plan_uses_runs_nothing(project):
    plans = set(project.root.glob("artifacts/plans/*"))
    project.edit("kernels/topk/merge.wgsl", "var count = 0u;", "var count = 1u;")
    assert "Nothing to be done" in project.run().output
    assert set(project.root.glob("artifacts/plans/*")) == plans


def test_a_template_counts_even_if_it_is_missing_or_behind_a_cached_import(project):
    project.write("kernels/double/outer.wgsl", '# import "factor.wgsl" as inner\n# set factor = inner.factor\n')
    project.write(
        "kernels/double/twice.wgsl", '# from "outer.wgsl" import factor\n' + project.read("kernels/double/twice.wgsl")
    )
    project.edit("kernels/double/twice.wgsl", "2.0", "{{ factor }}")
    assert "factor.wgsl" in project.run(expect=1).output
    project.write("kernels/double/factor.wgsl", "# set factor = 2.0\n")
    project.run()
    project.write("kernels/double/factor.wgsl", "# set factor = 3.0\n")
    project.run(expect=1)
    assert project.statuses() == {"seeded": "wrong", "stored": "wrong", "top": "pass"}


def test_a_shader_counts_if_the_planner_reads_it_itself(project):
    project.write("kernels/double/extra.wgsl", "0")
    project.edit(
        "kernels/double/plan.py",
        "ceil_div(count, threads)",
        'ceil_div(count, threads) + int(open("kernels/double/extra.wgsl").read())',
    )
    assert project.run().work == NOTHING
    project.write("kernels/double/extra.wgsl", "1")
    assert project.run().work == (set(), set(), DOUBLES)


def test_a_planner_runs_the_cases_whose_plans_change(project):
    project.edit("kernels/double/plan.py", "ceil_div(count, threads)", "ceil_div(count, threads) + (count > 50)")
    assert project.run().work == (set(), set(), {"seeded"})


def test_a_tunable_space_runs_the_cases_whose_plans_change(project):
    project.change_case("double", "stored", lambda case: case.update(tunableSpace={"WORKGROUP_SIZE": [32]}))
    assert project.run().work == (set(), set(), {"stored"})
    rows = project.sql("SELECT point ->> 'WORKGROUP_SIZE', is_default FROM results WHERE case_name = 'stored'")
    assert sorted(rows) == [("256", True), ("32", False)]


def test_a_ninth_point_is_measured_with_the_finalists_and_its_undo_is_free(project):
    def try_sizes(sizes):
        project.change_case("double", "seeded", lambda case: case.update(tunableSpace={"WORKGROUP_SIZE": sizes}))
        return project.run()

    eight = [2, 4, 8, 16, 32, 64, 128, 256]
    try_sizes(eight)
    results, history = project.sql("FROM results"), set(project.sql("SELECT plan, measured_at FROM history"))
    fastest = project.sql("SELECT plan FROM results WHERE case_name = 'seeded' ORDER BY time_us LIMIT 3")
    assert try_sizes([*eight, 100]).measured == {"seeded"}
    ninth = project.sql("SELECT plan FROM results WHERE point ->> 'WORKGROUP_SIZE' = '100'")
    added = set(project.sql("SELECT plan, measured_at FROM history")) - history
    assert sorted((plan,) for plan, _ in added) == sorted(fastest + ninth)
    assert project.sql("SELECT count(*), sum(is_winner) FROM results WHERE case_name = 'seeded'") == [(9, 1)]
    assert try_sizes(eight).work == NOTHING
    assert project.sql("FROM results") == results


def test_a_reference_and_a_tolerance_run_their_op(project):
    project.edit("kernels/double/reference.py", '2 * inputs["x"]', 'inputs["x"] * 2')
    assert project.run().work == (set(), DOUBLES, set())
    project.edit("kernels/double/reference.py", 'inputs["x"] * 2', 'inputs["x"].astype(float) * 2')
    assert project.run().work == (set(), DOUBLES, DOUBLES)
    project.edit("kernels/double/check.py", "1e-6", "1e-7")
    assert project.run().work == (set(), set(), DOUBLES)


def test_another_device_runs_gpu_jobs_and_keeps_the_firsts_results(project):
    assert project.run("without=subgroups").work == (set(), set(), {*DOUBLES, "top"})
    assert project.sql("SELECT count(DISTINCT device), count(*) FROM best") == [(2, 6)]
    assert project.run().work == NOTHING
    assert "without subgroups" not in project.read("reports/smoke.html")


@pytest.mark.parametrize("field", ["driver", "wgpu"])
def test_results_from_another_version_are_no_cache_hits(project, monkeypatch, tmp_path, field):
    patches = {
        "driver": "wgpu.GPUAdapterInfo.__getitem__ = lambda self, key: "
        "dict.__getitem__(self, key) + '.1' if key == 'description' else dict.__getitem__(self, key)",
        "wgpu": "wgpu.__version__ += '.1'",
    }
    (tmp_path / "sitecustomize.py").write_text(f"import wgpu\n{patches[field]}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert project.run().work == (set(), set(), {*DOUBLES, "top"})
    assert project.sql(f"SELECT count(DISTINCT {field}) FROM best JOIN devices USING (device)") == [(2,)]


def test_a_removed_case_stays_in_history_only(project):
    (project.root / "cases/topk.json").unlink()
    assert project.run().work == NOTHING
    assert set(project.statuses()) == DOUBLES
    assert ("top",) in project.sql("SELECT case_name FROM history")


def test_a_stale_result_leaves_even_if_its_case_was_not_selected(project):
    project.change_case("topk", "top", lambda case: case["args"].update(k=1))
    assert project.run("ops=double").work == NOTHING
    assert set(project.statuses()) == DOUBLES
    assert "2 of the preset's 3 cases" in project.read("reports/smoke.html")


def test_remeasure_adds_to_history(project):
    assert project.run("remeasure=1", "cases=s*d", "suite=main").work == (set(), set(), DOUBLES)
    assert project.sql("SELECT count(*), max(measured_at) FROM history WHERE case_name = 'seeded'") == project.sql(
        "SELECT 2, measured_at FROM results WHERE case_name = 'seeded'"
    )


def test_history_follows_the_measurement_files(project):
    project.run("remeasure=1", "cases=seeded")
    count = "SELECT count(*) FROM history WHERE case_name = 'seeded'"
    assert project.sql(count) == [(2,)]
    next(project.root.glob("artifacts/results/*/double/seeded/*.parquet")).unlink()
    assert project.run().work == NOTHING
    assert project.sql(count) == [(1,)]


def test_gc_frees_stale_tensors_and_keeps_history(project):
    project.change_case("double", "seeded", lambda case: case["inputs"]["x"].update(seed=2))
    project.run()
    history = project.sql("FROM history")
    project.cli("gc")
    assert [len(list(project.root.glob(f"artifacts/{kind}/*"))) for kind in ("inputs", "references")] == [3, 3]
    assert project.run("remeasure=1", "cases=seeded").work == (set(), set(), {"seeded"})
    assert project.sql("FROM history")[:-1] == history
