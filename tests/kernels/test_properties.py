"""Random shapes, axes, types, attributes and capabilities, with every eligible route forced."""

import math
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from wgslbench.kernel import FLOATS, NUMBERS, Capabilities, TensorType
from wgslbench.kernel.points import default_program

from tests.support import BASELINE, LARGE_GPU, library, problem_of, run_routes

EXAMPLES = settings(max_examples=25)
SETTINGS = st.fixed_dictionaries(
    {
        "without": st.sampled_from([frozenset(), BASELINE]),
        "max_workgroups": st.sampled_from([65535, 300]),
        "space": st.sampled_from([{}, {}, {"WORKGROUP_SIZE": [64]}]),
        "turn": st.integers(0, 11),
    }
)


def extents(most):
    """Even in the logarithm, and often next to a power of two."""
    near_power = st.builds(
        lambda power, step: max(2**power + step, 1), st.integers(0, int(math.log2(most))), st.integers(-1, 1)
    )
    return near_power | st.floats(0, math.log(most)).map(lambda power: int(math.exp(power)))


@st.composite
def shapes(draw, size=100_000):
    """A shape and one of its axes."""
    shape = [draw(extents(size))]
    for _ in range(draw(st.integers(0, 3))):
        shape.append(draw(extents(max(min(size // math.prod(shape), 300), 1))))
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    shape[0], shape[axis] = shape[axis], shape[0]
    return tuple(shape), axis


@st.composite
def tensors(draw, shape, dtype, kinds=("random", "ties", "special", "sorted")):
    random, kind = np.random.default_rng(draw(st.integers(0, 2**16))), draw(st.sampled_from(kinds))
    if kind == "ties" or dtype == "bool":
        return random.integers(0, 3, shape).astype(dtype)
    if dtype in FLOATS:
        info = np.finfo(dtype)
        x = (3 * random.standard_normal(shape)).astype(dtype)
        special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, info.max, info.min, info.smallest_subnormal]
    else:
        info = np.iinfo(dtype)
        x, special = random.integers(info.min, info.max, shape, dtype, endpoint=True), [info.min, info.max, 0]
    if kind == "special":
        chosen = random.choice(np.array(special, dtype), 3)
        return np.where(random.random(shape) < draw(st.sampled_from([0.001, 0.3, 1])), random.choice(chosen, shape), x)
    return np.sort(x, None).reshape(shape) if kind == "sorted" else x


@EXAMPLES
@given(st.data(), shapes(), st.sampled_from(NUMBERS), st.booleans(), st.booleans(), SETTINGS)
def test_argmax(data, shaped, dtype, last, keepdims, options):
    attrs = {"axis": shaped[1], "select_last_index": last, "keepdims": keepdims}
    assert run_routes("ArgMax", {"x": data.draw(tensors(shaped[0], dtype))}, attrs, **options)


@EXAMPLES
@given(st.data(), shapes(), st.sampled_from(FLOATS), SETTINGS)
def test_softmax(data, shaped, dtype, options):
    assert run_routes("Softmax", {"x": data.draw(tensors(shaped[0], dtype))}, {"axis": shaped[1]}, **options)


@EXAMPLES
@given(st.data(), shapes(), st.sampled_from(NUMBERS), st.booleans(), st.booleans(), SETTINGS)
def test_topk(data, shaped, dtype, largest, is_sorted, options):
    shape, axis = shaped
    attrs = {
        "axis": axis,
        "k": min(data.draw(extents(shape[axis])), shape[axis]),
        "largest": largest,
        "sorted": is_sorted,
    }
    assert run_routes("TopK", {"x": data.draw(tensors(shape, dtype))}, attrs, **options)


@settings(max_examples=12)
@given(st.data(), st.sampled_from(NUMBERS), st.booleans())
def test_sorting_recovers_from_a_misleading_sample(data, dtype, largest):
    """With one draw, even the best splitter tends to let too much through. With many, the worst lets too little."""
    # No workgroup holds 5,000 results, so each share must then find where its own begin too.
    route, k, many = data.draw(
        st.sampled_from([("sort", 240, 256), ("sort_split", 240, 256), ("sort_split", 5000, 32)])
    )
    draws = data.draw(st.sampled_from([1, many]))
    sample = {"DRAWS": draws, "THRESHOLD": data.draw(st.integers(1, 31)), "CAPACITY": 288}
    inputs, attrs = {"x": data.draw(tensors((3, 20_001), dtype))}, {"k": k, "largest": largest}
    with patch.object(library().find("TopK").module("sort"), "sample", return_value=sample) as sampled:
        assert route in run_routes("TopK", inputs, attrs, space={"ROUTE": [route]})
    assert sampled.called


@settings(max_examples=60)
@given(
    st.data(),
    st.lists(extents(40), min_size=1, max_size=4) | st.lists(extents(4), max_size=8),
    st.sampled_from([*NUMBERS, "bool"]),
    SETTINGS,
)
def test_transpose(data, shape, dtype, options):
    perm = data.draw(st.permutations(range(len(shape))))
    assert run_routes(
        "Transpose", {"x": np.asarray(data.draw(tensors(tuple(shape), dtype)))}, {"perm": perm}, **options
    )


@EXAMPLES
@given(
    st.data(),
    shapes(30_000),
    st.sampled_from(NUMBERS),
    st.sampled_from(["add", "none", "mul", "max", "min", "mean"]),
    SETTINGS,
)
def test_scatter_elements(data, shaped, dtype, reduction, options):
    shape, axis = shaped
    smaller = [data.draw(st.just(extent) | st.integers(1, extent)) for extent in shape]
    smaller[axis] = 1
    smaller[axis] = data.draw(extents(max(50_000 // math.prod(smaller), 1)))
    # Whether a float32 sum or product overflows depends on the order.
    sums_floats = dtype in FLOATS and reduction in ("add", "mul", "mean")
    kinds = ("random", "ties") if sums_floats else ("random", "ties", "special")
    updates = data.draw(tensors(tuple(smaller), dtype, kinds))
    reach = data.draw(st.sampled_from([shape[axis], 1]))
    # Equal along the inner axes, or each drawn on its own.
    drawn = data.draw(st.sampled_from([smaller, [*smaller[:axis], smaller[axis], *[1] * (len(smaller[axis:]) - 1)]]))
    inputs = {
        "data": data.draw(tensors(shape, dtype, kinds)),
        "indices": np.broadcast_to(np.random.default_rng(0).integers(-reach, reach, drawn, np.int32), smaller).copy(),
        "updates": np.copysign(1 + updates / 1000, updates - 1) if sums_floats and reduction == "mul" else updates,
    }
    assert run_routes("ScatterElements", inputs, {"axis": axis, "reduction": reduction}, **options)


@settings(max_examples=150)
@given(st.data(), shapes(2**24), st.sampled_from(FLOATS), st.sampled_from([LARGE_GPU, Capabilities()]))
def test_large_problems_have_a_plan_within_the_limits(data, shaped, dtype, capabilities):
    (shape, axis), op = shaped, data.draw(st.sampled_from(sorted(library().kernels)))
    x, kernel = TensorType(shape, dtype), library().kernels[op]
    inputs = {"data": x, "indices": TensorType(shape, "int32"), "updates": x} if op == "scatter_elements" else {"x": x}
    attrs = {} if op == "transpose" else {"axis": axis}
    if op == "topk":
        attrs["k"] = min(data.draw(extents(4096)), shape[axis])
    assert default_program(kernel, kernel.op.problem(inputs, attrs), capabilities).steps


@given(st.data(), shapes(200), st.sampled_from(NUMBERS), st.booleans())
def test_the_topk_reference_agrees_with_sorting_in_python(data, shaped, dtype, largest):
    x = data.draw(tensors((math.prod(shaped[0]),), dtype))
    kernel, values = library().find("TopK"), x.tolist()
    ranks = [(1, 0) if math.isnan(value) else (0, value) for value in values]
    # Python's sort is stable, also in reverse.
    expected = sorted(range(len(values)), key=ranks.__getitem__, reverse=largest)
    problem = problem_of(kernel, {"x": x}, {"k": x.size, "largest": largest})
    assert kernel.reference(problem, {"x": x})["indices"].tolist() == expected
