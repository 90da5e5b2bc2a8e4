"""Each keyword of an op, the packed dtypes, and what a check and a case's data must not let through."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wgslbench.errors import UserError
from wgslbench.kernel import TensorType
from wgslbench.kernel.check import judge
from wgslbench.kernel.dtypes import DTYPES, from_bytes, to_bytes
from wgslbench.spec.data import expected_outputs, input_arrays
from wgslbench.spec.varied import varied
from wgslbench.store.tensors import read_tensors, write_tensors

from tests.own_op import BUFFERS, faults, shader, tensor

WORDS = BUFFERS.replace("f32", "u32")
TWO_OUTPUTS = '{"y": p.inputs["x"], "z": p.inputs["x"]}'


def test_optional_inputs_and_outputs(own):
    own.contract('optional=("bias", "z")', '{"x": FLOATS, "bias": FLOATS}', TWO_OUTPUTS)
    assert list(own.case().problem.inputs) == ["x"]
    assert list(own.case(inputs={"bias": tensor(), "x": tensor()}).problem.inputs) == ["x", "bias"]
    for keys, names in [({}, "yz"), ({"outputs": {"y": tensor()}}, "y"), ({"outputs": ["z"]}, "yz")]:
        assert list(own.case(**keys).problem.outputs) == list(names)
    with pytest.raises(UserError, match="x: this input is required"):
        own.case(inputs={"bias": tensor()})
    with pytest.raises(UserError, match="unknown output 'zz'"):
        own.case(outputs=["zz"])


def test_a_variadic_input_is_numbered_without_gaps(own):
    own.contract('variadic="x"', outputs='{"y": p.inputs["x0"]}')
    names = [f"x{number}" for number in range(12)]
    assert list(own.case(inputs=dict.fromkeys(sorted(names), tensor())).problem.inputs) == names
    for given_names, words in [(["x0", "x2"], "unknown input 'x2'"), (["x"], "did you mean 'x0'"), ([], "x0: this")]:
        with pytest.raises(UserError, match=words):
            own.case(inputs=dict.fromkeys(given_names, tensor()))


def test_an_output_in_place(own):
    own.contract('in_place={"y": "x"}')
    own.write("k.wgsl", shader("y[i] *= 2.0;"))
    assert own.faults() == []


@pytest.mark.parametrize(
    ("keywords", "outputs", "words"),
    [
        ('in_place={"y": "x"}', '{"y": TensorType((3,), "float32")}', r"float32 \[3\] cannot hold x, float32 \[4\]"),
        ('in_place={"y": "xx"}', TWO_OUTPUTS, "in_place: unknown input 'xx'"),
        ('in_place={"x": "x"}', TWO_OUTPUTS, "in_place: unknown tensor 'x'"),
        ('wide=("xx",)', TWO_OUTPUTS, "wide: unknown tensor 'xx'"),
        ('variadic="xs"', TWO_OUTPUTS, "variadic: unknown input 'xs'"),
        ('generate={"xx": None}', TWO_OUTPUTS, "generate: unknown input 'xx'"),
        ("", "p.inputs", "outputs.x: an input has this name"),
        ("", "{}", "nothing to check"),
    ],
)
def test_a_contract_that_contradicts_itself(own, keywords, outputs, words):
    own.contract(keywords, outputs=outputs)
    with pytest.raises(UserError, match=words):
        own.case()


@pytest.mark.parametrize(("dtype", "values"), [("int64", [2**62 + 1, -(2**63)]), ("uint64", [2**64 - 2, 2**53 + 1])])
def test_wide_tensors_keep_every_bit_and_others_must_fit(own, dtype, values):
    case = {"inputs": {"x": tensor(dtype, [2], values=values)}}
    own.contract('wide=("x", "y")', f'{{"x": ("{dtype}",)}}')
    own.reference('{"y": inputs["x"] ^ 1}')
    own.check('compare("y", actual["y"], expected["y"], atol=0.5)')
    own.write("k.wgsl", shader("y[i] = x[i] ^ (1u - i % 2u);", buffers=WORDS))
    assert own.faults(**case, outputs={"y": {"values": [value ^ 1 for value in values]}}) == []
    own.write("k.wgsl", shader("y[i] = x[i];", buffers=WORDS))
    assert "2 of 2 wrong" in own.faults(**case)[0]
    own.contract("", f'{{"x": ("{dtype}",)}}')
    with pytest.raises(UserError, match=f"{values[0]} is out of range: it does not fit in {dtype[:-2]}32"):
        own.faults(**case)


@pytest.mark.parametrize(
    ("dtype", "load"),
    [
        ("bfloat16", "bitcast<f32>(extractBits(x[i / 2u], 16u * (i % 2u), 16u) << 16u)"),
        ("int4", "f32(extractBits(i32(x[i / 8u]), 4u * (i % 8u), 4u))"),
        ("uint4", "f32(extractBits(x[i / 8u], 4u * (i % 8u), 4u))"),
    ],
)
def test_packed_inputs_reach_a_shader_low_bits_first(own, dtype, load):
    own.contract("", f'{{"x": ("{dtype}",)}}', '{"y": TensorType(p.inputs["x"].shape, "float32")}')
    own.reference('{"y": inputs["x"].astype(np.float32)}')
    own.write("k.wgsl", shader(f"y[i] = {load};", size="21", buffers=BUFFERS.replace("f32", "u32", 1)))
    assert own.faults(inputs={"x": tensor(dtype, [3, 7], scale=4)}) == []
    np.save(own.root / "cases/x.npy", np.arange(21).reshape(3, 7).astype(dtype))
    assert own.faults(inputs={"x": tensor(dtype, [3, 7], file="x.npy")}) == []


@given(st.sampled_from([name for name in DTYPES if name != "bool"]), st.integers(0, 9), st.binary(min_size=72))
def test_any_bits_survive_the_device_and_the_store(tmp_path_factory, dtype, size, data):
    kind, path = TensorType((size,), dtype), tmp_path_factory.getbasetemp() / "bits.parquet"
    array = from_bytes(np.frombuffer(data, np.uint8), kind)
    write_tensors(path, {"x": array})
    stored = read_tensors(path)["x"]
    assert stored.dtype.name == dtype and len(to_bytes(stored)) == kind.nbytes
    assert to_bytes(stored).tobytes()[: size * kind.bits // 8] == data[: size * kind.bits // 8]


def test_an_op_makes_the_inputs_for_which_a_case_names_no_data(own):
    own.contract('generate={"x": lambda p, random: random.permutation(p.inputs["x"].size)}', '{"x": ("int32",)}')
    first, again, other, given_data = (
        input_arrays(own.case(inputs={"x": tensor("int32", [50], **keys)}))["x"].tolist()
        for keys in ({}, {}, {"seed": 1}, {"value": 3})
    )
    assert sorted(first) == sorted(other) == list(range(50)) and first == again != other and set(given_data) == {3}
    for made, words in [("np.zeros(3)", r"the shape \[3\], not \[4\]"), ("np.full(4, 0.5)", "0.5, which does not")]:
        own.contract(f'generate={{"x": lambda p, random: {made}}}', '{"x": ("int32",)}')
        with pytest.raises(UserError, match=f"inputs.x: `generate` gives {words}"):
            input_arrays(own.case(inputs={"x": tensor("int32")}))


Y = 'compare("y", actual["y"], expected["y"], rtol=1e-3)'


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        (Y, False),
        (f'(actual["z"].shape, {Y})[1]', False),
        (f'(compare("z", actual["z"], expected["z"]), {Y})[1]', False),
        ('Verdict.worst(compare(n, a, expected[n], rtol=1e-3) for n, a in actual.items() if n == "y")', False),
        (f'Verdict.worst([{Y}, compare("z", actual["y"], expected["y"], rtol=1e-3)])', False),
        (f'Verdict.worst([{Y}, compare("z", actual["z"], actual["z"])])', False),
        ("Verdict.worst(compare(n, a, expected[n], rtol=1e-3) for n, a in actual.items())", True),
        (f'Verdict.worst([{Y}, compare("z", actual["z"] * 2, expected["z"] * 2, rtol=1e-3)])', True),
        (f'Verdict(fault="far") if np.abs(actual["z"] - expected["z"]).max() > 1e-3 else {Y}', True),
    ],
)
def test_an_output_that_the_check_does_not_judge_must_match_exactly(own, check, passes):
    own.contract(outputs=TWO_OUTPUTS)
    own.check(check)
    case, ones = own.case(), np.ones(4, np.float32)
    near, expected = ones + np.float32(1e-5), {"y": ones, "z": ones.copy()}
    assert not judge(case.kernel.check, case.problem, {"y": near, "z": ones}, expected).fault
    fault = judge(case.kernel.check, case.problem, {"y": near, "z": near.copy()}, expected).fault
    assert fault is None if passes else "check.py ignores z" in fault


@pytest.mark.parametrize("result", ["None", "True", f"[{Y}]"])
def test_a_check_must_give_a_verdict(own, result):
    own.check(result)
    with pytest.raises(UserError, match=r"check\.py must return a Verdict"):
        own.faults()


@pytest.mark.parametrize(
    ("x", "answer", "is_met"),
    [
        ([1, 2], [2, 4], True),
        ([0.35, 0.045], [0.7, 0.09], True),
        ([1 / 3, 0.045016], [0.6667, 0.09], True),
        (["inf", 0], ["inf", 0], True),
        ([1, 2], [9, 9], False),
        ([1, 2], [2, 4.001], False),
        ([1.2, 2], [2, 4], False),
        ([0.27, 2], [0.5, 4], False),
        ([1 / 3, 2], [0.6666, 4], False),
    ],
)
def test_typed_answers_hold_as_far_as_their_digits(own, x, answer, is_met):
    case = {"inputs": {"x": tensor(shape=[2], values=x)}, "outputs": {"y": {"values": answer}}}
    own.write("k.wgsl", shader(size="2"))
    if is_met:
        assert own.faults(**case) == []
    else:
        with pytest.raises(UserError, match=r"outputs: kernels/own/reference\.py does not give this answer: its y\["):
            own.faults(**case)


def test_the_kernel_must_meet_a_stored_answer_too(own):
    own.check('compare("y", actual["y"], expected["y"], atol=0.1)')
    own.write("k.wgsl", shader("y[i] = 2.0 * x[i] + 0.08;"))
    case = {"inputs": {"x": tensor(value=1)}}
    assert own.faults(**case) == []
    np.save(own.root / "cases/y.npy", np.full(4, 1.92))
    assert "against the case's own answer, y[0] is 2.08" in own.faults(**case, outputs={"y": {"file": "y.npy"}})[0]


def varied_data(case):
    inputs = input_arrays(case)
    found = varied(case.kernel, case.problem, inputs, expected_outputs(case, inputs))
    return found and (inputs | found[0], found[1])


@pytest.mark.parametrize(
    "source", [{"dist": "constant", "value": 1}, {"values": [0] * 4}, {"scale": 0}, {"dist": "choice", "values": [0.1]}]
)
def test_varied_data_reveals_what_constant_data_hides(own, source):
    for body, is_right in [("y[i] = 2.0 * x[i];", True), ("y[i] = 2.0 * x[i ^ 1u];", False)]:
        own.write("k.wgsl", shader(body))
        case = own.case(inputs={"x": tensor(**source)})
        assert faults(case) == []
        assert (faults(case, *varied_data(case)) == []) == is_right
    assert varied_data(own.case()) is None


@pytest.mark.parametrize(
    ("reference", "holds"),
    [
        ("np.sqrt(x)", lambda x: x.min() > 0),
        ("np.arccosh(x)", lambda x: x.min() >= 1),
        ("1 / np.cumprod(x)", lambda x: set(x) == {-1, 1}),
        ("x", lambda x: x.min() < 0 and x.sum() == x[::-1].cumsum()[-1] == x.sum(dtype=np.float64)),
    ],
)
def test_varied_floats_keep_to_the_domain_and_add_up_exactly(own, reference, holds):
    own.reference(f'{{"y": (lambda x: {reference})(inputs["x"])}}')
    x = varied_data(own.case(inputs={"x": tensor(shape=[5000], value=1)}))[0]["x"]
    assert len(set(x)) > 1 and holds(x)


@pytest.mark.parametrize(
    ("dtype", "constant", "rule"),
    [
        ("float32", 100, "(x >= 100) & (x <= 101)"),
        ("float16", 0, "x <= 0"),
        ("bfloat16", 3, "x > 2.9"),
        ("int32", 15, "(x > 10) & (x < 16)"),
        ("int4", 7, "x != 0"),
        ("uint32", 0, "x[1:] >= x[:-1]"),
        ("bool", 1, "x | ~x"),
    ],
)
def test_varied_data_is_found_within_what_validate_accepts(own, dtype, constant, rule):
    refuse = f'lambda p, inputs: (lambda x: np.all({rule}) or 1 / 0)(inputs["x"])'
    own.contract(f"validate={refuse}", f'{{"x": ("{dtype}",)}}')
    own.reference('{"y": inputs["x"]}')
    case = own.case(inputs={"x": tensor(dtype, [99], value=constant)})
    inputs = varied_data(case)[0]
    assert case.kernel.op.validate(case.problem, inputs) and len(set(inputs["x"].tolist())) > 1


@pytest.mark.parametrize(("constant", "length"), [(0, 2), (1, 2), (0, 100), (40, 100)])
def test_varied_indices_stay_in_range(own, constant, length):
    own.contract("", '{"x": FLOATS, "at": ("int32",)}', '{"y": TensorType((64,), "float32")}')
    own.reference('{"y": inputs["x"][inputs["at"]]}')
    case = own.case(inputs={"x": tensor(shape=[length]), "at": tensor("int32", [64], value=constant)})
    indices = set(varied_data(case)[0]["at"])
    assert len(indices) >= min(length, 7) and indices <= set(range(length))
