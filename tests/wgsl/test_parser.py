"""What the parser reads from a shader, and what it refuses."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wgslbench import wgsl
from wgslbench.wgsl.tokens import MAX_CHARACTERS, tokens

LANGUAGE = Path(__file__).with_name("language.wgsl").read_text(encoding="utf-8")


def entry(declarations="", body="", size="1", overrides=None):
    code = f"{declarations}\n@compute @workgroup_size({size}) fn main() {{\n{body}\n}}"
    return wgsl.parse(code).entry_point(None, overrides)


def read_everything(code):
    module = wgsl.parse(code)
    point = module.entry_point()
    trees = [item.node for item in module.declarations]
    return point.workgroup_size, point.workgroup_bytes, [item.name for item in point.resources], len(trees)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_reads_the_whole_language(line_end):
    code = LANGUAGE.replace("\n", line_end)
    assert read_everything(code) == ((4, 2, 1), 16, ["y"], 16)
    assert (wgsl.parse(code).entry_points, wgsl.parse(code).features) == (("main",), {"shader-f16"})


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2 + 3 * 4 - 1", 13),
        ("(1u << 4u) | 0x3u", 19),
        ("-7 / 2 + 10", 7),
        ("-7 % 4 + 10", 7),
        ("5--1", 6),
        ("~0u >> 28u", 15),
        ("u32(ceil(10.0 / 4))", 3),
        ("u32(0x1.8p3)", 12),
        ("i32(2.9h)", 2),
        ("select(3, 4, 1 < 2 && !false)", 4),
        ("clamp(100, 1, max(2, 9))", 9),
        ("(vec3(1, 2, 3) * 2).zy.x", 6),
        ("vec4u(vec2u(5), 6, 7)[2]", 6),
        ("array(4, 5, 6)[1]", 5),
        ("Size(3, array<u32, 2>(8, 9)).rest[1]", 9),
        ("u32((mat2x2f(1, 2, 3, 4) * vec2f(1, 1)).y)", 6),
        ("countOneBits(255u) + firstLeadingBit(64u) + countTrailingZeros(8u)", 17),
        ("extractBits(0xabcdu, 4, 8)", 0xBC),
        ("bitcast<u32>(1.0f) >> 23u", 127),
        ("dot(vec2(1, 2), vec2(3, 4))", 11),
        ("u32(sqrt(64))", 8),
    ],
)
def test_constant_expressions(expression, value):
    assert entry("struct Size { first: u32, rest: array<u32, 2> }", size=expression).workgroup_size == (value, 1, 1)


def test_overrides_set_sizes():
    declarations = "@id(3 + 4) override wide: u32; override tall = wide / 2; override other = true;"
    declarations += "var<workgroup> tile: array<f32, wide * tall>;"
    point = entry(declarations, "tile[0] = 1;", "wide, tall", {"7": 8.0})
    assert (point.workgroup_size, point.workgroup_bytes) == ((8, 4, 1), 128)
    assert [(item.key, str(item.type), item.has_default) for item in point.overrides.values()] == [
        ("7", "u32", False),
        ("tall", "u32", True),
    ]
    with pytest.raises(wgsl.WgslError, match="`wide` has no default"):
        _ = entry(declarations, size="tall").workgroup_size


def test_layout_follows_the_specification():
    declarations = """
        struct A { u: f32, v: f32, w: vec2<f32>, @size(16) x: f32 }
        struct B { a: vec2<f32>, b: vec3<f32>, c: f32, d: f32, @align(16) e: A, f: vec3f, g: array<A, 3>, h: mat3x3h }
        @group(1 + 1) @binding(5u) var<uniform> b: B;"""
    [resource] = entry(declarations, "_ = b.c;").resources
    assert (resource.group, resource.binding, resource.space, resource.writable) == (2, 5, "uniform", False)
    assert [member.offset for member in resource.type.members] == [0, 16, 28, 32, 48, 80, 96, 192]
    assert (resource.type.size, resource.type.align) == (224, 16)


@pytest.mark.parametrize(
    ("body", "used"),
    [
        ("_ = a[0];", {"a": False}),
        ("let a = 1; _ = a;", {}),
        ("let a = a[0];", {"a": False}),
        ("{ let a = 1; } _ = a[0];", {"a": False}),
        ("for (var a = 0; a < 1; a++) {}", {}),
        ("_ = vec4f().a;", {}),
        ("_ = hides(1);", {}),
        ("_ = calls();", {"b": False}),
        ("_ = arrayLength(&a); _ = b[0];", {"a": True, "b": False}),
        ("let p = &b; _ = arrayLength(p);", {"b": True}),
        ("_ = textureDimensions(picture);", {"picture": False}),
    ],
)
def test_resources_are_those_that_the_entry_point_uses(body, used):
    declarations = """
        @group(0) @binding(0) var<storage> a: array<f32>;
        @group(0) @binding(1) var<storage> b: array<f32>;
        @group(0) @binding(2) var picture: texture_2d<f32>;
        fn hides(a: i32) -> i32 { return a; }
        fn calls() -> f32 { return b[0]; }"""
    assert {item.name: item.measures_length for item in entry(declarations, body).resources} == used


def test_subgroups_are_needed_only_for_the_built_in_functions():
    own = "fn subgroupAdd(a: u32) -> u32 { return a; } @compute @workgroup_size(1) fn f() { _ = subgroupAdd(1); }"
    built_in = own.partition("} ")[2]
    assert wgsl.for_browsers(own) == own
    assert wgsl.for_browsers(wgsl.for_browsers(built_in)) == "enable subgroups; " + built_in
    assert wgsl.for_wgpu("diagnostic(off, subgroup_uniformity);" + built_in) == built_in
    assert wgsl.for_wgpu("enable subgroups,\n f16;" + built_in).split() == ("enable f16; " + built_in).split()


@pytest.mark.parametrize(
    ("code", "line", "cause"),
    [
        ("const a = 1;\nconst b = ;", 2, "unexpected `;`"),
        ("\nfn f() {\n\n  let a = 1\n}", 5, "unexpected `}`"),
        ("fn f() {\n let a = $;\n}", 2, "unexpected `$`"),
        ("fn f() {\n  let a = 1;", 2, "ends too soon"),
        ("\n/* open", 2, "never closed"),
        ("const a = 1;\nconst a = 2;", 2, "declared twice"),
        ("const N = M;\nconst M = N;", 1, "defined by itself"),
        ("\nconst N = 1 / 0;", 2, "cannot work out"),
        ("\nconst N: u64 = 1;", 2, "unknown type `u64`"),
        ("\nfn f() " + "{" * 200, 2, "127"),
        ("\nconst N = " + "(" * 100_000, 2, "127"),
        ("\nconst N = " + "1 + " * 600 + "1;", 2, "512"),
        ("const N = n0;" + "".join(f"const n{i} = n{i + 1};" for i in range(300)), 1, "255"),
        (" " * MAX_CHARACTERS, None, "1,048,576"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_have_a_line(code, line, cause):
    with pytest.raises(wgsl.WgslError) as caught:
        read_everything("@compute @workgroup_size(N) fn main() {}" + code)
    assert (caught.value.line, cause in str(caught.value)) == (line, True), caught.value


def test_takes_what_is_just_within_the_limits():
    assert entry(size="(" * 120 + "1 + " * 500 + "1" + ")" * 120).workgroup_size == (501, 1, 1)


TOKENS = [token.replace("template", "") for token in tokens(wgsl.blank_comments(LANGUAGE))]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(TOKENS) - 1), st.sampled_from(TOKENS) | st.text(max_size=2)), max_size=3))
def test_a_damaged_shader_is_read_or_refused_by_line(edits):
    damaged = [dict(edits).get(position, token) for position, token in enumerate(TOKENS)]
    code = " ".join(damaged)
    try:
        read_everything(code)
    except wgsl.WgslError as error:
        assert "entry point" in str(error) or 1 <= error.line <= code.count("\n") + 1
