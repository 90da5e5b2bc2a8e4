"""An op of a test's own in a bare workspace, taken through the stages without the workflow."""

import json
import textwrap

from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel import Capabilities
from wgslbench.kernel.check import judge
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import plan_points
from wgslbench.spec.data import expected_outputs, input_arrays

from tests.support import load_cases

PREAMBLE = "import numpy as np\nfrom wgslbench.kernel import *\n"
BUFFERS = """@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
"""


def shader(body="y[i] = 2.0 * x[i];", declarations="", size="4", buffers=BUFFERS):
    """With the usual buffers, the declarations are on line 3 and the body on line 6."""
    return (
        f"{buffers}{declarations}\n@compute @workgroup_size({size})\n"
        f"fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x;\n{body}\n}}\n"
    )


def tensor(dtype="float32", shape=(4,), **keys):
    return {"shape": shape, "dtype": dtype, **keys}


class OwnOp:
    """It starts as y = 2x on four floats."""

    def __init__(self, root):
        self.root = root
        self.contract()
        self.reference('{"y": 2 * inputs["x"]}')
        self.dispatch()
        self.write("k.wgsl", shader())

    def write(self, path, text):
        """From the op's folder."""
        file = (self.root / "kernels/own" / path).resolve()
        file.parent.mkdir(parents=True, exist_ok=True)
        text = PREAMBLE + textwrap.dedent(text) if path.endswith(".py") else text
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def contract(self, keywords="", inputs='{"x": ("float32",)}', outputs='{"y": p.inputs["x"]}'):
        self.write("__init__.py", f'OP = Op("Own", {inputs}, lambda p: {outputs}, {keywords})')

    def reference(self, expression):
        self.write("reference.py", f"def reference(problem, inputs):\n    return {expression}")

    def check(self, expression):
        self.write("check.py", f"def check(problem, actual, expected):\n    return {expression}")

    def plan(self, expression, before=""):
        self.write("plan.py", f'{before}\nROUTES = [Route("only", lambda problem, device, point: {expression})]')

    def dispatch(self, keywords="", launch="workgroups=(1, 1, 1)", file="k.wgsl", before=""):
        self.plan(f"Plan([Dispatch({file!r}, {launch}, {keywords})])", before)

    def case(self, file=(), **keys):
        document = {"cases": [{"name": "a", "inputs": {"x": tensor()}, **keys}], **dict(file)}
        self.write("../../cases/own.json", json.dumps(document))
        return only_case(self.root)

    def points(self, device=None, **keys):
        case = self.case(**keys)
        return plan_points(case.kernel, case.problem, device or Capabilities(), case.space)

    def error(self, **keys):
        """The message of a case that cannot be planned."""
        (point,) = self.points(**keys)
        assert point.status == "error"
        return point.message

    def faults(self, **keys):
        return faults(self.case(**keys))


def only_case(root):
    (case,) = load_cases(Library(root))
    return case


def faults(case, inputs=None, expected=None):
    """Of every point, on the device."""
    device, inputs = open_device(), inputs or input_arrays(case)
    expected = expected or expected_outputs(case, inputs)
    points = plan_points(case.kernel, case.problem, device.info.capabilities, case.space)
    assert [point.message for point in points if not point.program] == []
    outputs = (execute(device, point.program, case.problem, inputs) for point in points)
    return list(filter(None, (judge(case.kernel.check, case.problem, actual, expected).fault for actual in outputs)))
