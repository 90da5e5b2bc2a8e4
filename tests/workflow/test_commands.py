"""The `wgslbench` command, the manual's examples, and the installed package."""

import csv
import io
import json
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support import ROOT, Project


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_query_formats(project):
    sql = "SELECT op, count(*) AS n, 'a,\"[b]' AS text, 'inf'::DOUBLE AS far FROM best GROUP BY op ORDER BY op"
    assert project.cli("query", sql).split()[:8] == ["op", "n", "text", "far", "Double", "2", 'a,"[b]', "inf"]
    assert list(csv.reader(io.StringIO(project.cli("query", sql, "--format", "csv"))))[2] == [
        "TopK",
        "1",
        'a,"[b]',
        "inf",
    ]
    assert json.loads(project.cli("query", sql, "--format", "json"))[0] == {
        "op": "Double",
        "n": 2,
        "text": 'a,"[b]',
        "far": "inf",
    }
    formulas = "SELECT '=1+1' AS \"@a\", ' -2' AS b, -3 AS c"
    assert project.cli("query", formulas, "--format", "csv") == "'@a,b,c\n'=1+1,' -2,-3\n"
    assert "read-only" in project.cli("query", "DROP TABLE results", expect=1)


def test_the_manual_has_every_column_and_its_queries_run(project):
    project.run("without=subgroups")
    project.run("remeasure=1")
    page = (ROOT / "docs/database.md").read_text()
    for table, column in project.sql("SELECT table_name, column_name FROM information_schema.columns"):
        assert f"`{table}`" in page and f"`{column}`" in page, (table, column)
    queries = blocks("database.md", "sql")
    assert len(queries) >= 4
    for query in queries:
        assert project.sql(query), query
    assert "| Double | 2 |" in project.cli("figures", "--device", "without subgroups")
    assert "pick one device" in project.cli("figures", expect=1)


def test_new_and_init_overwrite_nothing(blank):
    assert "exists already" in blank.cli("new", "TopK", expect=1)
    assert "cannot name an op" in blank.cli("new", "../x", expect=1)
    assert "exists already" in blank.cli("init", ".", expect=1)
    assert "no results yet" in blank.cli("query", "FROM best", expect=1)


def test_the_wheel_makes_a_working_workspace(tmp_path, monkeypatch):
    site = tmp_path / "site"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        ROOT,
    ]
    subprocess.run(install, check=True)
    monkeypatch.setenv("PYTHONPATH", str(site))
    script = "import wgslbench as w, numpy; print(w.__file__, w.run('ArgMax', {'x': numpy.float32([1, 3, 2])})['y'])"
    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert printed == f"{site}/wgslbench/__init__.py [1]\n"
    Project(tmp_path).cli("init", "mine")
    assert Project(tmp_path / "mine").run("cases=softmax-f32-256x1024").measured == {"softmax-f32-256x1024"}


@pytest.mark.parametrize(("extra", "module"), [("torch", "torch"), ("ort", "onnxruntime_ep_webgpu")])
def test_a_peer_is_timed_and_cached_or_else_its_extra_is_named(project, extra, module):
    if not find_spec(module):
        assert f"pip install '.[{extra}]'" in project.run(f"peers={extra}", expect=1).output
        return
    project.run(f"peers={extra}")
    assert project.sql("SELECT DISTINCT op, status FROM peers ORDER BY op") == [
        ("Double", "unsupported"),
        ("TopK", "pass"),
    ]
    assert project.sql("SELECT case_name FROM comparison WHERE speedup > 0") == [("top",)]
    assert "Nothing to be done" in project.run(f"peers={extra}").output
