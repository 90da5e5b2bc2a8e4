"""Each keyword of a dispatch, and its errors."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel import Capabilities, Dispatch, Plan, Problem, TensorType
from wgslbench.kernel.link import link
from wgslbench.kernel.render import Renderer

from tests.own_op import BUFFERS, shader, tensor

PARAMS = "struct P { n: u32, scale: vec3f } @group(2) @binding(7) var<uniform> params: P;"
WITH_PARAMS = shader("if i < params.n { y[i] = params.scale.z * x[i]; }", PARAMS)
OVERRIDES = "override threads: u32; @id(7) override factor = 1.0; override negate = true;"
WITH_OVERRIDES = shader("y[i] = select(factor, -factor, negate) * x[i];", OVERRIDES, size="threads / 2")
TWO_ENTRY_POINTS = f"""{BUFFERS}@group(1) @binding(0) var<storage, read_write> half: array<f32>;
@group(1) @binding(1) var<uniform> factor: f32;
@compute @workgroup_size(4) fn first(@builtin(local_invocation_index) i: u32) {{ half[i] = x[i]; }}
@compute @workgroup_size(4) fn second(@builtin(local_invocation_index) i: u32) {{ y[i] = factor * half[i]; }}
"""


@pytest.mark.parametrize(
    ("code", "keywords"),
    [
        (WITH_PARAMS, 'uniforms={"params": {"n": np.int64(4), "scale": np.arange(3.0)}}'),
        (WITH_OVERRIDES, 'overrides={"threads": 8, "factor": 2, "negate": False}'),
        (shader(declarations="@group(0) @binding(2) var<storage> unused: array<f32>; " + PARAMS), ""),
        (shader().replace("x: ", "source: ").replace("x[", "source["), 'aliases={"source": "x", "bias": "absent"}'),
        (shader("{{ y[i] = 2.0 * x[i]; }}"), "defines={}"),
        (shader("y[i] = x[i] * (1.0-STEP);"), 'defines={"STEP": -1.0}'),
        (shader("y[i] = T(TWO) * x[i];", size="N"), 'constants={"TWO": np.int32(2)}, defines={"T": "f32", "N": 4}'),
        (shader("#if ON && !defined(OFF)\ny[i] = 2.0 * x[i];\n#endif"), 'defines={"ON": True, "OFF": False}'),
        (shader("/* a /* nested */\n#error no\n*/ y[i] = 2.0 * x[i]; // it's \\"), "defines={}"),
        ("#define AFTER(n) (n + 1)\n" + shader().replace("binding(1)", "binding(AFTER(0))"), "defines={}"),
        (shader("y[i] = TWO * x[i];", "#define TWO 3"), 'defines={"TWO": 2}'),
    ],
)
def test_a_right_shader_passes(own, code, keywords):
    own.write("k.wgsl", code)
    own.dispatch(keywords)
    assert own.faults() == []


def test_a_literal_launch_in_three_dimensions(own):
    own.write("k.wgsl", shader("let at = i + 2u * id.y + 6u * id.z; y[at] = 2.0 * x[at];", size="1"))
    own.dispatch(launch="workgroups=(2, 3, 4)")
    assert own.faults(inputs={"x": tensor(shape=[24])}) == []
    own.dispatch(launch="workgroups=(2, 3)")
    assert "18 of 24 wrong" in own.faults(inputs={"x": tensor(shape=[24])})[0]


def test_entry_points_bind_what_they_use_and_labels_name_them(own):
    own.write("k.wgsl", TWO_ENTRY_POINTS)
    dispatch = 'Dispatch("k.wgsl", workgroups=1, entry_point=name, uniforms={"factor": 2}, label=label)'
    steps = f'[{dispatch} for name, label in [("first", None), ("second", "merge")]]'
    own.plan(f'Plan({steps}, {{"half": problem.inputs["x"]}})')
    assert own.faults() == []
    steps = own.points()[0].program.steps
    assert [(step.label, [item.buffer for item in step.bindings]) for step in steps] == [
        ("k", ["x", "half"]),
        ("merge", ["y", "half"]),
    ]


def test_a_cleared_output_starts_as_zeros(own):
    own.contract('in_place={"y": "x"}', '{"x": ("uint32",)}')
    own.reference('{"y": np.bincount(inputs["x"], minlength=5000).astype(np.uint32)}')
    buffers = BUFFERS.replace("f32", "u32", 1).replace("f32", "atomic<u32>")
    own.write("k.wgsl", shader("atomicAdd(&y[x[i]], 1u);", buffers=buffers))
    case = {"inputs": {"x": tensor("uint32", [5000], min=0, max=5000)}}
    own.plan('Plan([Dispatch("k.wgsl", workgroups=1250)], cleared=["y"])')
    assert own.faults(**case) == []
    own.plan('Plan([Dispatch("k.wgsl", workgroups=1250)])')
    assert own.faults(**case)
    own.plan('Plan([], cleared=["x"])')
    assert "cleared: unknown output or scratch 'x'" in own.error(**case)


def params(**changes):
    members = {"n": 4, "scale": [0, 0, 2]} | changes
    return f"uniforms={ {'params': {name: value for name, value in members.items() if value is not None}} }"


@pytest.mark.parametrize(
    ("code", "keywords", "words"),
    [
        (WITH_PARAMS, "", "k.wgsl:3: uniforms: no value for params"),
        (WITH_PARAMS, params(n=None), "k.wgsl:3: uniforms: no value for params.n"),
        (WITH_PARAMS, params(scael=1), "params: unknown member 'scael'; did you mean 'scale'"),
        (WITH_PARAMS, params(n=-1), "params.n: -1 does not fit in u32"),
        (WITH_PARAMS, params(n=1.5), "params.n: 1.5 does not fit in u32"),
        (WITH_PARAMS, params(n="4"), "params.n: '4' is no u32"),
        (WITH_PARAMS, params(scale=[1, 2]), "params.scale: vec3<f32> takes 3 values, not 2"),
        (WITH_PARAMS, params(scale=[1, 2, 1e39]), "params.scale[2]: 1e+39 does not fit in f32"),
        (WITH_PARAMS, 'uniforms={"params": [4]}', "P takes a dict of n, scale"),
        (WITH_PARAMS, 'uniforms={"parms": {}}', "unknown uniform variable 'parms'; did you mean 'params'"),
        (WITH_OVERRIDES, "", "k.wgsl:3: overrides: no value for threads"),
        (WITH_OVERRIDES, 'overrides={"threads": 8, "factr": 2}', "unknown override 'factr'; did you mean 'factor'"),
        (WITH_OVERRIDES, 'overrides={"threads": -8}', "threads: -8 does not fit in u32"),
        (WITH_OVERRIDES, 'overrides={"threads": 8, "factor": np.inf}', "only finite values"),
        (TWO_ENTRY_POINTS, "", "several entry points, so name one: first, second"),
        (TWO_ENTRY_POINTS, 'entry_point="frist"', "unknown entry point 'frist'; did you mean 'first'"),
        (TWO_ENTRY_POINTS, 'entry_point="first"', "k.wgsl:3: unknown buffer 'half'"),
        (shader(), 'aliases={"x": "y"}', "k.wgsl:2: `x` and `y` both bind y"),
        (shader().replace("array<f32>", "array<f32, 999>", 1), "", "k.wgsl:1: `x` takes 3,996 bytes, and x has 16"),
        (shader(), 'grid={"block": 1}', "either `grid` or `workgroups`"),
        (shader("_ = image;", "@group(0) @binding(2) var image: texture_2d<f32>;"), "", "3: `image` is a texture_2d"),
        (shader("_ = near;", "@group(0) @binding(2) var near: sampler;"), "", "k.wgsl:3: `near` is a sampler"),
        (shader(declarations="#define A 1"), "", "k.wgsl:3: TemplateSyntaxError: Encountered unknown tag 'define'"),
        (shader(declarations="#error no TYPE"), "defines={}", "k.wgsl:3: #error no TYPE"),
        (shader(declarations="#ifdef A"), "defines={}", "k.wgsl:3: Unterminated #ifdef A"),
        (shader(declarations="#ifdef"), "defines={}", "k.wgsl:3: this directive is incomplete"),
        (shader(declarations="#if 1 +\n#endif"), "defines={}", "k.wgsl:3: Could not evaluate"),
        (shader(declarations="#import a"), "defines={}", "k.wgsl:3: the C preprocessor has no #import"),
        (shader(declarations='#include "k.wgsl"'), "defines={}", "k.wgsl:3: includes nest deeper than the limit"),
        (shader(declarations='#include "no.wgsl"'), "defines={}", "k.wgsl:3: Include file 'no.wgsl' not found"),
        (shader(), 'defines={"A": "1\\n#undef B"}', "defines: 'A' must be a name for"),
        (shader().encode("utf-16"), "defines={}", "k.wgsl: WGSL is UTF-8"),
    ],
    ids=itertools.count(),
)
def test_a_fault_is_named_with_its_file_and_line(own, code, keywords, words):
    own.write("k.wgsl", code)
    own.dispatch(keywords)
    message = own.error()
    assert message.startswith("kernels/own/k.wgsl") and words in message


@pytest.mark.parametrize(
    ("launch", "words"),
    [
        ("workgroups=(1, 1, 1, 1)", "one to three counts"),
        ("workgroups=4 / 2", "2.0 is no count of workgroups"),
        ("workgroups=(-1,)", "-1 is no count of workgroups"),
        ("(1, 1, 1)", "for a literal launch, write `workgroups=(1, 1, 1)`"),
    ],
)
def test_a_bad_launch(own, launch, words):
    own.dispatch(launch=launch)
    assert words in own.error()


@pytest.mark.parametrize("keywords", ["", "defines={}"])
@pytest.mark.parametrize("path", ["ABSOLUTE", "../../../engine/k.wgsl", "../engine/k.wgsl"])
def test_a_shader_outside_the_workspace_with_its_includes(own, keywords, path):
    main = own.write("../../../engine/k.wgsl", shader("y[i] = twice(x[i]);", '#include "lib/twice.wgsl"'))
    helper = "\ufeff// é\r\n\r\nfn twice(v: f32) -> f32 { return 2.0 * v; }\r\n"
    own.write("../../../engine/lib/twice.wgsl", helper)
    own.dispatch(keywords, file=path.replace("ABSOLUTE", str(main)))
    assert own.faults() == []
    own.write("../../../engine/lib/twice.wgsl", helper + "\r\nconst = 1;")
    assert re.match(r"\S*/engine/lib/twice\.wgsl:5: ", own.error())


@pytest.mark.parametrize("defines", [None, {}])
def test_every_file_is_read_through_the_owner_and_listed_even_if_missing(own, defines):
    own.write("k.wgsl", '#include "a.wgsl"\n')
    own.write("a.wgsl", '#include "absent.wgsl"\n')
    read = set()
    renderer = Renderer(own.root / "kernels", lambda path: read.add(path) or path.read_bytes())
    for _ in range(2):
        with pytest.raises(Exception, match=r"a\.wgsl:1: .*absent\.wgsl"):
            renderer.shader(renderer.find("k.wgsl", "own"), {}, defines)
        assert set(renderer.take_dependencies()) == read
    assert {own.root / "kernels/own" / name for name in ("k.wgsl", "a.wgsl", "absent.wgsl")} <= read
    assert renderer.take_dependencies() == []


def many(kind, count):
    return " ".join(f"@group(1) @binding({n}) var<{kind}> v{n}: f32;" for n in range(count))


@pytest.mark.parametrize(
    ("code", "launch", "words"),
    [
        (shader(size="256, 256"), 1, "65,536 invocations; maxComputeInvocationsPerWorkgroup is 256"),
        (shader(size="1, 1, 128"), 1, "128 invocations along z; maxComputeWorkgroupSizeZ is 64"),
        (shader(), (1, 65536), "65,536 workgroups along y; maxComputeWorkgroupsPerDimension is 65,535"),
        (shader("a[i] = 1u;", "var<workgroup> a: array<u32, 4097>;"), 1, "16,400 bytes of workgroup memory"),
        (shader(f"y[i] = {'+'.join(f'v{n}' for n in range(8))};", many("storage", 8)), 1, "9 storage buffers"),
        (shader(f"y[i] = {'+'.join(f'v{n}' for n in range(13))};", many("uniform", 13)), 1, "13 uniform buffers"),
        (shader("_ = u[0];", "@group(0) @binding(2) var<uniform> u: array<vec4f, 4097>;"), 1, "65,552 bytes in a"),
        (shader().replace("group(0)", "group(4)"), 1, "5 bind groups; maxBindGroups is 4"),
        (shader("y[i] = subgroupAdd(x[i]);"), 1, "lacks the feature subgroups"),
        ("enable f16;" + shader(), 1, "lacks the feature shader-f16"),
    ],
    ids=itertools.count(),
)
def test_breaking_a_known_limit_at_every_point_is_an_error(own, code, launch, words):
    own.write("k.wgsl", code)
    own.dispatch(launch=f"workgroups={launch}")
    assert words in own.error()


def test_what_is_only_unsupported(own):
    (point,) = own.points(Capabilities(max_binding_bytes=1024), inputs={"x": tensor(shape=[1000])})
    assert point.status == "unsupported" and "4,000 bytes" in point.message
    own.write("k.wgsl", shader(size="N"))
    own.dispatch('constants={"N": point.choose("N", 4)}', before='TUNABLES = {"N": ()}')
    assert [point.status for point in own.points(tunableSpace={"N": [4, 512]})] == [None, "unsupported"]
    own.plan("decline()", before="def decline(): raise Unsupported('not this shape')")
    assert [point.status for point in own.points()] == ["unsupported"]


DEPTH = 3


class Layout:
    """Random types that a uniform may hold, with a different number in each scalar and the WGSL that reads them."""

    def __init__(self, draw, scalars):
        self.draw, self.scalars, self.structs, self.reads = draw, scalars, [], []

    def type(self, depth):
        """Its WGSL, and a function from an expression of this type to the value for it."""
        kind = self.draw(st.sampled_from(["scalar", "vector", "matrix", "array", "struct"][: 5 if depth else 3]))
        if kind == "struct":
            return self.struct(depth)
        if kind == "array":
            element, fill = self.struct(depth) if self.draw(st.booleans()) else ("vec3f", self.repeat(self.number, 3))
            count = self.draw(st.integers(1, 3))
            return f"array<{element}, {count}>", self.repeat(fill, count)
        scalar, rows, columns = self.draw(st.tuples(st.sampled_from(self.scalars), *[st.integers(2, 4)] * 2))
        if kind == "matrix":
            # Some nestings of two-row matrices crash the compiler of wgpu on lavapipe.
            rows = rows if depth == DEPTH - 1 else max(rows, 3)
            return f"mat{columns}x{rows}f", self.repeat(self.repeat(self.number, rows), columns)
        return (f"vec{rows}<{scalar}>", self.repeat(self.number, rows)) if kind == "vector" else (scalar, self.number)

    def struct(self, depth):
        members, lines, after_aggregate = {}, [], True
        for number in range(self.draw(st.integers(1, 4))):
            text, members[f"m{number}"] = self.type(depth - 1)
            # In a uniform, a struct or an array and what follows it lie on multiples of 16.
            is_aggregate = text.startswith(("S", "array"))
            forced = is_aggregate or after_aggregate
            attributes = "@align(32)" if forced else self.draw(st.sampled_from(["", "", "@align(16)", "@align(64)"]))
            if not is_aggregate:
                attributes += self.draw(st.sampled_from(["", "", " @size(68)"]))
            lines.append(f"{attributes} m{number}: {text}")
            after_aggregate = is_aggregate
        self.structs.append(f"struct S{len(self.structs)} {{ {', '.join(lines)} }}")
        return f"S{len(self.structs) - 1}", lambda at: {name: fill(f"{at}.{name}") for name, fill in members.items()}

    def repeat(self, fill, count):
        return lambda at: [fill(f"{at}[{index}]") for index in range(count)]

    def number(self, at):
        self.reads.append(f"y[{len(self.reads)}] = f32({at});")
        return len(self.reads)


@settings(max_examples=40)
@given(st.data())
def test_a_shader_reads_back_any_uniform(tmp_path_factory, data):
    device, folder = open_device(), tmp_path_factory.mktemp("layout")
    has_f16 = device.info.capabilities.shader_f16
    layout = Layout(data.draw, ["u32", "i32", "f32", *["f16"] * has_f16])
    name, fill = layout.struct(DEPTH)
    value = fill("u")
    declarations = f"{' '.join(layout.structs)} @group(1) @binding(0) var<uniform> u: {name};"
    (folder / "k.wgsl").write_text("enable f16;\n" * has_f16 + shader("\n".join(layout.reads), declarations, "1"))
    problem = Problem({}, {}, {"y": TensorType((len(layout.reads),), "float32")})
    plan = Plan([Dispatch(folder / "k.wgsl", workgroups=1, uniforms={"u": value})])
    program = link(plan, problem, device.info.capabilities, Renderer(folder / "kernels"), "op")
    assert np.array_equal(execute(device, program, problem, {})["y"], np.arange(len(layout.reads)) + 1)


def test_an_array_of_vectors_may_be_given_flat(own):
    own.write("k.wgsl", shader("y[i] = u[1].y * x[i];", "@group(0) @binding(2) var<uniform> u: array<vec3f, 2>;"))
    own.dispatch('uniforms={"u": [0, 0, 0, 0, 2, 0]}')
    assert own.faults() == []
