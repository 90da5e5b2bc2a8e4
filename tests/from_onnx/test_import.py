"""`wgslbench import`."""

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wgslbench.commands.import_model import import_model
from wgslbench.commands.new import new
from wgslbench.errors import UserError
from wgslbench.kernel.plugin import Library
from wgslbench.onnx_cases.inventory import Inventory

from tests.onnx_models import counts, function, model, suite
from tests.support import library, load_cases

ATTENTION = """(float[batch, length, 8] x) => (float[] y, int64[] best) {
    shape = Shape<end = 2>(x)
    heads = Concat<axis = 0>(shape, tail)
    split = Reshape(x, heads)
    [to_q] q = Transpose<perm = [0, 2, 1, 3]>(split)
    k = Transpose<perm = [0, 2, 3, 1]>(split)
    [to_v] v = Transpose<perm = [0, 2, 1, 3]>(split)
    scores = MatMul(q, k)
    first = Softmax(scores)
    weights = Softmax<axis = 3>(first)
    mixed = MatMul(weights, v)
    top, places = TopK(mixed, two)
    y = ScatterElements<axis = -1>(mixed, places, top)
    r = Relu(top)
    best = ArgMax<axis = 1, keepdims = 0>(r)
}"""


def attention():
    return model(ATTENTION, tail=[2, -1], two=[2])


@pytest.fixture
def imported(blank, monkeypatch):
    """Imports a model, and gives its suite once all the workspace's cases have loaded."""
    monkeypatch.chdir(blank.root)

    def run(made, *dims, **saving):
        onnx.save(made, blank.root / "net.onnx", **saving)
        import_model(blank.root / "net.onnx", dims)
        load_cases(Library(blank.root))
        return suite(blank.root)

    return run


def test_a_models_cases_pass(blank):
    onnx.save(attention(), blank.root / "my net.onnx")
    said = blank.cli("import", "my net.onnx", "--dim", "batch=2", "--dim", "length=5")
    assert said.index("MatMul") < said.index("Relu") < said.index("Reshape") and "Concat" not in said
    cases = suite(blank.root, "my-net")
    assert counts(cases["softmax"]) == {(2, 2, 5, 5): 2}
    assert [case["nodes"] for case in cases["transpose"]] == [["to_q", "to_v"], ["k"]]
    assert cases["topk"][0]["args"] == {"k": 2}
    blank.run("budget=1", preset="my-net")
    assert blank.sql("SELECT status, count(*) FROM best GROUP BY 1") == [("pass", 6)]
    assert blank.sql("SELECT sum(occurrences) FROM cases") == [(8,)]


def test_a_dim_may_be_a_range(imported):
    (case,) = imported(attention(), "batch=1:9", "length=1:9")["softmax"]
    assert case["inputs"]["x"]["shape"] == ["batch", 2, "length", "length"]
    assert case["dims"] == {name: {"min": 1, "max": 9} for name in ("batch", "length")}


def test_a_computed_extent_gets_a_range_of_its_own(imported):
    text = """(float[past, 4] a, float[n, 4] b, float["past + n"] mask) => (float[] y, float[] z)
        { c = Concat<axis = 0>(a, b) y = Softmax(c) z = Softmax(mask) }"""
    cases = imported(model(text), "past=0:10", "n=1:5")["softmax"]
    assert [case["dims"] for case in cases] == [{"from_past_n": {"min": 1, "max": 15}}] * 2


@pytest.mark.parametrize(
    ("dims", "words"),
    [
        (["batch=1"], "the size length must be given: add --dim length=N"),
        (["batch=1", "lenght=2"], "did you mean 'length'"),
        (["batch=1", "length=2", "other=3"], "unknown size 'other'"),
        (["batch=1", "length=-2"], "give NAME=N"),
        (["batch=1", "length=5:2"], "LOW must not be above HIGH"),
        (["batch=1", "batch=2"], "given twice"),
    ],
)
def test_bad_dims_are_named(blank, imported, dims, words):
    with pytest.raises(UserError, match=words):
        imported(attention(), *dims)
    assert not suite(blank.root)


def test_a_node_that_does_not_fit_the_sizes_is_named(imported):
    with pytest.raises(UserError, match=r"at n=3: node 'y' \(Add of \[3\], \[4\]\)"):
        imported(model("(float[n] a, float[4] b) => (float[] y) { y = Add(a, b) }"), "n=3")


def test_functions_are_followed_with_their_attributes_and_opsets(imported):
    inner = function("Inner<along>(x) => (y) { y = Softmax<axis: int = @along>(x) }", opset=11)
    outer = function("Outer(x, unused) => (y) { t = own.Inner<along = 1>(x) y = own.Inner(t) }")
    text = "(float[2, 3, 4] x) => (float[] y) { [a] t = own.Outer(x) y = own.Inner<along = 2>(t) }"
    cases = imported(model(text, functions=inner + outer))["softmax"]
    assert counts(cases) == {(2, 12): 2, (2, 3, 4): 1}
    assert cases[0]["nodes"] == ["a/t/y", "a/y/y"]


BRANCHES = """(float[2, 3] x, bool flag) => (float[] y) {
    z = If<then_branch = a () => (float[] p) { p = Softmax(x) },
           else_branch = b () => (float[] q) { q = Relu(x) }>(flag)
    y = Transpose(z)
}"""


@pytest.mark.parametrize(("dims", "ops"), [([], {"softmax", "transpose"}), (["flag=0"], {"transpose"})])
def test_branches(imported, dims, ops):
    assert imported(model(BRANCHES), *dims).keys() == ops


def loop(body, condition=""):
    return f"""(float[2, 3] x, bool flag) => (float[] y) {{
        last, all = Loop<body = b (int64 i, bool go, float[] s) => (bool on, float[] t, float[] out)
            {{ out = Softmax(x) {body} }}>(turns, "{condition}", x)
        y = Transpose(all)
    }}""".replace('"flag"', "flag").replace('"yes"', "yes")


@pytest.mark.parametrize(
    ("text", "turns", "expected"),
    [
        (loop("on = Identity(go) t = Softmax(s)", "yes"), 10**6, {(2, 3): 2 * 10**6}),
        (loop("on = Identity(go) c = Concat<axis = 0>(s, x) t = Softmax(c)"), 2, {(2, 3): 2, (4, 3): 1, (6, 3): 1}),
        (loop("on = Less(i, three) t = Identity(s)", "yes"), 2**63 - 1, {(2, 3): 4}),
    ],
)
def test_loops_count_their_turns(imported, text, turns, expected):
    cases = imported(model(text, turns=turns, yes=True, three=3))
    assert counts(cases["softmax"]) == expected
    assert counts(cases["transpose"]) == {(turns if turns < 2**31 else 4, 2, 3): 1}


def test_a_loop_that_the_data_ends_counts_once_and_says_so(imported, capsys):
    cases = imported(model(loop("on = Identity(flag) t = Identity(s)", "flag"), turns=2**63 - 1))
    assert counts(cases["softmax"]) == {(2, 3): 1} and "transpose" not in cases
    assert "counts as 1 turn" in (said := capsys.readouterr().out) and "--dim 'all[0]=N'" in said


def test_scan(imported):
    text = """(float[3] s, float[7, 3] x) => (float[] y) {
        last, all = Scan<num_scan_inputs = 1, body = b (float[] a, float[] r) => (float[] t, float[] u)
            { t = Softmax(r) u = Add(a, r) }>(s, x)
        y = Softmax(all)
    }"""
    assert counts(imported(model(text))["softmax"]) == {(3,): 7, (7, 3): 1}


def test_a_size_that_depends_on_data_can_be_given(blank, imported, capsys):
    made = model("(float[4, 5] x) => (int64[] y) { at = NonZero(x) f = Cast<to = 1>(at) y = Softmax(f) }")
    assert not imported(made)
    assert "--dim 'at[1]=N'" in capsys.readouterr().out
    assert counts(imported(made, "at[1]=6")["softmax"]) == {(2, 6): 1}


def test_old_opsets_keep_their_meaning(imported):
    text = """(float[2, 3, 4] x, int32[2, 3, 1] at, float[2, 3, 1] u) => (float[] y)
        { s = Softmax(x) v, i = TopK<k = 3>(s) y = Scatter<axis = 2>(v, at, u) }"""
    cases = imported(model(text, opset=9))
    assert counts(cases["softmax"]) == {(2, 12): 1} and cases["topk"][0]["args"] == {"k": 3}
    (scatter,) = cases["scatter_elements"]
    assert (scatter["attrs"]["axis"], scatter["inputs"]["data"]["shape"]) == (2, [2, 3, 3])
    # Without a source, they come from the op's own generator.
    assert scatter["inputs"]["indices"] == {"shape": [2, 3, 1], "dtype": "int32"}


def test_what_an_op_does_not_take_is_reported(imported, capsys):
    assert not imported(model("(double[4] x) => (double[] y) { y = Softmax(x) }"))
    assert "Left out 1 call of Softmax, such as 'y': inputs.x.dtype: float64" in capsys.readouterr().out


def test_an_op_of_another_domain_is_not_taken_for_its_namesake(imported, capsys):
    made = model("(float[4] x) => (float[] y) <float[2, 2] t> { t = own.Softmax(x) y = Transpose(t) }")
    assert imported(made).keys() == {"transpose"}
    assert "own.Softmax" in capsys.readouterr().out


def external(made, name, location):
    (tensor,) = (each for each in made.graph.initializer if each.name == name)
    onnx.external_data_helper.set_external_data(tensor, location)
    tensor.ClearField("raw_data")
    return made


def weighty(location="shape.bin"):
    text = "(float[2, 4] x) => (float[] y) { t = Transpose(w) m = MatMul(x, t) r = Reshape(m, shape) y = Softmax(r) }"
    made = model(text, w=np.zeros((1, 4), np.float32), shape=[-1, 1024])
    made.graph.initializer[0].dims[0] = 2**28
    return external(external(made, "w", "absent.bin"), "shape", location)


def test_only_the_weights_that_a_shape_needs_are_read(blank, imported):
    (blank.root / "shape.bin").write_bytes(np.array([-1, 1024]).tobytes())
    assert counts(imported(weighty())["softmax"]) == {(2**19, 1024): 1}


@pytest.mark.parametrize("location", ["../secret.bin", "{outside}", "link.bin"])
def test_paths_stay_in_the_models_folder(blank, imported, location):
    (outside := blank.root.parent / "secret.bin").write_bytes(np.array([-1, 1024]).tobytes())
    (blank.root / "link.bin").symlink_to(outside)
    with pytest.raises(UserError, match="leads outside the model's folder"):
        imported(weighty(location.format(outside=outside)))


def test_nothing_is_overwritten_and_a_second_import_adds_new_kernels(blank, imported):
    first = imported(attention(), "batch=1", "length=3")
    new("Relu")
    assert imported(attention(), "batch=1", "length=3").keys() - first.keys() == {"relu"}
    before = suite(blank.root)
    with pytest.raises(UserError, match=r"exists already.*--suite"):
        imported(attention(), "batch=1", "length=4")
    assert suite(blank.root) == before


def test_a_kernel_from_onnx_gets_its_args_and_settings_and_the_bytes_that_it_moves(blank, imported):
    for name in ("Gather", "Pow", "Reshape"):
        new(name)
    text = """(int64[n] ids) => (float[] y) { rows = Gather(table, ids) p = Pow(rows, two) y = Reshape(p, flat) }"""
    cases = imported(model(text, table=np.zeros((100, 8), np.float32), two=np.float32(2), flat=[-1]), "n=3")
    assert cases["pow"][0]["inputs"]["Y"]["values"] == [2] and cases["reshape"][0]["args"] == {"shape": [-1]}
    (gather,) = (case for case in load_cases(Library(blank.root)) if case.name == "net-100x8")
    assert gather.metric_bytes == 2 * 3 * 8 * 4 + 3 * 4


def test_functions_that_never_end_are_refused(imported):
    text = "(float[2] x) => (float[] y) { y = own.F0(x) }"
    doubling = "".join(function(f"F{n}(x) => (y) {{ t = own.F{n + 1}(x) y = own.F{n + 1}(t) }}") for n in range(40))
    with pytest.raises(UserError, match="over the limit"):
        imported(model(text, functions=doubling))
    with pytest.raises(UserError, match="calls itself"):
        imported(model(text, functions=function("F0(x) => (y) { y = own.F0(x) }")))


@settings(max_examples=400)
@given(st.data())
def test_a_damaged_file_gets_a_message(tmp_path_factory, data):
    made, spans = data.draw(
        st.sampled_from(
            [
                (attention(), {"batch": (1, 1), "length": (3, 3)}),
                (model(BRANCHES), {}),
                (model(loop("on = Less(i, three) t = Identity(s)", "yes"), turns=5, yes=True, three=3), {}),
            ]
        )
    )
    content = bytearray(made.SerializeToString())
    for place, byte in data.draw(
        st.lists(st.tuples(st.integers(0, len(content) - 1), st.integers(0, 255)), max_size=2)
    ):
        content[place] = byte
    (path := tmp_path_factory.getbasetemp() / "damaged.onnx").write_bytes(content)
    try:
        Inventory(path, spans, library())
    except UserError as error:
        assert str(error)
    path.write_bytes(content[: data.draw(st.integers(0, len(content) // 2))])
    with pytest.raises(UserError, match="damaged"):
        Inventory(path, spans, library())
