"""An op of a user's own that knows nothing of ranges: it subtracts each row's first element."""

import json

from wgslbench.commands.shipping import Served, Winner, ship
from wgslbench.kernel import Capabilities
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import Planned, every_point
from wgslbench.ranges import BucketPlanner, cut
from wgslbench.spec.cases import resolve, resolve_at
from wgslbench.spec.listing import list_cases

from tests.own_op import OwnOp, tensor
from tests.runtimes.exports import CARD

SHADER = """
struct Params { rows: u32, n: u32, scale: f32, shift: i32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.n && i32(params.n) + params.shift == 0 && abs(params.scale * f32(params.n) - 1.0) < 0.01 {
        let start = id.y * sizes.length;
        y[start + id.x] = x[start + id.x] - x[start];
    }
}
"""
PLAN = """
import functools
import math

TUNABLES = {"THREADS": ()}

@functools.cache
def power_above(n):
    return 2 ** math.ceil(math.log2(n))

def plan(problem, device, point):
    *outer, n = problem.inputs["x"].shape
    assert isinstance(n, int)
    rows = int(np.prod(outer))
    threads = point.choose("THREADS", min(max(power_above(n), 16), 64))
    uniforms = {"params": {"rows": rows, "n": n, "scale": 1 / float(n), "shift": -n}}
    launch = (int(math.ceil(n / threads)), rows)
    constants = {"THREADS": threads, "UNUSED": n}
    return Plan([Dispatch("k.wgsl", workgroups=launch, constants=constants, uniforms=uniforms, sizes={"length": n})])

ROUTES = [Route("rows", plan)]
"""
CASE = {"dims": {"n": {"min": 1, "max": 200}}, "inputs": {"x": tensor(shape=[3, "n"])}}


def rows_op(root):
    own = OwnOp(root)
    own.reference('{"y": inputs["x"] - inputs["x"][..., :1]}')
    own.write("k.wgsl", SHADER)
    own.write("plan.py", PLAN)
    return own


def write_case(own, **keys):
    own.write("../../cases/own.json", json.dumps({"cases": [{"name": "a", **CASE, **keys}]}))


def plan_range(root, device=Capabilities(), untuned=True):  # noqa: B008
    """For each bucket of the workspace's one case: its region, its case and its points."""
    library, listing = Library(root), list_cases(root)
    listing.require_sound()
    (listed,) = listing.cases
    return plan_listed(library.kernels[listed.folder], listed, device, untuned)


def plan_listed(kernel, listed, device, untuned=True):
    space = dict(resolve(listed, kernel).space) | (dict.fromkeys(kernel.tunables, ()) if untuned else {})
    buckets = []
    for region in cut(kernel, listed.spec, device, space):
        case = resolve_at(listed, kernel, region.tuned_at)
        planner = BucketPlanner(kernel, case.problem, device, space, listed.spec, region)
        buckets.append((region, case, [Planned({}, planner.default()[2])] if untuned else every_point(planner)))
    return buckets


def ship_range(folder, buckets):
    ship(
        folder,
        [
            Winner(
                CARD,
                case.op,
                case.folder,
                case.name,
                case.problem,
                {},
                None,
                points[0].program,
                case.kernel.op.attrs,
                Served(case.whole.spec, region),
            )
            for region, case, points in buckets
        ],
    )
