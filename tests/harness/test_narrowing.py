"""64-bit integers whose values fit 32 bits."""

import numpy as np
import pytest
import wgslbench

from tests.own_op import BUFFERS, shader, tensor

FITTING = [
    ("int64", [-(2**31), 2**31 - 1, 0, 5]),
    ("int64", [0, 2**32 - 1, 2**31, 5]),
    ("uint64", [0, 2**32 - 1, 1, 5]),
]


@pytest.fixture
def reverse(own, monkeypatch):
    own.contract('carries={"y": "x"}', inputs='{"x": ("int32", "uint32", "int64", "uint64")}')
    own.reference('{"y": inputs["x"][::-1]}')
    own.write("k.wgsl", shader("y[i] = x[3u - i];", buffers=BUFFERS.replace("f32", "u32")))
    own.write("../../Snakefile", "")
    monkeypatch.chdir(own.root)
    return own


@pytest.mark.parametrize(("dtype", "values"), FITTING)
def test_run_and_case_files_answer_in_64_bits(reverse, dtype, values):
    assert (
        reverse.faults(inputs={"x": tensor(dtype, values=values)}, outputs={"y": tensor(dtype, values=values[::-1])})
        == []
    )
    for name, array in (("x", values), ("y", values[::-1])):
        np.save(reverse.root / f"cases/{name}.npy", np.array(array, dtype))
    assert reverse.faults(inputs={"x": tensor(dtype, file="x.npy")}, outputs={"y": {"file": "y.npy"}}) == []
    y = wgslbench.run("Own", {"x": np.array(values, dtype)})["y"]
    assert (y.dtype.name, y.tolist()) == (dtype, values[::-1])


@pytest.mark.parametrize(
    ("dtype", "values", "lost"),
    [("int64", [-1, 2**31, 0, 0], 2**31), ("int64", [2**32, 0, 0, 0], 2**32), ("uint64", [2**63, 0, 0, 0], 2**63)],
)
def test_what_does_not_fit_is_named(reverse, dtype, values, lost):
    with pytest.raises(wgslbench.InvalidProblem, match=f"inputs.x: {lost} is out of range"):
        reverse.faults(inputs={"x": tensor(dtype, values=values)})
    with pytest.raises(wgslbench.InvalidProblem, match=f"inputs.x: {lost} is out of range"):
        wgslbench.run("Own", {"x": np.array(values, dtype)})
