"""What an export writes and removes."""

import json
import shutil
from dataclasses import replace

import pytest
from wgslbench.commands.shipping import ship
from wgslbench.errors import UserError

from tests.runtimes.exports import CARD, winner
from tests.runtimes.programs import elementwise
from tests.support import BASELINE, ROOT

DOUBLE, TRIPLE = elementwise("y[i] = 2 * x[i];"), elementwise("y[i] = 3 * x[i];")
WITH_SUBGROUPS = elementwise("y[i] = 2 * x[i] + subgroupAdd(0u);")
FORMAT_1 = ROOT / "tests/runtimes/format-1"


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_equal_shaders_are_written_once(tmp_path):
    ship(tmp_path, [winner(DOUBLE, "a"), winner(DOUBLE, "b"), winner(DOUBLE, "a", CARD.without(BASELINE))])
    assert len(list(tmp_path.rglob("*.wgsl"))) == 1
    index = json.loads((tmp_path / "index.json").read_text())
    assert [entry["plan"] for entry in index["plans"]] == ["my_op/a/plan.json", "my_op/b/plan.json"]
    assert [item["device"] for item in index["plans"][0]["variants"]] == index["devices"]


def test_keeps_the_best_and_the_best_portable_point(tmp_path, capsys):
    ship(tmp_path, [winner(WITH_SUBGROUPS)])
    assert "1 cases have no plan for WebGPU's defaults" in capsys.readouterr().out
    ranked = [WITH_SUBGROUPS, WITH_SUBGROUPS, DOUBLE, TRIPLE]
    ship(tmp_path, [winner(program, time_us=time_us) for time_us, program in enumerate(ranked)])
    [entry] = json.loads((tmp_path / "index.json").read_text())["plans"]
    assert [(item["timeUs"], item["portable"]) for item in entry["variants"]] == [(0, False), (2, True)]
    assert "defaults" not in capsys.readouterr().out


@pytest.mark.parametrize("index", ["whole", "cut short", "deleted"])
def test_removes_its_earlier_plans_and_nothing_else(tmp_path, index):
    out, fresh = tmp_path / "out", tmp_path / "fresh"
    ship(out, [winner(TRIPLE, "a"), winner(TRIPLE, "a", CARD.without(BASELINE)), winner(DOUBLE, "b")])
    plan = (out / "my_op/a/plan.json").read_bytes()
    mine = {"my_op/a/notes.txt": b"!", "shaders/own.wgsl": b"!", "my_op/copy/plan.json": plan, "old/a/plan.json": plan}
    for name, data in mine.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(data)
    if index == "cut short":
        (out / "index.json").write_bytes((out / "index.json").read_bytes()[:50])
    elif index == "deleted":
        (out / "index.json").unlink()
    for folder in (out, fresh):
        ship(folder, [winner(DOUBLE, "b")])
    assert files(out) == files(fresh) | mine


def test_replaces_an_export_of_format_1(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "out")
    (tmp_path / "out/run.mjs").write_text("// As it was then.")
    for name in ("out", "fresh"):
        ship(tmp_path / name, [winner(DOUBLE)])
    assert files(tmp_path / "out") == files(tmp_path / "fresh")


def test_with_nothing_that_passes_the_earlier_plans_still_go(tmp_path):
    ship(tmp_path, [winner(DOUBLE)])
    with pytest.raises(UserError, match=r"nothing to export.* Removed 1 earlier plans"):
        ship(tmp_path, [], failing=1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["index.json", "run.mjs", "my_op/a/plan.json"])
def test_overwrites_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(UserError, match=f"{name} was not written by an export"):
        ship(tmp_path, [winner(DOUBLE)])
    assert files(tmp_path) == {name: b'{"mine": 1}'}


def test_removes_nothing_outside_its_folder(tmp_path):
    ship(tmp_path / "out", [winner(DOUBLE)])
    (tmp_path / "own.wgsl").write_text("!")
    path = tmp_path / "out/my_op/a/plan.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"dispatches": [{"shader": "../../../own.wgsl"}]}))
    ship(tmp_path / "out", [winner(TRIPLE)])
    assert (tmp_path / "own.wgsl").exists()


def test_a_file_in_place_of_the_folder_is_a_clear_error(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(UserError, match="cannot write"):
        ship(tmp_path / "out", [winner(DOUBLE)])


def test_writes_nothing_that_dawn_refuses(tmp_path):
    ship(tmp_path, [winner(DOUBLE, "a"), winner(DOUBLE, "b")])
    with pytest.raises(UserError, match=r"My_Op a: test.wgsl:5: .*uniform control flow"):
        ship(tmp_path, [winner(elementwise("if i > 0 { workgroupBarrier(); }"), "a"), winner(DOUBLE, "b")])
    assert [path.parent.name for path in tmp_path.rglob("plan.json")] == ["b"]


def test_changes_nothing_without_dawn(tmp_path, monkeypatch):
    ship(tmp_path, [winner(DOUBLE)])
    before = files(tmp_path)
    monkeypatch.setenv("WGSLBENCH_DAWN", str(tmp_path / "nowhere"))
    with pytest.raises(UserError, match=r"nothing was exported.*WGSLBENCH_DAWN"):
        ship(tmp_path, [winner(TRIPLE)])
    assert files(tmp_path) == before


def test_a_cases_name_stays_inside_its_folder(tmp_path):
    ship(tmp_path / "out", [replace(winner(DOUBLE), case=name) for name in ("../../up", "A", "a")])
    assert len(list(tmp_path.glob("out/my_op/*/plan.json"))) == len(list(tmp_path.rglob("plan.json"))) == 3
