"""The module that an export holds, as an app uses it."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from wgslbench.commands.shipping import ship
from wgslbench.dawn.session import SCRIPTS
from wgslbench.gpu.device import open_device
from wgslbench.kernel.op import Problem, TensorType

from benchmarks.runtimes import posted_by_page
from tests.runtimes.exports import CARD, run_script, shipped_winner, winner
from tests.runtimes.programs import IN_PLACE, PROBLEM, WORDS, elementwise, every_field
from tests.support import BASELINE, ROOT, library, require

X = np.arange(64, dtype=np.uint32)
EVERY_FIELD = (X + (~(3 * X + 5) << 2)).tolist()
DOUBLE = elementwise("y[i] = 2 * x[i];")
SET_UP = """
    const library = await loadLibrary(read);
    const { device, buffer, counting, submit, words } = await open(library);
"""


def marked(mark, extra="0u", declarations=""):
    """A program whose output tells which plan ran."""
    return elementwise(f"y[i] = {mark}u + 0 * (x[i] + {extra});", declarations=declarations)


def test_a_warm_call_makes_nothing_and_reads_nothing(tmp_path):
    ship(tmp_path, [winner(every_field(), problem=IN_PLACE)])
    made, result = run_script(
        tmp_path,
        SET_UP
        + """
        const [kernel, again] = await Promise.all([library.prepare(device, call), library.prepare(device, call)]);
        assert.equal(kernel, again);
        const [x, y, other] = [counting(), buffer(), buffer()];
        submit((encoder) => [y, other].forEach((y) => kernel.encode(encoder, { x, y })));
        const made = [];
        for (const name of ["createBuffer", "createBindGroup", "createShaderModule", "createComputePipelineAsync"]) {
            const original = device[name];
            device[name] = (...all) => (made.push(name), original.apply(device, all));
        }
        const warm = await library.prepare(device, call);
        submit((encoder) => [y, other, y].forEach((y) => warm.encode(encoder, { x, y })));
        return [[...made], await words(y)];
        """,
    )
    assert (made, result) == ([], EVERY_FIELD)


def test_records_into_a_pass_in_place_and_at_offsets(tmp_path):
    ship(tmp_path, [winner(elementwise("y[i] *= 2;", DOUBLE.steps[0].bindings[1:]), problem=IN_PLACE)])
    result = run_script(
        tmp_path,
        SET_UP
        + """
        const kernel = await library.prepare(device, call);
        const arena = counting(768);
        submit((encoder) => {
            const pass = encoder.beginComputePass();
            for (const offset of [256, 512, 512]) kernel.encode(pass, { x: { buffer: arena, offset } });
            assert.throws(() => kernel.encode(pass, { x: arena, y: buffer() }), /cannot copy/);
            pass.end();
        });
        return words(arena);
        """,
    )
    assert result == (np.arange(192) * np.repeat([1, 2, 4], 64)).tolist()


def test_each_refusal_names_its_cause(tmp_path):
    problem = replace(PROBLEM, attrs={"k": 3, "alpha": 0.1})
    ship(tmp_path, [winner(DOUBLE, problem=problem, defaults={"alpha": 0.1})])
    actions = {
        "prepare({ op: 'Other' })": "no plan for the op Other. Exported: My_Op",
        "prepare({ inputs: { x: { shape: [65], dtype: 'uint32' } } })": "no plan for My_Op(x: uint32[65], k=3)",
        "prepare({ inputs: { x: { shape: [64], dtype: 'int32' } } })": "Exported: My_Op(x: uint32[64], k=3, alpha=0.1)",
        "prepare({ attrs: {} })": "no plan for My_Op(x: uint32[64])",
        "prepare({ attrs: { k: 3, alpha: 0.2 } })": "alpha=0.2",
        "prepare({ attrs: { k: 3, beta: 1 } })": "beta=1",
        "encode({ x: buffer() })": "y must be a GPUBuffer",
        "encode({ x: new Uint32Array(64), y: buffer() })": "x must be a GPUBuffer",
        "encode({ x: buffer(), y: buffer(240) })": "y is too small: it has 240 bytes and needs 256",
        "encode({ x: { buffer: buffer(), offset: 256 }, y: buffer() })": "x is too small",
        "encode({ x: { buffer: buffer(512), offset: 4 }, y: buffer() })": "no multiple of",
        "encode({ x: buffer(256, COPY_DST), y: buffer() })": "x lacks the usage STORAGE",
        "encode({ x: both, y: both })": "y and x need separate buffers",
        "(kernel.destroy(), encode({ x: buffer(), y: buffer() }))": "was destroyed",
    }
    messages = run_script(
        tmp_path,
        SET_UP
        + f"""
        const prepare = (change) => library.prepare(device, {{ ...call, attrs: {{ k: 3 }}, ...change }});
        const [kernel, both] = [await prepare(), buffer()];
        const encode = (buffers) => kernel.encode(device.createCommandEncoder(), buffers);
        const messages = [{", ".join(f"await refusal(() => {action})" for action in actions)}];
        assert.notEqual(await prepare(), kernel);
        return messages;
        """,
    )
    assert [(words, text) for words, text in zip(actions.values(), messages, strict=True) if words not in text] == []


def test_finds_the_plan_by_attributes_and_outputs(tmp_path):
    def case(name, outputs=("y",), **attrs):
        problem = Problem({"x": WORDS}, {"limit": math.inf, "perm": None} | attrs, dict.fromkeys(outputs, WORDS))
        return winner(DOUBLE, name, problem=problem, defaults={"limit": math.inf, "perm": None})

    cases = [case("plain"), case("low", limit=-math.inf), case("tiny", limit=float(np.float32(1e-5)))]
    ship(tmp_path, [*cases, case("turned", perm=[1, 0]), case("both", ("y", "z"))])
    found = run_script(
        tmp_path,
        SET_UP
        + """
        const attrs = [{ perm: undefined }, { limit: -Infinity }, { limit: 1e-5 }, { perm: [1, 0], limit: Infinity }];
        const changes = [...attrs.map((attrs) => ({ attrs })), { op: "myop", outputs: ["z", "y"] }];
        const kernels = await Promise.all(changes.map((change) => library.prepare(device, { ...call, ...change })));
        return kernels.map(({ plan }) => plan.case);
        """,
    )
    assert found == ["plain", "low", "tiny", "turned", "both"]


FIRST_WORD = """
    const library = await loadLibrary(read);
    async function firstWord(request) {
        const { device, buffer, submit, words } = await open(library, request);
        const [kernel, y] = [await library.prepare(device, call), buffer()];
        submit((encoder) => kernel.encode(encoder, { x: buffer(), y }));
        return (await words(y))[0];
    }
    const byRunPlan = async () =>
        new Uint32Array((await runPlan(gpu, (name) => read(`my_op/a/${name}`), { x: new Uint32Array(64) })).y)[0];
"""


def test_takes_the_best_plan_that_the_device_can_run(tmp_path):
    too_large = marked(1, "tile[i]", "var<workgroup> tile: array<u32, 60000>;")
    plans = [(too_large, "A"), (marked(2, "subgroupAdd(i)"), "B"), (marked(3), "C"), (marked(4), "D")]
    ship(
        tmp_path,
        [winner(plan, device=replace(CARD, adapter=name), time_us=rank) for rank, (plan, name) in enumerate(plans)],
    )
    assert run_script(tmp_path, FIRST_WORD + "return [await firstWord(), await firstWord({}), await byRunPlan()]") == [
        2,
        3,
        2,
    ]


def test_prefers_a_plan_from_a_device_like_its_own(tmp_path):
    own = open_device(runtime="dawn").info
    other = replace(CARD, software=not own.software)
    ship(tmp_path, [winner(marked(1), device=other, time_us=1), winner(marked(2), device=own, time_us=900)])
    assert run_script(tmp_path, FIRST_WORD + "return firstWord()") == 2


def test_says_what_the_device_lacks(tmp_path):
    ship(tmp_path, [winner(marked(1, "subgroupAdd(tile[i])", "var<workgroup> tile: array<u32, 5000>;"))])
    message = run_script(tmp_path, FIRST_WORD + "return refusal(() => firstWord({}))")
    assert "needs the feature subgroups and maxComputeWorkgroupStorageSize of 20000, not 16384" in message


def test_passes_over_a_plan_whose_subgroups_are_not_full(tmp_path):
    portable = winner(marked(2), device=CARD.without(BASELINE), time_us=9)
    ship(tmp_path, [winner(marked(1, "subgroupAdd(i)")), portable])
    [probe] = tmp_path.glob("shaders/subgroups-*")
    probe.write_text(probe.read_text().replace("min(lanes,", "min(2 * lanes,"))
    assert run_script(tmp_path, FIRST_WORD + "return firstWord()") == 2


def test_an_export_of_format_1_still_loads(tmp_path):
    shutil.copytree(ROOT / "tests/runtimes/format-1", tmp_path, dirs_exist_ok=True)
    shutil.copy(SCRIPTS / "run.mjs", tmp_path)
    by_library, by_run_plan = run_script(
        tmp_path,
        SET_UP
        + """
        const x = { shape: [8, 8], dtype: "uint32" };
        const [kernel, y] = [await library.prepare(device, { op: "Transpose", inputs: { x } }), buffer()];
        submit((encoder) => kernel.encode(encoder, { x: counting(), y }));
        const inputs = { x: Uint32Array.from({ length: 64 }, (_, index) => index) };
        const outputs = await runPlan(gpu, (name) => read(`transpose/square/${name}`), inputs);
        return [await words(y), [...new Uint32Array(outputs.y)]];
        """,
    )
    assert by_library == by_run_plan == X.reshape(8, 8).T.ravel().tolist()


def test_the_shipped_ops_give_the_references_answers(tmp_path):
    random = np.random.default_rng(0)

    def floats(*shape):
        return random.standard_normal(shape, np.float32)

    scatter = {"data": floats(5, 40), "indices": random.integers(-40, 40, (5, 9), np.int32), "updates": floats(5, 9)}
    calls = {
        "argmax": ({"x": floats(3, 1001)}, {"axis": 1}),
        "softmax": ({"x": floats(3, 333).astype(np.float16)}, {}),
        "topk": ({"x": floats(2, 9000)}, {"k": 9}),
        "transpose": ({"x": random.integers(256, size=(33, 21), dtype=np.uint8)}, {}),
        "scatter_elements": (scatter, {"axis": 1, "reduction": "add"}),
    }
    capabilities = open_device(runtime="dawn").info.capabilities
    winners = {op: shipped_winner(op, *call, capabilities) for op, call in calls.items()}
    ship(tmp_path, winners.values())
    given = {op: {name: array.tobytes().hex() for name, array in inputs.items()} for op, (inputs, _) in calls.items()}
    (tmp_path / "inputs.json").write_text(json.dumps(given))
    results = run_script(
        tmp_path,
        """
        const each = (object, change) =>
            Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
        const results = {};
        for (const [op, inputs] of Object.entries(JSON.parse(read("inputs.json")))) {
            const arrays = each(inputs, (hex) => Buffer.from(hex, "hex"));
            const outputs = await runPlan(gpu, (name) => read(`${op}/one/${name}`), arrays);
            results[op] = each(outputs, (bytes) => Buffer.from(bytes).toString("hex"));
        }
        return results;
        """,
    )
    for op, (inputs, _) in calls.items():
        kernel, problem = library().find(op), winners[op].problem
        actual = {
            name: np.frombuffer(bytes.fromhex(results[op][name]), tensor.dtype).reshape(tensor.shape)
            for name, tensor in problem.outputs.items()
        }
        assert kernel.check(problem, actual, kernel.reference(problem, inputs)).fault is None, op


def test_a_variable_that_is_larger_than_its_tensor_gets_room(tmp_path):
    [step] = DOUBLE.steps
    fixed = replace(step, shader=replace(step.shader, code=step.shader.code.replace("array<u32>", "array<u32, 64>")))
    short = TensorType((50,), "uint32")
    ship(tmp_path, [winner(replace(DOUBLE, steps=(fixed,)), problem=Problem({"x": short}, {}, {"y": short}))])
    script = "return [...new Uint32Array((await runPlan(gpu, (name) => read(`my_op/a/${name}`), { x })).y)]"
    assert run_script(tmp_path, f"const x = new Uint32Array(50).fill(4); {script}") == [8] * 50


REPORT = """<script>
    const shown = document.querySelector("output");
    const report = () => fetch("/", { method: "POST", body: shown.textContent });
    new MutationObserver(report).observe(shown, { childList: true });
</script>"""


def test_the_example_page_chains_two_ops_in_chromium(tmp_path):
    program = require("chromium")
    logits = (np.arange(2000) * 37 % 2003 / 100).astype(np.float32).reshape(2, 1000)
    winners = []
    for path in sorted((ROOT / "docs/examples/app/cases").iterdir()):
        [case] = json.loads(path.read_text())["cases"]
        x = np.zeros(case["inputs"]["x"]["shape"], case["inputs"]["x"]["dtype"])
        winners.append(shipped_winner(path.stem, {"x": x}, case.get("args", {})))
    ship(tmp_path / "out", winners)
    (tmp_path / "index.html").write_text((ROOT / "docs/examples/app/index.html").read_text() + REPORT)
    text = posted_by_page(tmp_path, program)
    assert text.startswith("{"), text
    tokens = np.argsort(-logits)[:, :5]
    probabilities = np.take_along_axis(np.exp(logits) / np.exp(logits).sum(1, keepdims=True), tokens, 1)
    assert json.loads(text) == {
        "tokens": tokens.ravel().tolist(),
        "probabilities": pytest.approx(probabilities.ravel().tolist(), rel=1e-4),
    }
