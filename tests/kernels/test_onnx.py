"""ONNX's own node cases, through `wgslbench.run`."""

import warnings

import numpy as np
import onnx
import pytest
import wgslbench
from onnx.backend.test.case.node import collect_testcases

from tests.support import library


def test_node_cases_pass_or_are_refused_for_64_bit_data():
    ops = {kernel.op.name: kernel.op for kernel in library().kernels.values()}
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases() if len(case.model.graph.node) == 1]
    passed = refused = 0
    for case in cases:
        node = case.model.graph.node[0]
        if not (op := ops.get(node.op_type)):
            continue
        ((given, expected),) = case.data_sets
        inputs = dict(zip(op.inputs, given, strict=False))
        attrs = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        attrs = {name: value.decode() if isinstance(value, bytes) else value for name, value in attrs.items()}
        attrs |= dict(zip(op.args, given[len(inputs) :], strict=True))
        if given[0].dtype.itemsize == 8:
            with pytest.raises(wgslbench.InvalidProblem, match="64-bit data is not supported"):
                wgslbench.run(op.name, inputs, **attrs)
            refused += 1
            continue
        for actual, wanted in zip(wgslbench.run(op.name, inputs, **attrs).values(), expected, strict=True):
            assert actual.shape == wanted.shape, case.name
            np.testing.assert_allclose(actual, wanted, rtol=case.rtol, atol=case.atol, err_msg=case.name)
        passed += 1
    assert (passed, refused) == (41, 5)
