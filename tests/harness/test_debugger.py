"""What `wgslbench debug` makes of a wrong tensor."""

import json

import ml_dtypes  # noqa: F401 - it gives NumPy the names of its types.
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from wgslbench.gpu import diagnosis
from wgslbench.gpu.poison import FIRST_POISON, with_unwritten
from wgslbench.kernel import TensorType, Verdict, compare
from wgslbench.kernel.dtypes import from_bytes

ROWS, COLUMNS = 37, 50
ROW, COLUMN = np.indices((ROWS, COLUMNS))
KINDS = ("unwritten tail", "wrong stride", "loss of precision", "wrong offset")


def poisoned(like, poison):
    tensor = TensorType(like.shape, like.dtype.name)
    return from_bytes(np.full(tensor.nbytes, poison, np.uint8), tensor).copy()


def verdict_on(kernel, expected):
    """`kernel` stores into the flat output."""

    def run(poison):
        output = poisoned(expected, poison)
        kernel(output.reshape(-1))
        return {"y": output}

    actual = run(FIRST_POISON)
    return with_unwritten(compare("y", actual["y"], expected), actual, FIRST_POISON, run)


def explained(kernel, expected):
    (mismatch,) = verdict_on(kernel, expected).mismatches
    return diagnosis.pattern(mismatch), "; ".join(diagnosis.causes(mismatch))


def data(kind):
    normal = np.random.default_rng(0).standard_normal((ROWS, COLUMNS))
    ramp = 1000.0 + np.arange(normal.size).reshape(normal.shape)
    return (ramp.astype(np.float32) / 7) if kind == "ramp" else (30 * normal).astype(kind)


@pytest.mark.parametrize("kind", ["float32", "float16", "int8", "ramp"])
@pytest.mark.parametrize(
    ("stored", "loaded", "where", "cause"),
    [
        (np.arange(1792), None, "elements 1792..1849 (the last 58 of 1,850)", "unwritten tail"),
        ((ROW * 50 + COLUMN)[:, :48], None, "columns 48..49 (the last 2 of 50) of every row", "unwritten tail"),
        ((ROW * 50 + COLUMN)[:32], None, "rows 32..36 (the last 5 of 37)", "unwritten tail"),
        (np.arange(0, 1850, 2), None, "one column in 2, from 1 to 49 of every row", "skipped"),
        (
            ROW * 50 + COLUMN,
            ROW * 49 + COLUMN,
            "rows 1..36",
            "wrong stride: the right values are taken from strides [49, 1]",
        ),
        (ROW * 50 + COLUMN, COLUMN * 37 + ROW, "", "wrong stride: the right values are taken from strides [1, 37]"),
        (ROW * 48 + COLUMN, ROW * 50 + COLUMN, "", "wrong stride: the right values are stored at strides [48, 1]"),
        (np.minimum(ROW * 52 + COLUMN, 1849), None, "", "wrong stride: rows are stored 52 elements apart, not 50"),
        (np.arange(1849), np.arange(1, 1850), "", "wrong offset: the right values are taken from their index plus 1"),
    ],
)
def test_tells_index_faults_apart(kind, stored, loaded, where, cause):
    expected = data(kind)
    pattern, causes = explained(lambda y: y.put(stored, expected.take(stored if loaded is None else loaded)), expected)
    assert where in pattern
    assert cause in causes
    assert [each for each in KINDS if each in causes] == [each for each in KINDS if each in cause]


@pytest.mark.parametrize("kind", ["float32", "ramp"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda x: x.astype(np.float16),
            "loss of precision: the values are near the expected ones, and agree in about 1",
        ),
        (lambda x: (x + 1e5) - 1e5, "loss of precision"),
        (lambda x: 3 * x, "3 times the expected"),
        (lambda x: 0 * x, "zero"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: np.where(ROW > 0, 1e4 + x * x, x), "wrong stride: only index 0 of axis 0 is right"),
        (lambda x: 1e4 + x * x, "far from the expected"),
    ],
)
def test_tells_faults_of_arithmetic_apart(kind, change, cause):
    expected = data(kind)
    _, causes = explained(lambda y: y.put(ROW * 50 + COLUMN, change(expected)), expected)
    assert cause in causes
    assert [each for each in KINDS if each in causes] == [each for each in KINDS if each in cause]


def test_rows_that_overlap_are_no_unwritten_tail():
    expected, places = data("float32"), ROW * 48 + COLUMN
    rows = expected.take(places)
    _, causes = explained(lambda y: y.put(places, rows - rows[:, :1]), expected - expected[:, :1])
    assert "wrong stride: rows are stored 48 elements apart, not 50" in causes and "tail" not in causes


def test_a_value_that_equals_the_poison_or_was_added_to_it_was_written():
    ones = np.ones(4, np.float32)
    assert "never" not in verdict_on(lambda y: y.fill(FIRST_POISON), ones.astype(np.uint8)).fault
    assert "never" not in verdict_on(lambda y: np.add(y, 1, out=y), ones).fault
    assert "y[0] is 5.0, expected 1.0 (4 of 4 wrong, 3 never written)" in verdict_on(lambda y: y.put(0, 5), ones).fault


def test_a_check_with_its_own_message_still_says_never_written():
    def run(poison):
        return {"y": poisoned(np.ones(3, np.float32), poison)}

    verdict = with_unwritten(Verdict(fault="not sorted"), run(FIRST_POISON), FIRST_POISON, run)
    assert verdict.fault == "not sorted; y[0] was never written (3 of 3 were not)"


@given(
    arrays.arrays(np.uint8, arrays.array_shapes(min_dims=0, max_dims=3, max_side=70), elements=st.integers(0, 2)),
    st.sampled_from(["float32", "float16", "bfloat16", "int4", "uint64", "bool"]),
)
def test_any_wrong_tensor_is_explained_and_drawn(states, dtype):
    """An element is right, wrong or unwritten."""
    expected, written = np.ones(states.shape, dtype), np.flatnonzero(states < 2)
    verdict = verdict_on(lambda y: y.put(written, (1 - states.take(written)).astype(dtype)), expected)
    assert bool(verdict.mismatches) == states.any()
    for mismatch in verdict.mismatches:
        cells = set("".join(json.loads(mismatch.picture())["cells"]))
        assert diagnosis.pattern(mismatch) and list(diagnosis.causes(mismatch))
        assert ("never written" in verdict.fault) == (states == 2).any()
        assert (diagnosis.worst(mismatch) is None) == (cells <= {".", "?"}) == (not (states == 1).any())
