"""All that a folder under `kernels/` imports."""

from wgslbench.errors import InvalidProblem, Unsupported
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.check import Verdict, compare, compare_all
from wgslbench.kernel.dtypes import FLOATS, NUMBERS, Array, TensorType
from wgslbench.kernel.op import Op, Problem, Tensors
from wgslbench.kernel.plan import Dispatch, Plan, Point, Reach, Route, ceil_div
from wgslbench.kernel.profile import Profile
from wgslbench.kernel.symbolic import varies
from wgslbench.kernel.windows import WINDOW_SLACK_BYTES, padded

__all__ = [
    "FLOATS",
    "NUMBERS",
    "WINDOW_SLACK_BYTES",
    "Array",
    "Capabilities",
    "Dispatch",
    "InvalidProblem",
    "Op",
    "Plan",
    "Point",
    "Problem",
    "Profile",
    "Reach",
    "Route",
    "TensorType",
    "Tensors",
    "Unsupported",
    "Verdict",
    "ceil_div",
    "compare",
    "compare_all",
    "padded",
    "varies",
]
