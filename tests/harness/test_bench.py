"""`wgslbench.bench` and `wgslbench.run(point=)`."""

import json

import numpy as np
import pytest
import wgslbench

from tests.own_op import shader

X = np.arange(4, dtype=np.float32)


@pytest.fixture
def tunable(own, monkeypatch):
    """Only FACTOR=2 is right, and 0 writes nothing."""
    own.write("k.wgsl", shader("if FACTOR > 0 { y[i] = f32(FACTOR) * x[i]; }"))
    own.dispatch('constants={"FACTOR": point.choose("FACTOR", 3)}', before='TUNABLES = {"FACTOR": (0, 2, 3)}')
    (own.root / "Snakefile").touch()
    monkeypatch.chdir(own.root)


def test_bench_checks_and_times_every_point_and_run_takes_one(tunable):
    rows = wgslbench.bench("Own", {"x": X}).to_pylist()
    found = {json.loads(row["point"])["FACTOR"]: row for row in rows}
    assert {factor: row["status"] for factor, row in found.items()} == {0: "wrong", 2: "pass", 3: "wrong"}
    assert rows[0] is found[2] and rows[0]["is_winner"] and rows[0]["time_us"] > 0 and found[3]["is_default"]
    assert "y[0] was never written" in found[0]["message"]
    for point, factor in ((rows[0]["point"], 2), ({"FACTOR": np.int64(7)}, 7), (None, 3)):
        assert wgslbench.run("Own", {"x": X}, point=point)["y"].tolist() == (factor * X).tolist()


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"FACTR": 2}, "did you mean 'FACTOR'"),
        ({"FACTOR": "two"}, "point.FACTOR: 'two' is not a whole number"),
        ({"ROUTE": "other"}, "unknown route"),
        ("FACTOR=2", "no JSON object"),
        (5, "no JSON object"),
    ],
)
def test_a_bad_point_is_named(tunable, point, message):
    with pytest.raises(wgslbench.InvalidProblem, match=message):
        wgslbench.run("Own", {"x": X}, point=point)


def test_needs_no_workspace_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    table = wgslbench.bench("Transpose", {"x": x}, perm=[1, 0])
    assert set(table["status"].to_pylist()) == {"pass"}
    assert (wgslbench.run("Transpose", {"x": x}, point=table["point"][-1].as_py())["y"] == x.T).all()
    assert not list(tmp_path.iterdir())


def test_a_winner_with_several_dispatches_has_the_time_of_each(tunable, own):
    assert wgslbench.bench("Own", {"x": X})["dispatch_us"].null_count == 3
    own.write("k.wgsl", shader())
    own.plan('Plan([Dispatch("k.wgsl", workgroups=(1, 1, 1))] * 2)')
    (times,) = wgslbench.bench("Own", {"x": X})["dispatch_us"].to_pylist()
    assert len(times) == 2 and min(times) > 0
