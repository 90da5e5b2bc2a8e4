"""Ranges through the JavaScript library, in Dawn."""

import json
import shutil

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.kernel import Capabilities
from wgslbench.kernel.check import judge
from wgslbench.kernel.dtypes import from_bytes
from wgslbench.spec.cases import resolve_at
from wgslbench.spec.data import expected_outputs, input_arrays
from wgslbench.spec.listing import list_cases
from wgslbench.stages.values import to_json

from tests.own_op import OwnOp, tensor
from tests.ranges.rows import plan_listed, plan_range, rows_op, ship_range, write_case
from tests.runtimes.exports import run_script
from tests.support import BASELINE, ROOT, library, problem_of

# Runs each of `shapes` on the floats of x.bin, many to a submit, and leaves all outputs in y.bin.
EACH_SHAPE = """
    const { readFileSync, appendFileSync } = await import("node:fs");
    const library = await loadLibrary(read);
    const { device, buffer, submit } = await open(library);
    const data = readFileSync(`${process.argv[3]}/x.bin`);
    const [x, y] = [buffer(data.length + 16), buffer(data.length + 16)];
    device.queue.writeBuffer(x, 0, data);
    const staging = buffer(64 * data.length, 9);
    const made = {};
    for (const name of ["createBuffer", "createBindGroup", "createComputePipelineAsync"]) {
        const original = device[name];
        device[name] = (...all) => ((made[name] = (made[name] ?? 0) + 1), original.apply(device, all));
    }
    while (shapes.length) {
        const prepare = (shape) => library.prepare(device, { op, inputs: { x: { shape, dtype: "float32" } } });
        const kernels = [];
        for (const shape of shapes.splice(0, 64)) kernels.push(await prepare(shape));
        let end = 0;
        submit((encoder) => kernels.forEach((kernel) => {
            encoder.clearBuffer(y);
            kernel.encode(encoder, { x, y });
            encoder.copyBufferToBuffer(y, 0, staging, end, kernel.outputs.y.byteLength);
            end += kernel.outputs.y.byteLength;
        }));
        await staging.mapAsync(1);
        appendFileSync(`${process.argv[3]}/y.bin`, new Uint8Array(staging.getMappedRange(), 0, end));
        staging.unmap();
    }
    return made;
"""


def run_each(folder, op, shapes):
    """What the library made on the device, and each shape's input and output."""
    counts = [int(np.prod(shape)) for shape in shapes]
    x = np.random.default_rng(0).standard_normal(max(counts), np.float32)
    x.tofile(folder / "x.bin")
    made = run_script(folder, f"const op = {op!r}, shapes = {json.dumps(shapes)};{EACH_SHAPE}")
    outputs = np.split(np.fromfile(folder / "y.bin", np.float32), np.cumsum(counts)[:-1])
    return made, [(x[: y.size].reshape(shape), y.reshape(shape)) for shape, y in zip(shapes, outputs, strict=True)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    root = tmp_path_factory.mktemp("rows")
    dims = {"rows": {"values": [1, 3]}, "n": {"min": 1, "max": 200}}
    write_case(rows_op(root), dims=dims, inputs={"x": tensor(shape=["rows", "n"])})
    ship_range(root / "out", plan_range(root))
    return root / "out"


def test_every_size_is_right_and_a_new_one_makes_nothing(exported):
    made, pairs = run_each(exported, "Own", [[rows, n] for rows in (1, 3) for n in range(1, 201)])
    for x, y in pairs:
        np.testing.assert_array_equal(y, x - x[:, :1])
    assert made == {"createBuffer": 1, "createBindGroup": 3, "createComputePipelineAsync": 3}


def test_a_call_outside_the_range_is_told_the_range(exported):
    messages = run_script(
        exported,
        """
        const library = await loadLibrary(read);
        const { device } = await open(library);
        for (const call of library.calls) await library.prepare(device, call);
        const prepare = (shape) => library.prepare(device, { op: "Own", inputs: { x: { shape, dtype: "float32" } } });
        const shapes = [[3, 201], [3, 0], [2, 5], [3, 2.5], [3], [3, "n"]];
        return Promise.all(shapes.map((shape) => refusal(() => prepare(shape))));
        """,
    )
    assert all(message.endswith("for rows in {1, 3} and n from 1 to 200") for message in messages)


def test_run_plan_takes_the_sizes(exported):
    body = """
        const folder = (name) => read(`own/a/${name}`);
        const x = Float32Array.of(2, 3, 7);
        assert.match(await refusal(() => runPlan(gpu, folder, { x })), /needs sizes/);
        return [...new Float32Array((await runPlan(gpu, folder, { x }, { rows: 1, n: 3 })).y)];
    """
    assert run_script(exported, body) == [0, 1, 5]


# Runs each call of calls.json on its own files, and leaves its outputs beside them.
EACH_CALL = """
    const { readFileSync, writeFileSync } = await import("node:fs");
    const library = await loadLibrary(read);
    const { device, buffer, submit, words } = await open(library);
    for (const [number, call] of JSON.parse(read("calls.json")).entries()) {
        const kernel = await library.prepare(device, call);
        const buffers = {};
        for (const [name, { size }] of Object.entries({ ...kernel.inputs, ...kernel.outputs })) {
            const data = new Uint8Array(size + 64).fill(0x7b);
            if (name in kernel.inputs) data.set(readFileSync(`${process.argv[3]}/${number}-${name}`));
            device.queue.writeBuffer((buffers[name] = buffer(data.length)), 0, data);
        }
        submit((encoder) => kernel.encode(encoder, buffers));
        for (const name in kernel.outputs) {
            writeFileSync(`${process.argv[3]}/${number}-${name}`, new Uint32Array(await words(buffers[name])));
        }
        kernel.destroy();
    }
"""


def assert_right_at_each_buckets_ends(folder, buckets):
    ship_range(folder, buckets)
    cases = [
        resolve_at(case.whole, case.kernel, sizes)
        for region, case, (point,) in buckets
        for sizes in (point.program.family.checks[0], region.greatest)
    ]
    inputs = list(map(input_arrays, cases))
    for number, arrays in enumerate(inputs):
        for name, array in arrays.items():
            array.tofile(folder / f"{number}-{name}")
    calls = [{"op": case.op, "inputs": case.problem.inputs, "attrs": case.problem.attrs} for case in cases]
    (folder / "calls.json").write_text(to_json(calls))
    run_script(folder, EACH_CALL)
    for number, (case, arrays) in enumerate(zip(cases, inputs, strict=True)):
        outputs = case.problem.outputs.items()
        actual = {name: from_bytes(np.fromfile(folder / f"{number}-{name}", np.uint8), kind) for name, kind in outputs}
        assert not judge(case.kernel.check, case.problem, actual, expected_outputs(case, arrays)).fault, calls[number]


def test_windows_scratch_lengths_and_args_follow_the_size(tmp_path):
    """y holds x, and gets k times a scratch buffer's length added, which a first pass leaves in cleared scratch."""
    own = OwnOp(tmp_path)
    own.contract('args=("k",), in_place={"y": "x"}')
    own.reference('{"y": inputs["x"] + np.float32(problem.attrs["k"] * min(inputs["x"].size, 100))}')
    own.write(
        "k.wgsl",
        """
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @group(1) @binding(0) var<storage, read_write> total: atomic<u32>;
        @group(1) @binding(1) var<storage, read> counted: array<u32>;
        @compute @workgroup_size(1)
        fn count() { atomicAdd(&total, sizes.k * arrayLength(&counted)); }
        @compute @workgroup_size(64)
        fn add(@builtin(global_invocation_id) id: vec3u) {
            let at = sizes.grid_start_part * 64u + id.x;
            if at < sizes.length { y[at - sizes.word_offset_y] += f32(atomicLoad(&total)); }
        }
        """,
    )
    own.write(
        "plan.py",
        """
        def plan(problem, device, point):
            n = problem.inputs["x"].size
            sizes, reach = {"length": n, "k": problem.attrs["k"]}, {"y": Reach({"part": 64}, 64)}
            count = Dispatch("k.wgsl", workgroups=1, entry_point="count", sizes=sizes | {"grid_start_part": 0})
            add = Dispatch("k.wgsl", {"part": ceil_div(n, 64)}, reach=reach, entry_point="add", sizes=sizes)
            scratch = {"total": TensorType((1,), "uint32"), "counted": TensorType((min(n, 100),), "uint32")}
            return Plan([count, add], scratch, cleared=["total"])

        ROUTES = [Route("only", plan)]
        """,
    )
    dims = {"n": {"min": 1, "max": 2000}, "k": {"min": 2, "max": 3}}
    write_case(own, dims=dims, args={"k": "k"}, inputs={"x": tensor(shape=["n"])})
    buckets = plan_range(tmp_path, Capabilities(max_binding_bytes=4096))
    assert max(len(points[0].program.steps) for _, _, points in buckets) > 4
    assert_right_at_each_buckets_ends(tmp_path / "out", buckets)


def test_softmax_for_every_length_up_to_4096(tmp_path):
    shutil.copytree(ROOT / "kernels", tmp_path / "kernels")
    dims = {"heads": {"min": 1, "max": 32}, "n": {"min": 1, "max": 4096}}
    (tmp_path / "cases").mkdir()
    case = {"name": "decode", "dims": dims, "inputs": {"x": tensor(shape=["heads", "n"])}}
    (tmp_path / "cases/softmax.json").write_text(json.dumps({"cases": [case]}))
    ship_range(tmp_path / "out", plan_range(tmp_path, open_device("", BASELINE, "dawn").info.capabilities))
    assert len(list(tmp_path.glob("out/shaders/*"))) <= 32
    made, pairs = run_each(tmp_path / "out", "Softmax", [[32 if n % 97 == 0 else 1 + n % 3, n] for n in range(1, 4097)])
    assert made["createComputePipelineAsync"] <= 32
    kernel = library().find("Softmax")
    for x, y in pairs:
        problem = problem_of(kernel, {"x": x}, {})
        assert not kernel.check(problem, {"y": y}, kernel.reference(problem, {"x": x})).fault, x.shape


@pytest.mark.parametrize(
    "listed", [case for case in list_cases(ROOT).cases if case.spec.dims], ids=lambda case: case.folder
)
def test_each_shipped_range_is_right_in_dawn(tmp_path, listed):
    device = open_device("", BASELINE, "dawn").info.capabilities
    assert_right_at_each_buckets_ends(tmp_path, plan_listed(library().kernels[listed.folder], listed, device))
