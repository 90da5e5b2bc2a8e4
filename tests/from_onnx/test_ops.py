"""`Op.from_onnx`, and `new` for an op of ONNX's."""

import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator
from wgslbench.commands.new import new
from wgslbench.errors import InvalidProblem, UserError
from wgslbench.kernel import Capabilities, Op, TensorType
from wgslbench.kernel.onnx_ops.data import INDICES
from wgslbench.kernel.onnx_ops.signature import op_names, refusal
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import plan_points
from wgslbench.kernel.symbolic import Tracer, plain, varies
from wgslbench.onnx_cases.calls import call_of
from wgslbench.onnx_cases.cases import fit
from wgslbench.onnx_cases.node_cases import attempt, node_cases
from wgslbench.onnx_cases.values import Value
from wgslbench.peers.onnx_graph import Graph
from wgslbench.spec.data import as_outputs, expected_outputs, generated, input_arrays

from tests.onnx_models import model
from tests.own_op import faults, shader
from tests.support import ROOT, library, load_cases

PAGE = (ROOT / "docs/onnx.md").read_text()
SERVED = [name for name in op_names() if not refusal(name)]
# Every eighth op, and one for each kind of signature.
SAMPLE = sorted({*SERVED[::8], "Attention", "BatchNormalization", "Concat", "LSTM", "Range", "Resize", "Split", "TopK"})


def solve(name, inputs, **attrs):
    op = Op.from_onnx(name)
    problem = op.problem({key: TensorType(x.shape, x.dtype.name) for key, x in inputs.items()}, attrs)
    op.validate(problem, inputs)
    return op, problem, op.reference(problem, inputs)


@pytest.mark.parametrize("name", [name for name in SAMPLE if name != "MaxRoiPool"])
def test_node_cases_are_met_and_zeros_fail(name):
    op = Op.from_onnx(name)
    for case in node_cases()[name]:
        trial = attempt(op, case)
        problem, right = trial.fitted.problem, as_outputs(trial.fitted.problem, trial.expected)
        assert not op.check(problem, right, trial.expected).fault
        for output in [key for key, array in right.items() if array.astype(bool).any()]:
            assert op.check(problem, right | {output: np.zeros_like(right[output])}, trial.expected).fault, case.name


def test_the_manual_lists_the_ops_that_are_refused():
    table = PAGE.partition("### Ops that are not served")[2].partition("\n## ")[0]
    rows = [row.split(", ") for row in re.findall(r"(?m)^\|.*\| (.*) \|$", table)[1:]]
    assert sorted(name for row in rows for name in row) == sorted(set(op_names()) - set(SERVED))
    for row in rows:
        with pytest.raises(UserError, match=re.escape(refusal(row[0]))):
            Op.from_onnx(row[0])
    with pytest.raises(UserError, match=r"did you mean 'Gelu'\?$"):
        Op.from_onnx("GELU")


@given(st.sampled_from(["float32", "float16", "bfloat16"]), st.integers(-3, 3), st.integers(0, 99))
def test_the_tolerance_follows_the_scale(dtype, exponent, seed):
    random = np.random.default_rng(seed)
    a, b = (random.standard_normal((8, 512)) * 10.0**exponent).astype(dtype), random.standard_normal((512, 8)) / 30
    op, problem, expected = solve("MatMul", {"A": a, "B": (b := b.astype(dtype))})
    in_order = np.cumsum(a.astype("float32")[:, :, None] * b.astype("float32"), axis=1)
    assert not op.check(problem, {"Y": in_order[:, -1].astype(dtype)}, expected).fault
    assert op.check(problem, {"Y": in_order[:, -9].astype(dtype)}, expected).fault


def test_zeros_fail_on_a_wide_softmax_and_one_gelu_is_not_the_other():
    op, problem, expected = solve("Softmax", {"input": np.zeros(2**18, np.float16)})
    assert op.check(problem, {"output": np.zeros(2**18, np.float16)}, expected).fault
    inputs = {"X": np.linspace(-3, 3, 99, dtype=np.float32)}
    op, problem, expected = solve("Gelu", inputs)
    assert op.check(problem, as_outputs(problem, solve("Gelu", inputs, approximate="tanh")[2]), expected).fault


def test_the_reference_is_more_precise_than_its_inputs():
    expected = solve("ReduceSum", {"data": np.array([2**25, 1, -(2**25)], np.float32)}, keepdims=0)[2]
    assert expected["reduced"] == 1
    assert solve("Gelu", {"X": np.float32([-5.5])})[2]["Y"] == pytest.approx(-1.04443e-7, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "words"),
    [
        ("Reshape", {"data": [1.0]}, {}, "shape: this attribute is required"),
        ("Concat", {"inputs0": [1.0]}, {}, "axis: this attribute is required"),
        ("Add", {"A": [1.0, 2.0], "B": [1.0, 2.0, 3.0]}, {}, "ONNX's Add refuses them"),
        ("Gelu", {"X": [1.0]}, {"approximate": 1}, "must be a string"),
        ("Cast", {"input": [1.0]}, {"to": onnx.TensorProto.DOUBLE}, "it would be float64"),
        ("Gather", {"data": [1.0, 2.0], "indices": [0, 2]}, {}, r"index 2 at \[1\] is out of range"),
    ],
)
def test_bad_calls_are_refused(name, inputs, attrs, words):
    arrays = {key: np.array(x, np.float32 if isinstance(x[0], float) else np.int32) for key, x in inputs.items()}
    with pytest.raises(InvalidProblem, match=words):
        solve(name, arrays, **attrs)


@pytest.mark.parametrize("name", sorted(INDICES.keys() & set(SERVED)))
def test_generated_indices_are_valid(name):
    op, index = Op.from_onnx(name), INDICES[name][0]
    for trial in [attempt(op, case) for case in node_cases()[name][:6]]:
        if index in (problem := trial.fitted.problem).inputs:
            inputs = trial.inputs | {index: generated(op, problem, index, 0)}
            op.validate(problem, inputs)
            assert op.reference(problem, inputs).keys() >= problem.outputs.keys()


@pytest.mark.parametrize(
    ("name", "shapes", "attrs", "expected"),
    [
        ("Add", {"A": ("n", 4), "B": (4,)}, {}, ["n", 4]),
        ("MatMul", {"A": ("n", 4), "B": (4, 3)}, {}, ["n", 3]),
        ("Concat", {"inputs0": ("n",), "inputs1": (2,)}, {"axis": 0}, ["n+2"]),
        ("Reshape", {"data": ("n", 4)}, {"shape": [-1, 2]}, ["2n", 2]),
    ],
)
def test_a_ranges_dims_pass_through_inference(name, shapes, attrs, expected):
    n = (tracer := Tracer()).dim("n", 5)
    inputs = {key: TensorType(tuple(n if x == "n" else x for x in shape), "float32") for key, shape in shapes.items()}
    (output,) = Op.from_onnx(name).problem(inputs, attrs).outputs.values()
    assert not any(tracer.guards.values())
    assert [(plain(x), varies(x)) for x in output.shape] == [
        ({"n": 5, "n+2": 7, "2n": 10}.get(x, x), isinstance(x, str)) for x in expected
    ]


X = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4) / 8
FLAT = np.exp(X.reshape(1, -1)) / np.exp(X).sum()


@pytest.mark.parametrize(
    ("opset", "node", "constants", "answer"),
    [
        (11, "Softmax(x)", {}, FLAT),
        (11, "LogSoftmax(x)", {}, np.log(FLAT)),
        (6, "Clip<max = 1.0>(x)", {}, np.minimum(X, 1)),
        (2, "Pad<pads = [0, 0, 0, 1, 0, 0, 0, 0], value = 7.0>(x)", {}, np.insert(X, 0, 7, axis=3)),
        (9, "Slice<starts = [1], ends = [2], axes = [2]>(x)", {}, X[:, :, 1:2]),
        (11, "ReduceSum<axes = [1], keepdims = 0>(x)", {}, X.sum(1)),
        (11, "Unsqueeze<axes = [0]>(x)", {}, X[None]),
        (6, "Add<broadcast = 1, axis = 1>(x, b)", {"b": [1, 2]}, X + np.float32([1, 2])[:, None, None]),
        (9, "Upsample(x, s)", {"s": [1, 1, 1, 2.5]}, X[..., np.arange(10) * 2 // 5]),
        (10, "Resize(x, s)", {"s": [1, 1, 1, 0.75]}, X[..., [0, 2, 3]]),
    ],
)
def test_an_older_node_keeps_its_meaning(opset, node, constants, answer):
    (proto,) = model(f"(float[] x) => (float[] y) {{ y = {node} }}", opset).graph.node
    inputs = [Value.constant(np.float32(array)) for array in (X, *constants.values())]
    call = call_of(proto, opset, inputs, [Value.constant(answer)])
    fitted = fit(call, op := Op.from_onnx(call.op))
    (output,) = fitted.problem.outputs
    result = op.reference(fitted.problem, {name: value.read() for name, value in call.inputs.items()})[output]
    np.testing.assert_allclose(result.reshape(answer.shape), answer, rtol=1e-5)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        (lambda: library().find("TopK").op, {"x": X}, {"k": 2}),
        (lambda: Op.from_onnx("Pad", names={"data": "src"}), {"src": X}, {"pads": [1, 1], "axes": [2]}),
        (lambda: Op.from_onnx("GatherND"), {"data": X, "indices": np.int32([[0, 1]])}, {}),
    ],
)
def test_the_peer_gets_a_valid_model_of_the_same_problem(op, inputs, attrs):
    problem = (op := op()).problem({name: TensorType(x.shape, x.dtype.name) for name, x in inputs.items()}, attrs)
    graph = Graph(op, problem)
    onnx.checker.check_model(made := graph.model(18, calls=2), full_check=True)
    results = ReferenceEvaluator(made).run([f"{name}:1" for name in graph.outputs], graph.feeds(inputs, 18))
    expected = (op.reference or library().find(op.name).reference)(problem, inputs)
    for name, result in zip(graph.outputs.values(), results, strict=True):
        np.testing.assert_array_equal(result, expected[name])


@pytest.fixture
def here(blank, monkeypatch):
    monkeypatch.chdir(blank.root)
    return blank


def test_the_manuals_ops_pass_onnxs_cases(here):
    line, gelu, plan, norm = re.findall(r"(?s)```(?:python|wgsl)\n(.*?)```", PAGE)
    for name, folder, body in (("Gelu", "gelu", gelu), ("LayerNormalization", "layer_normalization", norm)):
        new(name)
        path = f"kernels/{folder}/{folder}.wgsl"
        if name == "Gelu":
            assert faults(load_cases(Library(here.root))[0])
        here.edit(path, re.search(r" *// TODO.*", here.read(path))[0], body)
    here.edit("kernels/gelu/plan.py", "constants = {", "constants = {" + line)
    here.write("kernels/layer_normalization/plan.py", plan)
    here.run(preset="correctness")
    counts = {name: len(node_cases()[name]) for name in ("Gelu", "LayerNormalization")}
    assert dict(here.sql("SELECT op, count(*) FROM best WHERE status = 'pass' GROUP BY op")) == counts


def test_the_example_passes_as_it_is_written(here):
    new("LeakyRelu")
    assert [faults(case) for case in load_cases(Library(here.root))] == [[]] * (len(node_cases()["LeakyRelu"]) + 1)


@pytest.mark.parametrize("name", ["Clip", "Concat", "ConstantOfShape", "Not", "RoiAlign", "Split"])
def test_what_new_writes_loads_and_plans(here, name):
    new(name)
    cases = load_cases(Library(here.root))
    assert len(cases) == len(node_cases()[name]) + 1
    for case in cases:
        assert expected_outputs(case, input_arrays(case))
    points = [plan_points(case.kernel, case.problem, Capabilities(), {"WORKGROUP_SIZE": [64]})[0] for case in cases]
    assert any(point.program for point in points) and not [x.message for x in points if x.status == "error"]


def test_new_around_a_shader_takes_its_names(here):
    here.write("relu.wgsl", shader("if i < arrayLength(&y) { y[i] = max(x[i], 0.0); }", size="64"))
    new("Relu", here.root / "relu.wgsl")
    assert 'names={"X": "x", "Y": "y"}' in here.read("kernels/relu/__init__.py")
    assert [faults(case) for case in load_cases(Library(here.root))] == [[], []]


def test_new_writes_nothing_for_an_op_that_is_refused(here):
    with pytest.raises(UserError, match="NonZero cannot be served: its output's shape depends on the data"):
        new("NonZero")
    assert not list((here.root / "cases").iterdir()) and not (here.root / "kernels/non_zero").exists()


def test_the_workflow_does_not_import_onnx():
    script = (
        "import sys, wgslbench.flow.session, wgslbench.stages.tasks, wgslbench.api; sys.exit('onnx' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
