"""Evaluate metric formulas, which are arithmetic and nothing else."""

import ast
import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from simpleeval import DEFAULT_OPERATORS, SimpleEval

from wgslbench.errors import unknown
from wgslbench.kernel.op import DTYPES
from wgslbench.kernel.plan import ceil_div

MAX_FORMULA_LENGTH = 2000
MAX_RESULT = 2.0**63


def _dtype_bytes(name: str) -> int:
    if name not in DTYPES:
        raise ValueError(unknown("dtype", name, DTYPES))
    return np.dtype(name).itemsize


_FUNCTIONS = {"numel": math.prod, "ceilDiv": ceil_div, "dtypeBytes": _dtype_bytes, "min": min, "max": max}
# Floats overflow at once where integers would grow for minutes, and they repeat no string or list.
_OPERATORS = {
    **{node: act for node, act in DEFAULT_OPERATORS.items() if node is not ast.LShift},
    ast.Pow: math.pow,
    ast.Mult: lambda left, right: float(left) * float(right),
    ast.Mod: math.fmod,
}
_parse = cache(SimpleEval.parse)


def evaluate(formula: str, args: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]]) -> float:
    """Raises ValueError with the cause."""
    if len(formula) > MAX_FORMULA_LENGTH:
        raise ValueError(f"the formula is over the limit of {MAX_FORMULA_LENGTH:,} characters")
    scopes: dict[str, Mapping[str, Any]] = {"args": args, "shapes": shapes}

    def member(node: ast.Attribute) -> Any:
        scope = ast.unparse(node.value)
        if scope not in scopes:
            raise ValueError(unknown("name", scope, scopes))
        if node.attr not in scopes[scope]:
            raise ValueError(unknown(f"name in {scope}", node.attr, scopes[scope]))
        return scopes[scope][node.attr]

    evaluator = SimpleEval(operators=_OPERATORS, functions=dict(_FUNCTIONS), names={})
    evaluator.nodes[ast.Attribute] = member
    del evaluator.nodes[ast.JoinedStr]
    try:
        if len(ast.parse(formula.strip()).body) != 1:
            raise ValueError("a formula is one expression")
        result = float(evaluator.eval(formula, _parse(formula)))
    except Exception as error:
        raise ValueError(f"bad formula: {error}") from error
    if not 0 <= result < MAX_RESULT:
        raise ValueError(f"bad formula: it gives {result:g}, which is no number of bytes")
    return result
