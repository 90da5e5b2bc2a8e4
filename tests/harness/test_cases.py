"""Case files, good and bad."""

import copy
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wgslbench.errors import UserError
from wgslbench.kernel.plugin import Library
from wgslbench.spec.data import input_arrays
from wgslbench.store.files import slug

from tests.support import floats, load_cases

GOOD = {"name": "café", "args": {"k": 2}, "attrs": {"axis": 1}, "inputs": {"x": floats(3, 4)}}


def load(project, content, name="topk.json"):
    (project.root / "cases" / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return load_cases(Library(project.root))


def changed(path, value):
    case = node = copy.deepcopy(GOOD)
    *parents, last = path.split(".")
    for key in parents:
        node = node.setdefault(key, {})
    node[last] = value
    return {"cases": [case]}


def formula(text):
    return [{"type": "bandwidth", "value": text}]


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("inputs.x.dtype", "flaot32", "inputs.x.dtype: unknown dtype 'flaot32'; did you mean 'float32'"),
        ("inputs.x.dtype", "float64", "inputs.x.dtype: float64: 64-bit data is not supported"),
        ("inputs.x.dist", "norml", "inputs.x.dist: unknown dist 'norml'; did you mean 'normal'"),
        ("inputs.x.sede", 1, "inputs.x: unknown key 'sede'; did you mean 'seed'"),
        ("inputs.x.shape", [3, -4], "inputs.x.shape.1: "),
        ("inputs.x.shape", [10**9, 10**9], "inputs.x.shape: over the limit of 2,147,483,647 elements"),
        ("inputs.x.shape", [2] * 9, "rank 9 is over the limit of 8"),
        ("inputs.x.values", [1, 2], "`values` has 2 elements, but the shape has 12"),
        ("inputs.x.file", "absent.npy", "absent.npy"),
        ("inputs.x", {"shape": [3, 4], "dtype": "int8", "min": 0, "max": 300}, "299 does not fit in int8"),
        ("inputs.y", floats(1), "inputs.y: unknown input 'y'"),
        ("attrs.largets", 1, "attrs.largets: unknown attribute 'largets'; did you mean 'largest'"),
        ("attrs.axis", 2, "attrs.axis: 2 is out of range"),
        ("attrs.axis", "1; fn", "attrs.axis: must be an integer"),
        ("attr", {"largest": 0}, "unknown key 'attr'; did you mean 'attrs'"),
        ("args.k", 5, "args.k: 5 is out of range"),
        ("args", {}, "k: this attribute is required"),
        ("outputs.values", floats(3, 3), "outputs.values.shape: declared [3, 3], but the op gives [3, 2]"),
        ("outputs.indices", floats(3, 2), "outputs.indices.dtype: declared float32, but the op gives uint32"),
        ("tunableSpace.WORKGROUP_SZE", [64], "unknown tunable 'WORKGROUP_SZE'; did you mean 'WORKGROUP_SIZE'"),
        ("tunableSpace.WORKGROUP_SIZE", ["64) {}"], "is not a whole number"),
        ("constraints", ["WORKGROUP_SZE > 1"], "unknown tunable 'WORKGROUP_SZE'; did you mean 'WORKGROUP_SIZE'"),
        ("attributes", {"axis": 0}, "unknown key 'attributes'; did you mean 'attrs'"),
        ("kwargs", {"axis": 0}, "unknown key 'kwargs'; did you mean 'attrs'"),
        ("Attrs", {"axis": 0}, "unknown key 'Attrs'; did you mean 'attrs'"),
        ("extras", {"largest": 0}, "'extras' has no effect here: give `largest` in the case's `attrs`"),
        ("largest", 0, "'largest' has no effect here: give `largest` in the case's `attrs`"),
        ("dim", 0, "'dim' has no effect here: give `axis` in the case's `attrs`"),
        ("K", 3, "give `k` in the case's `args`"),
        ("x", [1, 2], "give `x` in the case's `inputs`"),
        ("indices", [1, 2], "give `indices` in the case's `outputs`"),
        ("WORKGROUP_SIZE", [64], "give `WORKGROUP_SIZE` in `tunableSpace`"),
        ("seed", 1, "'seed' has no effect here: give `seed` in a tensor"),
        ("expected", {}, "did you mean 'outputs'"),
        ("rtol", 0.1, "set tolerances in the op's check.py"),
        ("vars.largest", 0, "vars.largest: `vars` serve only formulas"),
        ("attrs.k", 3, "args.k: 2 contradicts `attrs`, which gives 3"),
        ("bench.flops", "1", "bench: unknown key 'flops'; did you mean 'metrics'"),
        ("bench.axis", 0, "bench.axis: 'axis' has no effect here"),
        ("bench.metrics", [{"type": "gflops", "value": 1}], "unknown type 'gflops'; did you mean 'flops'"),
        ("inputs.x.data", [1], "unknown key 'data'; did you mean 'values'"),
        ("inputs.x.low", 1, "unknown key 'low'; did you mean 'min'"),
        ("inputs.x.std", 1, "unknown key 'std'; did you mean 'scale'"),
        ("inputs.x.fill_value", 1, "unknown key 'fill_value'; did you mean 'value'"),
        ("inputs.x.strides", [1, 3], "tensors are dense"),
        ("inputs.x.sparsity", 0.5, "unknown key 'sparsity'"),
        ("inputs.x.kind", "uniform", "unknown key 'kind'"),
        ("inputs.x.source", "x.npy", "unknown key 'source'"),
        ("inputs.x", floats(3, 4, dist="uniform", scale=9), "`scale` has no meaning with dist 'uniform', which takes"),
        ("inputs.x", floats(3, 4, dist="normal", max=9), "`max` has no meaning with dist 'normal'"),
        ("inputs.x", floats(3, 4, dist="constant", values=[1]), "`values` has no meaning with dist 'constant'"),
        ("inputs.x", floats(3, 4, scale=2, min=0), "`scale` and `min` do not go together"),
        ("inputs.x", floats(3, 4, value=2, file="x.npy"), "`value` and `file` do not go together"),
        ("inputs.x.values", [[0] * 3] * 4, "`values` are nested as [4, 3], but the shape is [3, 4]"),
        ("outputs.values", floats(3, 2, dist="normal"), "an output takes its answer as `values` or `file`"),
        ("outputs.values", floats(3, 2, values=[1]), "outputs.values: `values` has 1 elements"),
        ("outputs.indices.expected", [1], "did you mean 'values'"),
        ("bench.metrics", formula("shapes.x[2]"), "shapes.x is [3, 4], which has no element 2"),
        ("tunableSpace.ROUTE", ["round"], "unknown route 'round'; did you mean 'rounds'"),
        ("bench.metrics", formula("args.kk * 2"), "bench.metrics.0.value: bad formula: unknown name in args 'kk'"),
        ("bench.metrics", formula("1 +"), "bench.metrics.0.value: bad formula"),
        ("bench.metrics", formula("9 ** 9 ** 9 ** 9"), "bad formula"),
        ("bench.metrics", formula("'a' * 10 ** 10"), "bad formula"),
        ("bench.metrics", formula("__import__('os').getpid()"), "bad formula"),
        ("bench.metrics", formula("shapes.x.__class__"), "bad formula"),
        ("bench.metrics", formula("1+" * 2000 + "1"), "over the limit of 2,000 characters"),
    ],
)
def test_a_bad_case_is_named_with_its_field_and_cause(blank, path, value, words):
    with pytest.raises(UserError, match=r"^cases/topk\.json: case 'café': ") as caught:
        load(blank, changed(path, value))
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"cases": [\n{"name": "a",}]}', "bad JSON: .* line 2"),
        (b'{"cases": [], "cases": []}', "the key 'cases' is given twice"),
        (b"[" * 100_000, "bad JSON"),
        (b"[]", "must be a JSON object"),
        ({"cases": [GOOD, GOOD]}, "case 'café': name: duplicate"),
        ({"op": "ai.onnx.TopKK", "cases": []}, "op: unknown op 'TopKK'; did you mean 'topk'"),
        ({"largest": 0, "cases": [GOOD]}, "give `largest` in the case's `attrs`"),
        ({"attrs": {}, "cases": [GOOD]}, "give `attrs` in a case"),
        ({"dtype": "float16", "cases": [GOOD]}, "give `dtype` in a tensor"),
        ({"formatVersion": 2, "cases": []}, "formatVersion"),
        ({"cases": [{"inputs": {}}]}, "case 1: name: Field required"),
    ],
)
def test_a_bad_file_is_named(blank, content, words):
    with pytest.raises(UserError, match=rf"^cases/topk\.json: .*{words}"):
        load(blank, content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(blank, encoding):
    text = json.dumps({"cases": [GOOD | {"note": "kept"}]}, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (case,) = load(blank, text.encode(encoding))
    assert (case.name, case.spec.note, case.problem.outputs["values"].shape) == ("café", "kept", (3, 2))


def generated(project, **spec):
    (case,) = load(project, {"cases": [{"name": "a", "inputs": {"x": {"shape": [10_000], **spec}}}]}, "transpose.json")
    return input_arrays(case)["x"]


def test_stray_spaces_and_whole_numbers_with_a_point(blank):
    (case,) = load(blank, {"op": " TopK ", **changed("tunableSpace.WORKGROUP_SIZE", [64.0, 64, 128])}, "own.json")
    assert (case.op, repr(case.space)) == ("TopK", "{'WORKGROUP_SIZE': [64, 128]}")


def test_dists_and_their_defaults(blank):
    assert generated(blank, dtype="float32").std() == pytest.approx(1, rel=0.05)
    assert generated(blank, dtype="float32", scale=4).std() == pytest.approx(4, rel=0.05)
    assert generated(blank, dtype="float32", mean=100).mean() == pytest.approx(100, abs=0.1)
    assert np.percentile(generated(blank, dtype="float32", min=100, max=200), [0, 100]) == pytest.approx(
        [100, 200], 0.01
    )
    saturated = generated(blank, dtype="int8", scale=1000)
    assert np.isin(saturated, [-128, 127]).mean() > 0.85
    assert set(generated(blank, dtype="int32", min=-1, max=2)) == {-1, 0, 1}
    assert set(generated(blank, dtype="int32", dist="uniform", min=0, max=2)) == {0, 1}
    halves = generated(blank, dtype="float16", dist="uniform", min=1000, max=1002)
    assert (halves.min(), halves.max()) == (1000, 1001.5)
    assert set(generated(blank, dtype="uint32", dist="constant", value=2**32 - 1)) == {2**32 - 1}
    assert generated(blank, dtype="int32", dist="ramp", min=0, max=10_000).tolist() == list(range(10_000))
    assert np.signbit(generated(blank, dtype="float16", shape=[2], values=["-inf", -0.0])).all()


def test_seeds_decide_the_data(blank):
    first, again, other = (generated(blank, dtype="float32", **seed) for seed in ({}, {}, {"seed": 1}))
    assert (first == again).all()
    assert (first != other).mean() > 0.99


def test_npy_files_in_any_layout(blank):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(blank.root / "cases" / "x.npy", np.asfortranarray(x.astype(">f4")))
    assert (generated(blank, dtype="float32", shape=[2, 3], file="x.npy") == x).all()
    with pytest.raises(UserError, match=r"x.npy holds float32 \[2, 3\], not float32 \[3, 2\]"):
        generated(blank, dtype="float32", shape=[3, 2], file="x.npy")


def test_formulas(blank):
    size = "numel(shapes.x) * dtypeBytes(dtypes.x) + ceilDiv(shapes.x[1], 3 if args.k <= 2 else 1) + args.more"
    work = "shapes.x[attrs.axis] * shapes.indices[-1] * numel(shapes.x[:1]) * log2(vars.more) + attrs.largest"
    metrics = [*formula(size), {"type": "flops", "value": work}, {"type": "latency", "value": "shown only"}]
    (case,) = load(blank, {"cases": [GOOD | {"vars": {"more": 8}, "bench": {"metrics": metrics}}]})
    assert (case.metric_bytes, case.flops) == (48 + 2 + 8, 4 * 2 * 3 * 3 + 1)


def test_descriptive_keys_are_kept_at_every_level(blank):
    notes = {"tags": ["a"], "provenance": {"axis": 1}, "$comment": 1, "captured_by": "a profiler"}
    prose = {"type": "decode", "config": "llama-7b", "target": "h100", "from": "a trace", "layer": 3}
    (case,) = load(blank, {**notes, "cases": [GOOD | notes | prose | {"inputs": {"x": floats(3, 4, **notes)}}]})
    assert (case.spec.tags, case.spec.layer, case.spec.inputs["x"].captured_by) == (["a"], 3, "a profiler")


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_has_a_safe_folder_of_its_own(name, other):
    folder = slug(name)
    assert folder.isascii() and len(folder) < 100 and folder == folder.lower()
    assert all(character.isalnum() or character in "-_" for character in folder)
    assert name == other or folder != slug(other)
