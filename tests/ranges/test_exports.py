"""Ranges through the JavaScript library, in Dawn."""

import json

import numpy as np
import pytest

from tests.own_op import tensor
from tests.ranges.rows import plan_range, rows_op, ship_range, write_case
from tests.runtimes.exports import run_script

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
