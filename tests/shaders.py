"""Programs around one small shader that reads the floats `x` and writes the floats `y`."""

from wgslbench import wgsl
from wgslbench.gpu.device import open_device
from wgslbench.gpu.measure import measure
from wgslbench.kernel import Capabilities, Problem, TensorType, compare_all
from wgslbench.kernel.program import Binding, Program, Shader, Step, buffer_bytes


def shader(body, declarations=""):
    """Workgroups have 64 threads. `t` is a thread's number in its workgroup, and `i` in the dispatch."""
    return f"""@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
{declarations}
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) t: u32) {{
    let i = id.x;
    {body}
}}
"""


def vector_problem(count, **fields):
    vector = TensorType((count,), "float32")
    return Problem({"x": vector}, {}, {"y": vector}, **fields)


def program_of(code, count, scratch=None, **fields):
    """A thread for each of `count` elements. Each storage variable is bound to the buffer of its name."""
    problem, scratch = vector_problem(count), scratch or {}
    tensors = problem.inputs | problem.outputs | scratch
    bindings = tuple(
        Binding(
            item.binding,
            item.name,
            0,
            tensors[item.name].nbytes if item.measures_length else buffer_bytes(tensors[item.name], Capabilities()),
            item.writable,
            item.group,
        )
        for item in wgsl.parse(code).entry_point(fields.get("entry_point")).resources
        if item.space == "storage"
    )
    origins = tuple(f"k.wgsl:{line + 1}" for line in range(code.count("\n") + 1))
    step = Step(Shader("k.wgsl", code, origins, ("k.wgsl",)), bindings, (-(-count // 64), 1, 1), **fields)
    return Program((step,), scratch)


def outcomes_of(programs, x, y, *, problem=None, without=frozenset(), runtime="wgpu", timed=False, **options):
    """Measure programs that should turn `x` into `y`."""
    problem = problem or vector_problem(x.size)
    device, judge = open_device("", without, runtime), lambda actual: compare_all(problem, actual, {"y": y})
    return measure(device, problem, programs, lambda name: [x], judge, timed=timed, **options)
