"""Traced planners against plain ones, and the faults of ranges."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wgslbench.dawn.session import SCRIPTS
from wgslbench.errors import UserError
from wgslbench.kernel import Capabilities
from wgslbench.kernel.points import default_program
from wgslbench.spec.cases import problem_of

from tests.own_op import shader, tensor
from tests.ranges.rows import plan_range, rows_op, ship_range, write_case
from tests.runtimes.exports import run_script

# What planners write, each a u32 for every n from 1 to 2**20.
IDIOMS = [
    *("-(-n // 7)", "(3 - n) % 5", "n % -4 + 9", "abs(100 - n)", "divmod(n, 3)[1]", "n >> 2 | n & 6 ^ 1", "~n & 255"),
    *("1 << (n - 1).bit_length()", "n & -n", "math.gcd(n, 48)", "min(n, 64, 3 * n)", "max([n // 9, 4])", "n**3 % 1001"),
    *("int(n / 3)", "int(3 - n / 2) + n", "round(n / 2)", "math.floor(n * 0.3)", "int(n // 2.5)", "int(n % 1.5 * 2)"),
    *("int(math.sqrt(n))", "math.isqrt(n)", "int(n**0.5)", "math.ceil(math.log2(n))", "int(math.log(n + 0.5, 2))"),
    *(
        "int(np.ceil(n / 8))",
        "int(np.prod((n, 3)))",
        "int(np.log2(n))",
        "np.int64(2) * n",
        "sum(n // k for k in (2, 3))",
    ),
    *("n if n > 70 else 2 * n", "int(n == 1000)", "{1: 5, 2: 6}[min(n, 2)]", "len(range(min(n, 3)))"),
    "(1 << 32) * ((1 << (n - 1).bit_length()) - n) // n + 1",
    *("(1 << 64) // n % 2**32", "np.uint32(n)", "np.prod((n, 2), dtype=np.int64)", "np.array([n, 2], np.uint32)[0]"),
    *(
        "np.broadcast_shapes((n, 1), (5,))[0]",
        "np.zeros(2, np.int32).itemsize",
        "int.bit_length(7)",
        "isinstance(n, int)",
    ),
]
TOP = 2**20


def words_of(n):
    return [eval(idiom, {"n": n, "math": math, "np": np}) for idiom in IDIOMS]


@pytest.fixture(scope="module")
def idioms(tmp_path_factory):
    own = rows_op(tmp_path_factory.mktemp("idioms"))
    members = ", ".join(f"w{number}: u32" for number in range(len(IDIOMS)))
    declared = f"struct Words {{ {members} }} @group(0) @binding(2) var<uniform> words: Words;"
    own.write("k.wgsl", shader("y[i] = x[words.w0];", declared))
    words = ", ".join(f'"w{number}": {idiom}' for number, idiom in enumerate(IDIOMS))
    planned = f'Plan([Dispatch("k.wgsl", workgroups=1, uniforms={{"words": {{{words}}}}})])'
    own.plan(f'(lambda n: {planned})(problem.inputs["x"].size)', "import math")
    write_case(own, dims={"n": {"min": 1, "max": TOP}}, inputs={"x": tensor(shape=["n"])})
    (bucket,) = plan_range(own.root)
    return own.root, bucket


@settings(max_examples=200)
@given(n=st.integers(1, 100) | st.integers(1, TOP) | st.just(1000))
def test_a_family_gives_what_the_planner_gives_for_plain_ints(idioms, n):
    _, (_, case, (point,)) = idioms
    problem = problem_of(case.whole.spec.at({"n": n}), case.kernel.op, is_general=True)
    assert point.program.at({"n": n}) == default_program(case.kernel, problem, Capabilities())


def test_javascript_works_out_what_python_does(idioms):
    root, bucket = idioms
    ship_range(root / "out", [bucket])
    sizes = [*range(1, 300), 1000, *(2**power + step for power in range(9, 20) for step in (-1, 0, 1)), TOP]
    body = f"""
        const {{ planAt }} = await import({json.dumps((SCRIPTS / "ranges.mjs").as_uri())});
        const plan = JSON.parse(read("own/a/plan.json"));
        return {sizes}.map((n) => planAt(plan, {{ n }}).dispatches[0].uniforms[0].words.slice(0, {len(IDIOMS)}));
    """
    assert run_script(root / "out", body) == list(map(words_of, sizes))


@pytest.fixture
def own(tmp_path):
    return rows_op(tmp_path)


def labels(own, **keys):
    write_case(own, **keys)
    return [region.label for region, _, _ in plan_range(own.root, untuned=False)]


def edit(own, file, old, new):
    path = own.root / "kernels/own" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_widest_range_is_cut_exactly_where_the_device_ends(own):
    write_case(own, dims={"n": {"min": 0, "max": 2**31 - 1}}, inputs={"x": tensor(shape=["n"])})
    buckets = {region.label: points[0].status for region, _, points in plan_range(own.root, untuned=False)}
    # A literal launch ends at 65,535 workgroups.
    assert buckets == {
        **dict.fromkeys(["n=0", "n=1..16", "n=17..32", f"n=33..{64 * 65535}"]),
        f"n={64 * 65535 + 1}..{2**31 - 1}": "error",
    }


def test_a_test_of_alignment_gives_buckets_that_interleave(own):
    edit(own, "plan.py", "min(max(power_above(n), 16), 64)", "16 if n % 4 else 32")
    write_case(own, dims={"n": {"min": 1, "max": 10**6}})
    (odd, _, (point,)), (aligned, _, _) = plan_range(own.root)
    assert [(odd.holds({"n": n}), aligned.holds({"n": n})) for n in (77777, 77776)] == [(True, False), (False, True)]
    assert all(sizes["n"] % 4 for sizes in point.program.family.checks)


def test_dims_in_args_leave_out_what_the_op_refuses(own):
    own.write(
        "__init__.py",
        """
        def infer(problem):
            if problem.attrs["k"] > problem.inputs["x"].shape[1]:
                raise InvalidProblem("args.k", f"{problem.attrs['k']} is above the length")
            return {"y": problem.inputs["x"]}

        OP = Op("Own", {"x": ("float32",)}, infer, args=("k",))
        """,
    )
    dims = {"n": {"min": 1, "max": 30}, "k": {"values": [1, 20]}}
    assert labels(own, dims=dims, args={"k": "k"}) == ["n=1..16, k=1", "n=17..30, k=1..20"]
    with pytest.raises(UserError, match=r"dims.n: at n=1: args.k: 5 is above the length"):
        labels(own, args={"k": 5})


def test_a_size_that_never_changes_is_written_into_the_shader(own):
    edit(own, "plan.py", '{"length": n}', '{"length": n, "rows": rows}')
    edit(own, "k.wgsl", "id.y *", "id.y % sizes.rows *")
    write_case(own)
    assert "id.y % 3u * sizes.length" in plan_range(own.root)[0][2][0].program.steps[0].shader.code


def test_a_point_that_needs_several_shaders_in_a_bucket_is_declined(own):
    edit(own, "plan.py", '"UNUSED": n', '"ROUNDS": ceil_div(n, threads) if threads == 8 else 1')
    edit(own, "k.wgsl", "id.y *", "ROUNDS / ROUNDS * id.y *")
    write_case(own, dims={"n": {"min": 1, "max": 16}}, tunableSpace={"THREADS": [8]})
    ((_, _, points),) = plan_range(own.root, untuned=False)
    assert [point.status for point in points] == [None, "unsupported"]
    assert "needs other shaders" in points[1].message


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("k.wgsl", "sizes.length", "UNUSED", "the constant UNUSED of kernels/own/k.wgsl changes with the size"),
        ("k.wgsl", "sizes.length", "{{ tensors.x.shape[1] }}u", r"kernels/own/k.wgsl:\d+ needs a size's very value"),
        ("plan.py", '"length": n', '"length": len(range(n))', r"kernels/own/plan.py:\d+ needs a size's very value"),
    ],
)
def test_what_changes_with_every_size_is_named(own, file, old, new, message):
    edit(own, file, old, new)
    with pytest.raises(UserError, match=message):
        labels(own, dims={"n": {"min": 1, "max": 10**6}})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dims": {"n": {"min": 5, "max": 4}}}, r"dims.n: `min` \(5\) is above `max` \(4\)"),
        ({"dims": {"n": {"max": 4}}}, "dims.n: give both `min` and `max`, or else `values`"),
        ({"dims": {"n": {"min": 1, "max": 4, "values": [2]}}}, "give both `min` and `max`, or else `values`"),
        ({"dims": {"n": {"min": 1, "mx": 4}}}, "dims.n: unknown key 'mx'; did you mean 'max'"),
        ({"dims": {"n": {"min": -1, "max": 4}}}, "dims.n.min: "),
        ({"dims": {"n": {"min": 1, "max": 4.5}}}, "dims.n.max: "),
        ({"dims": {"n": {"min": 1, "max": 10**30}}}, "dims.n.max: "),
        ({"dims": {"n": {"values": []}}}, "dims.n.values: "),
        ({"dims": {"n": [1, 4]}}, 'dims.n: must be {"min"'),
        ({"dims": {"N": {"values": [1]}}}, "inputs.x.shape: unknown dim 'n'; did you mean 'N'"),
        ({"dims": {"n": {"values": [1]}, "m": {"values": [1]}}}, "dims.m: it stands in no `shape`"),
        ({"dims": {"n": {"min": 1, "max": 2**30}}}, "dims.n: at n=1073741824: .* over the limit of 2,147,483,647"),
        ({"inputs": {"x": tensor(shape=["n"], values=[1])}}, "inputs.x: `values` and `file` fit one size"),
        ({"inputs": {"x": tensor(shape=["n", "2*n"])}}, "inputs.x.shape.1: "),
        ({"range": {"n": {"values": [1]}}}, "give `dims` in a case"),
    ],
)
def test_a_bad_range_is_named_with_its_cause(own, keys, message):
    with pytest.raises(UserError, match=message):
        labels(own, **keys)
