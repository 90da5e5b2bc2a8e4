"""`wgslbench.run`, and the Parquet files that carry tensors."""

import re

import numpy as np
import pytest
import wgslbench
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from wgslbench.gpu.device import open_device
from wgslbench.kernel import NUMBERS
from wgslbench.store import tensors

from tests.support import ROOT, library

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_takes_arrays_in_any_layout():
    for x in (X.T, X[::-1, ::2], X.astype(">f4"), np.broadcast_to(X[0], (3, 4))):
        assert (wgslbench.run("Transpose", {"x": x})["y"] == x.T).all()


def test_repeated_calls_compile_nothing_and_keep_earlier_results():
    first = wgslbench.run("TopK", {"x": X}, k=2)
    compiled = open_device("").backend._compile.cache_info().misses
    second = wgslbench.run("TopK", {"x": -X}, k=np.int64(2))
    assert open_device("").backend._compile.cache_info().misses == compiled
    assert (first["indices"].tolist(), second["indices"].tolist()) == ([[3, 2]] * 3, [[0, 1]] * 3)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "words"),
    [
        ("Softmx", {"x": X}, {}, "did you mean 'softmax'"),
        ("Softmax", {"x": X.astype(np.float64)}, {}, "64-bit data is not supported"),
        ("Softmax", {"x": X}, {"axes": 1}, "did you mean 'axis'"),
        ("TopK", {"x": X}, {}, "k: this attribute is required"),
        ("Transpose", {"x": X}, {"perm": [0, 0]}, "must name each of the 2 axes once"),
        (
            "ScatterElements",
            {"data": X, "indices": [[0, -4]], "updates": X[:1, :2]},
            {},
            r"index -4 at \[0, 1\] is out of range",
        ),
        ("ScatterElements", {"data": X, "indices": [[2**32]], "updates": X[:1, :1]}, {}, "4294967296 is out of range"),
    ],
)
def test_refuses_clearly(op, inputs, attrs, words):
    with pytest.raises(wgslbench.UserError, match=words):
        wgslbench.run(op, inputs, **attrs)


def test_uses_the_workspaces_kernels_as_they_are_now(blank, monkeypatch):
    blank.cli("new", "Double")
    monkeypatch.chdir(blank.root)
    assert (wgslbench.run("Double", {"x": X})["y"] == 2 * X).all()
    blank.edit("kernels/double/double.wgsl", "2.0 *", "3.0 *")
    assert (wgslbench.run("Double", {"x": X})["y"] == 3 * X).all()
    blank.edit("kernels/double/double.wgsl", "3.0 *", "three *")
    with pytest.raises(wgslbench.UserError, match=r"kernels/double/double.wgsl:11: .*three"):
        wgslbench.run("Double", {"x": X})


@given(
    st.lists(
        arrays.arrays(st.sampled_from([*NUMBERS, "bool"]), arrays.array_shapes(min_dims=0, min_side=0)),
        min_size=1,
        max_size=3,
    )
)
def test_tensors_survive_parquet_bit_for_bit(tmp_path, originals):
    tensors.write_tensors(tmp_path / "t.parquet", {str(number): array for number, array in enumerate(originals)})
    for stored, array in zip(tensors.read_tensors(tmp_path / "t.parquet").values(), originals, strict=True):
        assert (stored.shape, stored.dtype, stored.tobytes()) == (array.shape, array.dtype, array.tobytes())


def test_kernels_import_only_the_kernel_interface():
    for file in (ROOT / "kernels").rglob("*.py"):
        assert set(re.findall(r"(?:from|import) (wgslbench[\w.]*|wgpu)", file.read_text())) <= {"wgslbench.kernel"}, (
            file
        )
    for kernel in library().kernels.values():
        for file in kernel.path.glob("*.py"):
            assert set(re.findall(r"from \.\.(\w+)", file.read_text())) <= {"common"}, file
