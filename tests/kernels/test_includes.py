"""The includes of kernels/common, each in a small shader of its own."""

import re
from dataclasses import replace

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel import Dispatch, Plan, Problem, TensorType
from wgslbench.kernel.dtypes import NUMBERS
from wgslbench.kernel.link import link
from wgslbench.kernel.render import Renderer

from kernels.common.halves import with_halves
from kernels.common.keys import key_constants
from tests.support import ROOT

THREADS = 256
SHADER = """
# from "common/buffers.wgsl" import input, output with context
# from "common/reduce.wgsl" import reduction with context
# include "common/packed.wgsl"
# include "common/workgroup.wgsl"
{{ input("x", binding=0, width=VECTOR) }}
{{ output("y", binding=1, width=VECTOR) }}
%s
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
%s
}
"""


def run(folder, x, head, body, dtype=None, without=frozenset(), binding_bytes=2**20, **constants):
    (path := folder / "a.wgsl").write_text(SHADER % (head, body))
    device = open_device("", without)
    problem = Problem({"x": TensorType(x.shape, x.dtype.name)}, {}, {"y": TensorType(x.shape, dtype or x.dtype.name)})
    capabilities = replace(device.info.capabilities, max_binding_bytes=binding_bytes)
    dispatch = Dispatch(path, {"block": 1}, {"WORKGROUP_SIZE": THREADS, "VECTOR": x.size // THREADS} | constants)
    plan = Plan([with_halves(dispatch, problem.inputs | problem.outputs, capabilities)])
    program = link(plan, problem, capabilities, Renderer(ROOT / "kernels"), "common")
    return execute(device, program, problem, {"x": x})["y"]


@pytest.mark.parametrize(("dtype", "vector"), [("uint8", 2), ("uint8", 16), ("int16", 4), ("int32", 2)])
def test_vectors_come_apart_and_together(tmp_path, dtype, vector):
    x = (np.arange(THREADS * vector) * 77_777).astype(dtype)
    body = """let vector = load_x_vector(thread);
        var reversed = vec4(0u);
        @unroll for (var part = 0u; part < 16u; part++) {
            if part == VECTOR { break; }
            reversed |= placed(element_at(vector, part, BITS), VECTOR - part % VECTOR - 1u, BITS);
        }
        store_y_vector(thread, reversed);"""
    assert (run(tmp_path, x, "", body, BITS=8 * x.itemsize) == x.reshape(-1, vector)[:, ::-1].ravel()).all()


@pytest.mark.parametrize("smallest", [False, True])
@pytest.mark.parametrize("dtype", NUMBERS)
def test_keys_rank_elements_as_numpy_sorts_them(tmp_path, dtype, smallest):
    x = np.frombuffer(np.random.default_rng(0).bytes(THREADS * np.dtype(dtype).itemsize), dtype).copy()
    if x.dtype.kind == "f":
        x[:7] = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, np.finfo(dtype).smallest_subnormal]
    head, body = '# include "common/keys.wgsl"', "store_y(thread, key_of(load_x(thread)));"
    keys = run(tmp_path, x, head, body, "uint32", **key_constants(dtype, smallest)).astype(np.int64)
    ranks = np.unique(x, return_inverse=True)[1]
    assert (np.unique(-keys if smallest else keys, return_inverse=True)[1] == ranks).all()


@pytest.mark.parametrize("smallest", [False, True])
@pytest.mark.parametrize("dtype", NUMBERS)
def test_extremes_give_the_best_key_of_any_two_edge_patterns(tmp_path, dtype, smallest):
    size = np.dtype(dtype).itemsize
    sign = 1 << (8 * size - 1)
    infinity = np.array(np.inf, dtype).view(f"u{size}").item() if dtype.startswith("float") else sign // 2
    magnitudes = [0, 1, 2, infinity - 1, infinity, infinity + 1, sign - 2, sign - 1]
    edges = np.array([*magnitudes, *(sign + magnitude for magnitude in magnitudes)], f"u{size}")
    # A vector for each pair, of which the second is in one place.
    x = np.repeat(edges, edges.size * 16 // size).reshape(THREADS, -1)
    x[np.arange(THREADS), np.arange(THREADS) % 3] = np.tile(edges, edges.size)
    head = '# include "common/keys.wgsl"\n# include "common/extremes.wgsl"'
    body = """let vector = load_x_vector(thread);
        var best = 0u;
        @unroll for (var part = 0u; part < VECTOR; part++) {
            best = max(best, key_of(element_at(vector, part, KEY_BITS)));
        }
        store_y_vector(thread, vec4(best_key_in(vector), best, 0u, 0u));"""
    keys = run(tmp_path, x.ravel().view(dtype), head, body, **key_constants(dtype, smallest)).view(np.uint32)
    assert (keys[::4] == keys[1::4]).all() and np.unique(keys[::4]).size >= 9


@pytest.mark.parametrize("without", [frozenset(), frozenset({"subgroups"})])
@pytest.mark.parametrize(
    ("threads", "stride"), [(1, 1), (4, 1), (32, 1), (256, 1), (2, 2), (64, 4), (4, 64), (16, 3), (32, 3)]
)
def test_every_thread_gets_the_sum_of_its_set(tmp_path, threads, stride, without):
    size = THREADS - THREADS % (threads * stride)
    x = np.random.default_rng(0).integers(0, 1000, THREADS, np.uint32)
    head = f'{{{{ reduction("total", "u32", "add", threads={threads}, stride={stride}) }}}}'
    body = "store_y(thread, total(load_x(thread), thread, lanes_of(group)));"
    y = run(tmp_path, x, head, body, without=without, WORKGROUP_SIZE=size)
    assert (y[:size].reshape(-1, threads, stride) == x[:size].reshape(-1, threads, stride).sum(1, keepdims=True)).all()


@pytest.mark.parametrize(("dtype", "vector"), [("int16", 1), ("uint8", 4), ("int32", 4)])
def test_a_tensor_of_two_bindings_is_bound_in_halves(tmp_path, dtype, vector):
    x = (np.arange(THREADS * vector) * 77_777).astype(dtype)
    body = "store_y_vector(thread, load_x_vector(WORKGROUP_SIZE - 1u - thread));"
    assert (run(tmp_path, x, "", body, binding_bytes=x.nbytes // 2) == x.reshape(-1, vector)[::-1].ravel()).all()


def test_the_manuals_example_sums_blocks(tmp_path):
    (path := tmp_path / "a.wgsl").write_text(
        re.findall(r"(?s)```wgsl\n(.*?)```", (ROOT / "docs/shaders.md").read_text())[-1]
    )
    x, device = np.random.default_rng(0).integers(0, 256, (3, 16 * THREADS), np.uint8), open_device()
    problem = Problem({"x": TensorType(x.shape, "uint8")}, {}, {"y": TensorType((3,), "uint32")})
    plan = Plan([Dispatch(path, {"block": 3}, {"WORKGROUP_SIZE": THREADS})])
    program = link(plan, problem, device.info.capabilities, Renderer(ROOT / "kernels"), "common")
    assert (execute(device, program, problem, {"x": x})["y"] == x.sum(axis=1)).all()
