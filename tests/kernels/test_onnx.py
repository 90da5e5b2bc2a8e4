"""ONNX's own node cases, through `wgslbench.run`."""

import warnings

import numpy as np
import onnx
import wgslbench
from onnx.backend.test.case.node import collect_testcases

from tests.support import library


def test_node_cases_pass_also_with_64_bit_data():
    ops = {kernel.op.name: kernel.op for kernel in library().kernels.values()}
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases() if len(case.model.graph.node) == 1]
    passed = wide = 0
    for case in cases:
        node = case.model.graph.node[0]
        if not (op := ops.get(node.op_type)):
            continue
        ((given, expected),) = case.data_sets
        inputs = dict(zip(op.inputs, given, strict=False))
        attrs = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        attrs = {name: value.decode() if isinstance(value, bytes) else value for name, value in attrs.items()}
        attrs |= dict(zip(op.args, given[len(inputs) :], strict=True))
        for (name, actual), wanted in zip(wgslbench.run(op.name, inputs, **attrs).items(), expected, strict=True):
            assert name not in op.carries or actual.dtype == wanted.dtype, case.name
            assert actual.shape == wanted.shape, case.name
            np.testing.assert_allclose(actual, wanted, rtol=case.rtol, atol=case.atol, err_msg=case.name)
        passed += 1
        wide += given[0].dtype.itemsize == 8
    assert (passed, wide) == (46, 5)
