"""Softmax and ArgMax as general shaders, at the limits of bindings, and on a device that flushes subnormals."""

import json
import re
import shutil
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import Runnable, allocate, as_tensor, execute
from wgslbench.kernel import FLOATS, NUMBERS, Capabilities, Profile, TensorType
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import default_program, plan_points
from wgslbench.spec.listing import list_cases

from tests.kernels.test_properties import extents, shapes, tensors
from tests.ranges.rows import plan_listed
from tests.support import BASELINE, LARGE_GPU, library, problem_of, run_routes

OPS = st.tuples(st.just("Softmax"), st.sampled_from(FLOATS)) | st.tuples(st.just("ArgMax"), st.sampled_from(NUMBERS))


def fault(kernel, problem, program, x, device):
    actual = execute(device, program, problem, {"x": x})
    return kernel.check(problem, actual, kernel.reference(problem, {"x": x})).fault


@settings(max_examples=20)
@given(st.data(), OPS, shapes(30_000), st.sampled_from([frozenset(), BASELINE]))
def test_general_shaders_are_right_on_every_route(data, op, shaped, without):
    kernel, device, x = library().find(op[0]), open_device("", without), data.draw(tensors(shaped[0], op[1]))
    problem = replace(problem_of(kernel, {"x": x}, {"axis": shaped[1]}), is_general=True)
    points = plan_points(kernel, problem, device.info.capabilities, dict.fromkeys(kernel.tunables, ()))
    assert {fault(kernel, problem, point.program, x, device) for point in points} == {None}


@pytest.mark.parametrize(("dtype", "device"), [("float32", Capabilities()), ("float16", LARGE_GPU)])
def test_attention_over_any_context_takes_few_shaders(tmp_path, dtype, device):
    dims = {"heads": {"min": 1, "max": 128}, "n": {"min": 1, "max": 4096}}
    case = {"name": "a", "dims": dims, "inputs": {"x": {"shape": ["heads", "n"], "dtype": dtype}}}
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "softmax.json").write_text(json.dumps({"cases": [case]}))
    (tmp_path / "kernels").symlink_to(library().workspace / "kernels")
    buckets = plan_listed(library().find("Softmax"), list_cases(tmp_path).cases[0], device)
    assert len({step.shader.code for _, _, points in buckets for step in points[0].program.steps}) <= 32


@settings(max_examples=60)
@given(st.data(), OPS, st.booleans(), st.floats(0.5, 1))
def test_any_tensor_that_fits_a_buffer_has_a_plan(data, op, is_general, fullness):
    device, kernel = Capabilities(), library().find(op[0])
    left, shape = int(fullness * device.max_buffer_bytes) // np.dtype(op[1]).itemsize, []
    for _ in range(2):
        shape.append(min(data.draw(extents(left)), left))
        left //= shape[-1]
    x = TensorType(tuple(data.draw(st.permutations([*shape, left]))), op[1])
    problem = replace(kernel.op.problem({"x": x}, {"axis": 1}), is_general=is_general)
    if problem.outputs["y"].nbytes <= device.max_buffer_bytes:
        assert default_program(kernel, problem, device).steps


@pytest.mark.parametrize(("op", "dtype"), [("Softmax", "float16"), ("ArgMax", "float32")])
def test_rows_that_span_two_bindings_are_taken_whole(op, dtype):
    x = np.random.default_rng(0).standard_normal((3, 5001)).astype(dtype)
    programs = run_routes(op, {"x": x}, {"axis": 0}, space={"ROUTE": ["whole"]}, max_binding_bytes=x.nbytes * 3 // 5)
    assert any(binding.group == 1 for step in programs["whole"].steps for binding in step.bindings)


@pytest.mark.parametrize("without", [frozenset(), BASELINE])
@pytest.mark.parametrize("shape", [(2, 64), (3, 61), (3, 40, 5)])
def test_subnormal_outputs_survive_a_flushing_pack(shape, without):
    kernel, device = library().find("Softmax"), open_device("", without)
    x = np.random.default_rng(0).uniform(-17, 0, shape).astype("float16")
    problem = problem_of(kernel, {"x": x}, {"axis": 1})
    program = default_program(kernel, problem, device.info.capabilities)
    flush = "select(v, vec2(0.0), abs(v) < vec2(0x1p-14f))"
    flushing = f"""fn flushed(v: vec2<f32>) -> vec2<f32> {{ return {flush}; }}
        fn flushing_pack(v: vec2<f32>) -> u32 {{ return pack2x16float(flushed(v)); }}
        fn flushing_unpack(word: u32) -> vec2<f32> {{ return flushed(unpack2x16float(word)); }}"""
    (step,) = program.steps
    code = step.shader.code.replace("unpack2x16float", "flushing_unpack").replace("pack2x16float", "flushing_pack")
    step = replace(step, shader=replace(step.shader, code=code + flushing))
    assert fault(kernel, problem, replace(program, steps=(step,)), x, device) is None


@pytest.mark.parametrize(("adapter", "is_used"), [("NVIDIA H100", True), ("Another GPU", False)])
def test_f16_stores_are_only_for_adapters_known_to_keep_nan_and_subnormals(adapter, is_used):
    kernel, device = library().find("Softmax"), open_device()
    x = np.random.default_rng(0).uniform(-17, 0, (3, 40, 5)).astype("float16")
    x[1, 7, 2] = np.nan
    problem = problem_of(kernel, {"x": x}, {"axis": 1})
    program = default_program(kernel, problem, replace(device.info.capabilities, profile=Profile(adapter=adapter)))
    assert ("enable f16" in program.steps[0].shader.code) == is_used
    assert fault(kernel, problem, program, x, device) is None


@pytest.fixture(scope="module")
def softmax_on_a_tiny_gpu(tmp_path_factory):
    """To its profile, any tensor is large."""
    workspace = tmp_path_factory.mktemp("tiny")
    profile = shutil.copytree(library().workspace / "kernels", workspace / "kernels") / "profiles/default/device.toml"
    profile.write_text(re.sub(r"threads_to_fill = \d+", "threads_to_fill = 1", profile.read_text()))
    return Library(workspace).find("Softmax")


@settings(max_examples=10)
@given(st.data(), st.sampled_from(FLOATS), st.integers(8, 255), st.integers(2, 70))
def test_ragged_rows_that_share_wide_vectors_keep_apart(softmax_on_a_tiny_gpu, data, dtype, length, count):
    kernel, device, x = softmax_on_a_tiny_gpu, open_device(), data.draw(tensors((count, length | 1), dtype))
    problem = problem_of(kernel, {"x": x}, {"axis": 1})
    program = default_program(kernel, problem, device.info.capabilities)
    assert "store_joined" in program.steps[0].shader.code
    assert fault(kernel, problem, program, x, device) is None


@pytest.mark.parametrize("last", [0, 1])
def test_atomic_argmax_is_right_whatever_its_output_held(last):
    kernel, device = library().find("ArgMax"), open_device()
    x = np.random.default_rng(0).integers(0, 3, (64, 5001)).astype("int8")
    problem = problem_of(kernel, {"x": x}, {"axis": 1, "keepdims": 0, "select_last_index": last})
    values = {"ROUTE": "atomic", "WORKGROUP_SIZE": 64, "CHUNKS": 8}
    points = plan_points(kernel, problem, device.info.capabilities, {name: [value] for name, value in values.items()})
    (point,) = (point for point in points if point.values == values)
    with ExitStack() as owner:
        buffers = allocate(device, problem.inputs | problem.outputs, owner)
        device.write(buffers["x"], [x])
        device.write(buffers["y"], [np.linspace(0, 6000, len(x)).astype("uint32")])
        Runnable(device, point.program, buffers).submit()
        y = as_tensor(device.read_all(buffers["y"], problem.outputs["y"].nbytes), problem.outputs["y"])
    assert y.tolist() == kernel.reference(problem, {"x": x})["y"].tolist()


def test_a_last_chunk_of_padding_loads_inside_its_window():
    """The first row ends with its fourth chunk, but the second needs a fifth. Each chunk has its own window."""
    x = np.random.default_rng(0).integers(-128, 128, (2, 2**17 - 1), "int8")
    x[:, -1] = 127
    space = {"ROUTE": ["split"], "CHUNKS": [5], "WORKGROUP_SIZE": [512]}
    programs = run_routes("ArgMax", {"x": x}, {"axis": 1, "select_last_index": 1}, space=space, max_binding_bytes=2**16)
    assert any(binding.offset == 2**17 - 256 for step in programs["split"].steps for binding in step.bindings)
