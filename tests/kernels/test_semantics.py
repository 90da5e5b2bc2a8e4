"""Inputs that other implementations have got wrong, with their answers written out, on every eligible route."""

import numpy as np
import pytest
import wgslbench

from tests.support import BASELINE, run_routes

INF, NAN, FLT_MAX = np.inf, np.nan, np.finfo(np.float32).max


def f32(values):
    return np.array(values, np.float32)


def f16(values):
    return np.array(values, np.float16)


def i32(values):
    return np.array(values, np.int32)


def u32(values):
    return np.array(values, np.uint32)


def scatter(data, indices, updates):
    return {"data": data, "indices": i32(indices), "updates": np.array(updates, data.dtype)}


def exactly(output):
    return {"output": output, "rounding": np.zeros(output.shape)}


THREE_ONES = f32(np.isin(np.arange(1024), [1, 256, 514]))
ADD = {"reduction": "add"}
EXAMPLES = {
    "softmax of the lowest floats": ("Softmax", {"x": f32([-FLT_MAX] * 2)}, {}, {"y": f32([0.5, 0.5])}),
    "softmax masked but the last": ("Softmax", {"x": f32([-INF] * 4095 + [0])}, {}, {"y": f32([0] * 4095 + [1])}),
    "softmax of -inf beside the lowest half": ("Softmax", {"x": f16([-INF, -65504])}, {}, {"y": f16([0, 1])}),
    "softmax of many halves": ("Softmax", {"x": f16([0] * 65536)}, {}, {"y": f16([2**-16] * 65536)}),
    "softmax without an answer": (
        "Softmax",
        {"x": f32([[-INF, -INF], [1, -NAN], [INF, 1]])},
        {},
        {"y": f32([[NAN] * 2] * 3)},
    ),
    "argmax of -inf": ("ArgMax", {"x": f32([-INF] * 1500)}, {}, {"y": u32([0])}),
    "argmax takes the first": ("ArgMax", {"x": THREE_ONES}, {}, {"y": u32([1])}),
    "argmax takes the last": ("ArgMax", {"x": THREE_ONES}, {"select_last_index": 1}, {"y": u32([514])}),
    "argmax of NaN": ("ArgMax", {"x": f32([3, NAN, 1, 5])}, {}, {"y": u32([1])}),
    "topk padding": (
        "TopK",
        {"x": f32([0, -INF, -INF])},
        {"k": 3},
        {"values": f32([0, -INF, -INF]), "indices": u32([0, 1, 2])},
    ),
    "topk zeros": ("TopK", {"x": f32([-0.0, 0.0, -1])}, {"k": 2}, {"values": f32([-0.0, 0.0]), "indices": u32([0, 1])}),
    "topk NaNs": ("TopK", {"x": f32([INF, -NAN, NAN])}, {"k": 2}, {"values": f32([-NAN, NAN]), "indices": u32([1, 2])}),
    "scatter NaN": ("ScatterElements", scatter(f32([0]), [0, 0], [NAN, 1]), ADD, exactly(f32([NAN]))),
    "scatter wraps": (
        "ScatterElements",
        scatter(f32([[0] * 3] * 2), [[1], [-1]], [[5], [7]]),
        {"axis": 1},
        {"output": f32([[0, 5, 0], [0, 0, 7]])},
    ),
    "scatter rounds once": ("ScatterElements", scatter(f16([2048]), [0, 0], [1, 1]), ADD, exactly(f16([2050]))),
    "scatter mean floors": (
        "ScatterElements",
        scatter(i32([-1, 2**31 - 1]), [0, 1], [-2, 2**31 - 3]),
        {"reduction": "mean"},
        {"output": i32([-2, 2**31 - 2])},
    ),
    "transpose halves": (
        "Transpose",
        {"x": f16(range(9)).reshape(3, 3)},
        {},
        {"y": f16([[0, 3, 6], [1, 4, 7], [2, 5, 8]])},
    ),
    "transpose nothing": ("Transpose", {"x": np.zeros((0, 3), np.float32)}, {}, {"y": np.zeros((3, 0), np.float32)}),
}


@pytest.mark.parametrize("without", [frozenset(), BASELINE], ids=["native", "baseline"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_route_gives_the_answer(name, without):
    op, inputs, attrs, expected = EXAMPLES[name]
    assert run_routes(op, inputs, attrs, expected=expected, without=without)


@pytest.mark.parametrize("name", EXAMPLES)
def test_run_gives_the_answer(name):
    op, inputs, attrs, expected = EXAMPLES[name]
    for output, actual in wgslbench.run(op, inputs, **attrs).items():
        np.testing.assert_allclose(actual, expected[output], rtol=1e-6 * (actual.dtype.kind == "f"), strict=True)


@pytest.mark.parametrize("period", [32, 128, 1024])
def test_topk_when_a_few_threads_hold_all_the_best(period):
    """The first threshold then lets more through than there is room for."""
    x = np.random.default_rng(0).random((2, 16384), np.float32)
    x[:, np.arange(16384) % period < period // 8] += 10
    assert "threshold" in run_routes("TopK", {"x": x}, {"k": 20})
