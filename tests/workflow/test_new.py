"""`new --from`, and the tutorial that begins with it."""

import re

import pytest
from wgslbench.commands.new import new
from wgslbench.errors import UserError
from wgslbench.kernel import Capabilities
from wgslbench.kernel.points import plan_points

from tests.own_op import faults, only_case, shader
from tests.support import ROOT


def test_the_tutorial(blank):
    page = (ROOT / "docs/tutorial.md").read_text()
    files = dict(re.findall(r"`((?:engine|kernels|cases)/[\w/.]+\.\w+)`[^`]*?:\n\n```\w+\n(.*?)```", page, re.DOTALL))
    source = files.pop("engine/rms_norm.wgsl")
    assert len(files) == 4 and sum(text.count("\n") for text in files.values()) < 40
    blank.write("engine/rms_norm.wgsl", source)
    blank.cli(*re.search(r"wgslbench (new .*)", page)[1].split())
    assert "TODO" in blank.run(expect=1).output
    for path, text in files.items():
        blank.write(path, text)
    blank.run("ops=rms_norm")
    assert blank.sql("SELECT op, status, count(*) FROM results GROUP BY ALL") == [("RmsNorm", "pass", 6)]
    for old, edited, words in [
        ("step /= 2u", "step /= 4u", "y[0, 0] is"),
        ("workgroupBarrier();", "", "rms_norm.wgsl:23"),
    ]:
        blank.write("engine/rms_norm.wgsl", source.replace(old, edited))
        assert words in blank.run(expect=1).output
    blank.write("engine/rms_norm.wgsl", source)
    assert not blank.run().measured


@pytest.fixture
def around(blank, monkeypatch):
    """Writes an op around a shader outside the workspace, and gives its case and planner."""
    monkeypatch.chdir(blank.root / "kernels")

    def make(text, **others):
        for name, content in {"k": text, **others}.items():
            blank.write(f'../it\'s "an" engine/{name}.wgsl', content)
        new("Mine", blank.root.parent / 'it\'s "an" engine/k.wgsl')
        return only_case(blank.root), blank.read("kernels/mine/plan.py")

    return make


def test_only_the_reference_is_missing_for_a_plain_shader(blank, around):
    around("\ufeff" + shader(size="64").replace("read>", "read_write>").replace("\n", "\r\n"))
    blank.write("kernels/mine/reference.py", 'def reference(problem, inputs):\n    return {"y": 2 * inputs["x"]}')
    assert faults(only_case(blank.root)) == []


def test_it_reads_defines_uniforms_overrides_and_entry_points(around):
    types = "#ifdef HALF\n#define Element f16\n#elif defined(SINGLE)\n#define Element f32\n#else\n#error a type\n#endif"
    case, plan = around(
        """enable f16;
        #include "types.wgsl"
        struct Window { size: vec2u, weights: array<vec4f, 2> }
        struct Params { count: u32, window: Window }
        @group(0) @binding(0) var<storage, read_write> source: array<vec4<Element>>;
        @group(0) @binding(1) var<storage, read> table: array<Index, 16>;
        @group(1) @binding(0) var<storage, read_write> total: atomic<u32>;
        @group(1) @binding(1) var<storage, read_write> result: array<f32>;
        @group(2) @binding(0) var<uniform> params: Params;
        override threads: u32;
        @id(3) override gain = 1.0;
        @compute @workgroup_size(threads) fn count() {
        #if MODE == 0 && !defined(FAST)
            atomicAdd(&total, arrayLength(&source) + params.count + UNROLL);
        #endif
        }
        @compute @workgroup_size(threads) fn finish() { result[0] = gain * f32(atomicLoad(&total)) + f32(table[0]); }
        """,
        types=types,
    )
    tensors = {name: (item.dtype, item.size) for name, item in (case.problem.inputs | case.problem.outputs).items()}
    assert tensors == {
        **{"source": ("float16", 1024), "table": ("float32", 16)},
        **{"total": ("uint32", 1), "result": ("float32", 1024)},
    }
    for words in ('"HALF": True', '"SINGLE": False', '"FAST": False', '"MODE": 0', '"UNROLL": 64', '# "gain"'):
        assert words in plan
    points = plan_points(case.kernel, case.problem, Capabilities(shader_f16=True), case.space)
    assert [point.values["threads"] for point in points] == [64, 128, 256]
    assert [step.entry_point for step in points[0].program.steps] == [None, "count", "finish"]


def test_a_shaders_only_buffer_is_changed_in_place(around):
    case, _ = around(shader("y[i] *= 2.0;"))
    assert case.problem.in_place == {"y": "y_before"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (shader("y[i] = ;"), r"k\.wgsl:6: "),
        (shader("_ = x[i];"), "writes to no storage buffer"),
        ("fn helper() {}", "no @compute entry point"),
        ("", "no @compute entry point"),
        (shader("_ = near;", "@group(0) @binding(2) var near: sampler;"), r"k\.wgsl:3: `near` is a sampler"),
        ('#include "absent.wgsl"', r"k\.wgsl:1: .*absent\.wgsl"),
    ],
)
def test_nothing_is_written_around_a_shader_that_cannot_run(blank, around, text, words):
    with pytest.raises(UserError, match=words):
        around(text)
    assert not (blank.root / "kernels/mine").exists() and not list((blank.root / "cases").iterdir())
