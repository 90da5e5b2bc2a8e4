"""Tunables of any type, constraints, and the search."""

import itertools
import json
import math
import shutil
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wgslbench import search
from wgslbench.errors import UserError
from wgslbench.kernel import Capabilities
from wgslbench.kernel.grid import Constraint, Grid
from wgslbench.kernel.points import Planner, default_program

from tests.own_op import faults, only_case, shader, tensor
from tests.support import ROOT


def tuned(own, tunables, constraints="[]", **defaults):
    """Each point's values show in its shader."""
    chosen = {name: f"repr(point.choose({name!r}, {value!r})).strip(chr(39))" for name, value in defaults.items()}
    text = " + '_' + ".join(chosen.values())
    own.write("k.wgsl", shader(declarations="const point_{{ text }} = 1;"))
    before = f"TUNABLES = {tunables}\nCONSTRAINTS = {constraints}"
    own.dispatch(f"constants={{'text': ({text}).replace('.', '_')}}", before=before)


def listed(points):
    assert [point.message for point in points if not point.program] == []
    return json.dumps([list(point.values.values())[1:] for point in points])


def test_one_and_true_and_one_point_zero_are_three_points(own):
    tuned(own, {"A": (1, True, 1.0, "one", 1)}, A=1)
    points = own.points()
    assert listed(points) == '[[1], [true], [1.0], ["one"]]'
    assert len({point.program.digest for point in points}) == 4


@pytest.mark.parametrize(
    ("own_values", "given_values", "result"),
    [
        ((0.5,), [1, 0.25], "[[0.5], [1.0], [0.25]]"),
        ((False,), [True, 0], "[[false], [true]]"),
        (("a",), ["b"], '[["a"], ["b"]]'),
        ((2,), [4.0, 4], "[[2], [4]]"),
        ((2,), [0.5], "0.5 is not a whole number"),
        ((False,), ["true"], "'true' is not true or false"),
        (("a",), ["a; fn b() {}"], "is not a name or a type"),
    ],
)
def test_a_case_files_values_take_the_tunables_type(own, own_values, given_values, result):
    tuned(own, {"A": own_values}, A=own_values[0])
    if result.startswith("["):
        assert listed(own.points(tunableSpace={"A": given_values})) == result
    else:
        with pytest.raises(UserError, match=f"tunableSpace.A: .*{result}"):
            own.points(tunableSpace={"A": given_values})


def test_a_tunable_without_values_has_its_defaults_type(own):
    tuned(own, {"A": ()}, A=2)
    assert [point.message for point in own.points(tunableSpace={"A": ["x"]})] == [
        None,
        "tunableSpace.A: 'x' is not a whole number",
    ]


def test_excluded_points_make_no_rows(own):
    tuned(own, {"A": (0, 1, 2, 4), "B": (2, 4)}, '[lambda A, device: A, "B % A == 0"]', A=1, B=2)
    assert listed(own.points()) == "[[1, 2], [1, 4], [2, 2], [2, 4], [4, 4]]"
    points = own.points(file={"constraints": ["A * B >= shapes.x[0]"]}, constraints=["A != B"])
    assert listed(points) == "[[1, 4], [2, 4]]" and points[0].is_default


def test_a_case_runs_on_another_route_if_those_it_names_are_not_eligible(own):
    other = 'ROUTES.append(Route("never", None, eligible=lambda problem, device: False))'
    file = own.root / "kernels/own/plan.py"
    file.write_text(f"{file.read_text()}\n{other}")
    assert [point.values for point in own.points(tunableSpace={"ROUTE": ["never"]})] == [{"ROUTE": "only"}]
    case = own.case(tunableSpace={"ROUTE": ["never"]})
    assert search.propose(Planner(case.kernel, case.problem, Capabilities(), case.space).grid, []) == []


def test_the_untuned_plan_obeys_the_constraints(own):
    tuned(own, {"A": (1, 2, 3)}, '[lambda A, problem: problem.inputs["x"].size % A == 0 and A > 1]', A=3)
    case = own.case()
    assert "point_2 " in default_program(case.kernel, case.problem, Capabilities()).steps[0].shader.code


@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ('["A > 5"]', "the constraints exclude every point"),
        ("[lambda AA: True]", "unknown tunable 'AA'; did you mean 'A'"),
        ("[lambda A: 1 / (A - 2)]", "kernels/own/plan.py:4: ZeroDivisionError"),
        ('["A >"]', "bad formula"),
    ],
)
def test_a_bad_constraint(own, constraints, words):
    tuned(own, {"A": (1, 2)}, constraints, A=1)
    assert words in own.error()


def test_a_large_space_needs_a_budget_and_is_never_planned_whole(own):
    tuned(own, dict.fromkeys("ABC", tuple(range(100))), '["A + B < 100"]', A=0, B=0, C=0)
    assert "505,000 points are over the limit of 1,024: search them with `--config budget=N`" in own.error()
    case = own.case()
    planner = Planner(case.kernel, case.problem, Capabilities(), case.space)
    for values in search.propose(planner.grid, [(point.values, 1.0) for point in planner.defaults()]):
        assert "point_{A}_{B}_{C} ".format(**values) in planner.plan(values).program.steps[0].shader.code
    with pytest.raises(UserError, match="2,000,000 points are over the limit of 1,048,576"):
        own.points(tunableSpace={"A": list(range(200))})


@given(st.lists(st.integers(1, 4), min_size=3, max_size=3), st.lists(st.sets(st.sampled_from("ABC")), max_size=3))
def test_the_legal_points_are_those_that_meet_every_constraint(extents, subsets):
    constraints = [Constraint(list(names), lambda **values: sum(values.values()) % 3 != 1) for names in subsets]
    grid = Grid({name: list(range(extent)) for name, extent in zip("ABC", extents, strict=True)}, constraints)
    every = (dict(zip("ABC", values, strict=True)) for values in itertools.product(*grid.axes.values()))
    assert list(grid.points(grid.legal)) == list(filter(grid.allows, every))


def rugged_time(values):
    """A valley that lies across the axes, with a cliff, failures, and a tenth of scatter."""
    a, b, c, d = (math.log2(values[name]) for name in "ABCD")
    luck = zlib.crc32(repr(values).encode()) / 2**32
    time = 1 + 0.15 * (a + b - 7) ** 2 + 0.1 * (a - c) ** 2 + 0.2 * abs(d - 2) + 0.3 * (values["KIND"] != "q")
    return None if luck < 0.05 else time * (4 if c + d > 7 else 1) * (1 + 0.1 * luck)


def searched(grid, budget, seed=0):
    tried = []
    while len(tried) < budget and (points := search.propose(grid, tried, seed=seed)):
        tried += [(values, rugged_time(values)) for values in points]
    return tried


def test_the_search_finds_a_rugged_valley_with_legal_points_tried_once():
    axes = {**{name: [2**power for power in range(7)] for name in "ABCD"}, "KIND": list("pqr"), "FLAG": [False, True]}
    grid = Grid(axes, [Constraint(["A", "B"], lambda A, B: A * B <= 256)])
    times = np.sort([rugged_time(values) or np.inf for values in grid.points(grid.legal)])
    tried = searched(grid, 100)
    assert len({repr(values) for values, _ in tried}) == 100 and all(grid.allows(values) for values, _ in tried)
    # Ten of the 11,466 points are this fast, so one random search in twelve would find one.
    assert min(time for _, time in tried if time) <= times[9]
    assert searched(grid, 28) == tried[:28] != searched(grid, 28, seed=1)


def test_the_search_ends_with_the_space():
    grid = Grid({"A": [1, 2, 4], "B": [1, 2, 4], "C": [1, 2, 4], "D": [1], "KIND": ["q"]})
    assert len(searched(grid, 100)) == 27


def test_the_matmul_example_is_right_across_its_space(tmp_path):
    shutil.copytree(ROOT / "docs/examples/matmul", tmp_path, dirs_exist_ok=True)
    case = only_case(tmp_path)
    grid = Planner(case.kernel, case.problem, Capabilities(max_invocations=1024, max_workgroup_bytes=2**15), {}).grid
    assert len(grid.legal) >= 2000 and case.flops == 2 * 1024**3
    file = tmp_path / "cases/examples/matmul.json"
    document = json.loads(file.read_text())
    document["cases"][0]["inputs"] = {"a": tensor(shape=[70, 44]), "b": tensor(shape=[44, 68])}
    for values in search.propose(grid, [], 3):
        file.write_text(json.dumps(document | {"tunableSpace": {name: [value] for name, value in values.items()}}))
        assert faults(only_case(tmp_path)) == []
