"""Small ONNX models, from ONNX's text format."""

import json

import numpy as np
import onnx


def model(text, opset=18, functions="", **arrays):
    """`arrays` become initializers."""
    made = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]> graph {text} {functions}')
    made.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in arrays.items())
    return made


def function(text, opset=18):
    return f'<domain: "own", opset_import: ["": {opset}, "own": 1]> {text} '


def suite(root, name="net"):
    """Each op's cases."""
    return {path.stem: json.loads(path.read_text())["cases"] for path in (root / "cases" / name).glob("*.json")}


def counts(cases):
    """The occurrences of each first input's shape."""
    return {tuple(next(iter(case["inputs"].values()))["shape"]): case["occurrences"] for case in cases}
