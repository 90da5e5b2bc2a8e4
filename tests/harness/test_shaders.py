"""Rendering, and reading a shader's demands."""

import pytest
from wgslbench.errors import Unsupported, UserError
from wgslbench.kernel import Capabilities, Dispatch, Plan, Problem, TensorType, reflect
from wgslbench.kernel.link import link
from wgslbench.kernel.render import Renderer


def render(folder, files, **variables):
    (folder / "kernels" / "op").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / "kernels" / "op" / name).write_bytes(text.encode())
    return Renderer(folder / "kernels").shader("op/a.wgsl", variables)


def test_lines_keep_their_origins_through_loops_includes_and_macros(tmp_path):
    files = {
        "a.wgsl": '# from "b.wgsl" import twice\n// note\n'
        "# for n in range(2)\nlet a{{ n }} = N;\n# endfor\n{{ twice(1) }}\n",
        "b.wgsl": "\n# macro twice(x)\nlet b = {{ x }};\n\nlet c = {{ x }};\n# endmacro\n",
    }
    shader = render(tmp_path, files, N=3, UNUSED=4)
    assert shader.code == "const N = 3u;\nlet a0 = N;\nlet a1 = N;\nlet b = 1;\nlet c = 1;\n"
    assert [origin.removeprefix("kernels/op/") for origin in shader.origins[1:]] == [
        "a.wgsl:4",
        "a.wgsl:4",
        "b.wgsl:3",
        "b.wgsl:5",
    ]
    assert shader.files == ("kernels/op/a.wgsl", "kernels/op/b.wgsl")


@pytest.mark.parametrize(
    "text",
    [
        "let a = 1; // é\nlet b = 2;\n",
        "/* one /* nested\n */ still */\nlet a = 1;\n\n\nlet b = 2; /* // */\n",
        "\ufefflet a = 1;\r\nlet b = 2;   \r\n",
        "// a set {# of things, {{ braces }} and {% more\nlet a = 1;\nlet b = 2;",
        "/*\n# a heading\n*/\nlet a = 1;\nlet b = 2;",
    ],
)
def test_comments_and_line_endings_leave_the_code_alone(tmp_path, text):
    assert render(tmp_path, {"a.wgsl": text}).code == "let a = 1;\nlet b = 2;\n"


def test_the_subgroups_directive_is_left_to_browsers(tmp_path):
    code = render(tmp_path, {"a.wgsl": "enable subgroups;\nlet a = subgroupAdd(1);"}).code
    assert (code, reflect.for_browsers(code)) == (
        "let a = subgroupAdd(1);\n",
        "enable subgroups;\nlet a = subgroupAdd(1);\n",
    )


@pytest.mark.parametrize(
    ("declarations", "size"),
    [
        ("var<workgroup> a: f32; var<workgroup> b: atomic<u32>;", 32),
        ("const N = 4u; const M: u32 = N * 2u + 1u; var<workgroup> a: array<array<vec3f, M>, (1u << N) / 3u>;", 720),
        ("alias H = vec2<f16>; struct S { a: u32, b: vec4<u32>, c: array<H, 3>, } var<workgroup> a: array<S, 2>;", 96),
        ("var<workgroup> a: mat3x3<f32>;", 48),
    ],
)
def test_workgroup_memory_is_counted_as_webgpu_does(declarations, size):
    assert reflect.Declarations(declarations).workgroup_bytes == size


@pytest.mark.parametrize(
    ("code", "error", "words"),
    [
        (
            "var<workgroup> a: array<u32, 4097>;",
            Unsupported,
            "16,400 bytes of workgroup memory; maxComputeWorkgroupStorageSize is 16,384",
        ),
        (
            "@compute @workgroup_size(32, 9) fn main() {}",
            Unsupported,
            "288 invocations; maxComputeInvocationsPerWorkgroup is 256",
        ),
        ("let a = subgroupAdd(1);", Unsupported, "lacks the feature subgroups"),
        ("enable f16;", Unsupported, "lacks the feature shader-f16"),
        ("@group(0) @binding(0) var<storage> xx: array<u32>;", UserError, "unknown buffer 'xx'; did you mean 'x'"),
    ],
)
def test_a_plan_beyond_the_device_is_refused(tmp_path, code, error, words):
    render(tmp_path, {"a.wgsl": code})
    problem = Problem({"x": TensorType((1,), "uint32")}, {})
    with pytest.raises(error, match=words):
        link(Plan([Dispatch("a.wgsl", {"block": 1})]), problem, Capabilities(), Renderer(tmp_path / "kernels"), "op")
