"""`wgslbench debug`, on planted faults."""

import numpy as np
import pytest

from tests.own_op import OwnOp, shader, tensor
from tests.ranges.rows import rows_op, write_case

SCRATCH = """@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> memo: array<f32>;
"""
FAULTS = """memo[i] = f32(STEP);
if FAULT == 1 && i < 32 { y[i] = 2.0 * x[i]; }
if FAULT == 2 { y[i] = 2.0 * x[i / 7 * 6 + i % 7]; }
if FAULT == 3 { y[i] = quantizeToF16(2.0 * x[i]); }
if FAULT == 4 { y[i] = 2.0 * x[i]; memo[0] = f32(i); }
if FAULT == 0 { y[i] = 2.0 * x[i]; }"""
FOLDER = "artifacts/debug/own/a"


@pytest.fixture
def faulty(blank):
    own = OwnOp(blank.root)
    own.write("k.wgsl", shader(FAULTS, size="35", buffers=SCRATCH))
    constants = '{"FAULT": point.choose("FAULT", 0), "STEP": step}'
    own.plan(
        f'Plan([Dispatch("k.wgsl", workgroups=(1, 1, 1), constants={constants}) for step in (1, 2)],'
        ' {"memo": TensorType((35,), "float32")})',
        before='TUNABLES = {"FAULT": (0, 1)}',
    )
    own.case(inputs={"x": tensor(shape=(5, 7))})
    return blank


def test_takes_the_first_failing_point_and_saves_its_tensors(faulty):
    output = faulty.cli("debug", "Own", "a", expect=1)
    for words in ('"FAULT": 1', "y[4, 4] was never written", "columns 4..6 (the last 3 of 7) of row 4", "....???"):
        assert words in output
    assert "unwritten tail" in output and "stride" not in output and "precision" not in output

    def saved(name):
        return np.load(faulty.root / FOLDER / f"{name}.npy")

    assert (2 * saved("inputs/x") == saved("expected/y")).all()
    assert ((saved("actual/y") != saved("expected/y")) == saved("wrong/y")).all() and saved("wrong/y").sum() == 3
    assert (set(saved("scratch/0-k/memo")), set(saved("scratch/1-k/memo"))) == ({1}, {2})
    assert "quantizeToF16" in faulty.read(f"{FOLDER}/1-k.wgsl")


@pytest.mark.parametrize(
    ("fault", "words", "not_words"),
    [
        (2, "wrong stride: the right values are taken from strides [6, 1], not [7, 1]", "precision"),
        (3, "loss of precision", "stride"),
        (4, "race on memo[0]", "cause"),
        (0, "pass: ", "wrong"),
    ],
)
def test_explains_a_chosen_point(faulty, fault, words, not_words):
    output = faulty.cli("debug", "own", "a", "--point", f'{{"FAULT": {fault}}}', expect=int(fault > 0))
    assert words in output and not_words not in output
    assert ("worst: y[" in output) == (fault in (2, 3))
    assert ("kernels/own/k.wgsl:" in output) == (fault == 4)


def test_names_what_it_does_not_know(faulty):
    assert "unknown case 'b'" in faulty.cli("debug", "own", "b", expect=1)
    assert "no JSON object" in faulty.cli("debug", "own", "a", "--point", "[1]", expect=1)
    assert "point.FALT: unknown tunable" in faulty.cli("debug", "own", "a", "--point", '{"FALT": 1}', expect=1)


def test_survives_a_hang_and_keeps_what_it_had(faulty):
    faulty.write("kernels/own/check.py", "def check(problem, actual, expected):\n    while True: pass")
    assert "timeout: kernels/own/check.py:2" in faulty.cli("debug", "own", "a", "--point={}", "--timeout=3", expect=1)
    assert (faulty.root / FOLDER / "scratch/1-k/memo.npy").exists()


def test_finds_the_size_at_which_a_range_fails(blank):
    write_case(rows_op(blank.root), tunableSpace={"THREADS": [8]})
    blank.edit("kernels/own/k.wgsl", "- x[start]", "- x[start + u32(params.n == 3u)]")
    assert "It fails only at n=3" in blank.cli("debug", "own", "a", expect=1)
    assert np.load(blank.root / FOLDER / "actual/y.npy").shape[-1] == 3
