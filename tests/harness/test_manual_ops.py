"""Ops that use only what the manual describes, and shaders in the styles of other engines."""

import pytest

from tests.own_op import tensor
from tests.support import ROOT

MATVEC = """
@group(0) @binding(0) var<storage, read> weights: array<WORD>;
@group(0) @binding(1) var<storage, read> scales: array<u32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> columns: u32;
override block: u32;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) row: vec3u) {
    var sum = 0.0;
    for (var column = 0u; column < columns; column++) {
        let i = row.x * columns + column;
        let scale = bitcast<f32>(extractBits(scales[i / block / 2u], 16u * (i / block % 2u), 16u) << 16u);
        sum += f32(extractBits(weights[i / 8u], 4u * (i % 8u), 4u)) * scale * x[column];
    }
    y[row.x] = sum;
}
"""


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
def test_a_four_bit_matrix_vector_product(own, dtype):
    own.contract(
        'attrs={"block": 32}, generate={"weights": lambda p, random: random.integers(0, 8, p.inputs["weights"].shape)}',
        '{"weights": ("int4", "uint4"), "scales": ("bfloat16",), "x": ("float32",)}',
        '{"y": TensorType(p.inputs["weights"].shape[:1], "float32")}',
    )
    own.write(
        "reference.py",
        """
        def reference(problem, inputs):
            scales = inputs["scales"].astype(np.float64).repeat(problem.attrs["block"], axis=1)
            terms = inputs["weights"].astype(np.float64) * scales * inputs["x"]
            return {"y": terms.sum(axis=1), "size": np.abs(terms).sum(axis=1)}
        """,
    )
    own.check('compare("y", actual["y"], expected["y"], atol=1e-6 * expected["size"])')
    own.write("k.wgsl", MATVEC)
    own.dispatch(
        'uniforms={"columns": problem.inputs["x"].size}, overrides={"block": problem.attrs["block"]},'
        ' defines={"WORD": "i32" if problem.inputs["weights"].dtype == "int4" else "u32"}',
        'workgroups=problem.outputs["y"].size',
    )
    others = {"scales": tensor("bfloat16", [5, 3]), "x": tensor(shape=[96])}
    for source in ({}, {"scale": 9}):
        assert own.faults(inputs={"weights": tensor(dtype, [5, 96], **source), **others}) == []
    own.write("k.wgsl", MATVEC.replace("4u * (i % 8u)", "4u * ((i ^ 1u) % 8u)"))
    assert own.faults(inputs={"weights": tensor(dtype, [5, 96]), **others})


LAYER_NORM = """
struct Params { columns: u32, epsilon: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read> scale: array<f32>;
@group(0) @binding(3) var<storage, read> bias: array<f32>;
@group(1) @binding(0) var<storage, read_write> y: array<f32>;
@group(1) @binding(1) var<storage, read_write> mean: array<f32>;
@group(1) @binding(2) var<storage, read_write> inv_std: array<f32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) row: vec3u) {
    let start = row.x * params.columns;
    var sums = vec2f();
    for (var i = start; i < start + params.columns; i++) {
        sums += vec2(x[i], x[i] * x[i]) / f32(params.columns);
    }
    let factor = inverseSqrt(sums.y - sums.x * sums.x + params.epsilon);
    for (var column = 0u; column < params.columns; column++) {
        y[start + column] = (x[start + column] - sums.x) * factor * scale[column];
#ifdef HAS_BIAS
        y[start + column] += bias[column];
#endif
    }
#ifdef HAS_MEAN
    mean[row.x] = sums.x;
#endif
#ifdef HAS_INV_STD
    inv_std[row.x] = factor;
#endif
}
"""


@pytest.mark.parametrize("bias", [{}, {"bias": tensor(shape=[33])}])
@pytest.mark.parametrize("outputs", [{}, {"outputs": ["y"]}, {"outputs": {"inv_std": tensor(shape=[2, 3])}}])
def test_a_layer_normalisation_with_optional_tensors(own, bias, outputs):
    snippets = [block.partition("```")[0] for block in (ROOT / "docs/kernels.md").read_text().split("```python\n")]
    own.write("__init__.py", next(block for block in snippets if '"LayerNorm"' in block))
    own.write("check.py", next(block for block in snippets if "def check" in block))
    own.write(
        "reference.py",
        """
        def reference(problem, inputs):
            x = inputs["x"].astype(np.float64)
            mean, inv_std = x.mean(-1), (x.var(-1) + problem.attrs["epsilon"]) ** -0.5
            y = (x - mean[..., None]) * inv_std[..., None] * inputs["scale"] + inputs.get("bias", 0)
            return {"y": y, "mean": mean, "inv_std": inv_std}
        """,
    )
    own.write("k.wgsl", LAYER_NORM)
    own.dispatch(
        'uniforms={"params": {"columns": problem.inputs["scale"].size, "epsilon": problem.attrs["epsilon"]}},'
        ' defines={f"HAS_{name.upper()}": True for name in problem.inputs | problem.outputs}',
        'workgroups=problem.inputs["x"].size // problem.inputs["scale"].size',
    )
    assert own.faults(inputs={"x": tensor(shape=[2, 3, 33]), "scale": tensor(shape=[33]), **bias}, **outputs) == []


GENERATED_STYLE = """enable f16;
diagnostic(off, derivative_uniformity);
alias input_value_t = vec4<f16>;struct Uniforms{NAN:f32,size:i32,dims:array<vec4<u32>,2>,two:vec2<f16>,};
struct Matrix { numbers: array<input_value_t> };
@group(0)@binding(0)var<storage,read_write>result:Matrix;@group(0)@binding(1)var<storage>A:Matrix;
@binding(2) @group(0) var<uniform> uniforms : Uniforms;
@group(0) @binding(3) var image: texture_2d<f32>;
override workgroup_size_x: u32 = 64;
var<private> globalId: vec3<u32>;
const SIZE : u32 = 1;
@fragment fn show() -> @location(0) vec4f { return textureLoad(image, vec2(0), 0); }
fn main() { if (i32(globalId.x) < uniforms.size) { // {{ unrolled }}
  result.numbers[globalId.x] = A.numbers[globalId.x * uniforms.dims[1][0] * SIZE] * uniforms.two.y;
}}
@compute @workgroup_size(workgroup_size_x, 1, 1,)
fn _start(@builtin(global_invocation_id) GlobalId : vec3<u32>) { globalId = GlobalId; main(); }
"""


@pytest.mark.parametrize("defines", [None, {}])
def test_a_shader_as_code_generators_write_them(own, defines):
    own.contract(inputs='{"x": ("float16",)}')
    own.write("k.wgsl", GENERATED_STYLE)
    own.dispatch(
        'uniforms={"uniforms": {"NAN": np.nan, "size": 3, "dims": [0, 0, 0, 0, 1, 0, 0, 0], "two": (0, 2)}},'
        f' aliases={{"A": "x", "result": "y"}}, overrides={{"workgroup_size_x": 8}}, defines={defines}'
    )
    assert own.faults(inputs={"x": tensor("float16", [12], min=1, max=2)}) == []
