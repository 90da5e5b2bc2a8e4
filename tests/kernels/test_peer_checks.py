"""Peers may break ties their own way, but must still be right."""

import numpy as np
import pytest

from tests.support import library, problem_of

X = {"x": np.float32([5, 1, 5, 3])}
SCATTER = {"data": np.float32([0, 9]), "indices": np.int32([0, 0]), "updates": np.float32([1, 2])}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "actual", "passes"),
    [
        ("ArgMax", X, {}, {"y": np.uint32([2])}, True),
        ("ArgMax", X, {}, {"y": np.uint32([3])}, False),
        ("TopK", X, {"k": 2}, {"values": np.float32([5, 5]), "indices": np.uint32([2, 0])}, True),
        ("TopK", X, {"k": 2}, {"values": np.float32([5, 5]), "indices": np.uint32([0, 0])}, False),
        ("TopK", X, {"k": 2}, {"values": np.float32([5, 5]), "indices": np.uint32([0, 1])}, False),
        ("ScatterElements", SCATTER, {}, {"output": np.float32([1, 9])}, True),
        ("ScatterElements", SCATTER, {}, {"output": np.float32([0, 9])}, False),
        ("Softmax", X, {}, {"y": np.float32([0.5, 0, 0.5, 0])}, False),
    ],
)
def test_peer_check(op, inputs, attrs, actual, passes):
    kernel = library().find(op)
    problem = problem_of(kernel, inputs, attrs)
    verdict = kernel.peer_hook("check")(problem, inputs, actual, kernel.reference(problem, inputs))
    assert (verdict.fault is None) == passes
