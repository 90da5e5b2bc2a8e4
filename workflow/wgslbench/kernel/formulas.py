"""Evaluate the formulas of metrics and constraints, which are arithmetic and nothing else."""

import ast
import math
from collections.abc import Mapping
from functools import cache
from typing import Any

from simpleeval import DEFAULT_OPERATORS, SimpleEval

from wgslbench.errors import unknown
from wgslbench.kernel.dtypes import DTYPES, TensorType
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import ceil_div

MAX_FORMULA_LENGTH = 2000
Scopes = Mapping[str, Mapping[str, Any]]


def _dtype_bytes(name: str) -> float:
    if name not in DTYPES:
        raise ValueError(unknown("dtype", name, DTYPES))
    return TensorType((), name).bits / 8


_FUNCTIONS = {
    **{"numel": math.prod, "rank": len, "ceilDiv": ceil_div, "dtypeBytes": _dtype_bytes, "min": min, "max": max},
    **{"abs": abs, "ceil": math.ceil, "floor": math.floor, "log2": math.log2, "sqrt": math.sqrt},
}
# Floats overflow at once where integers would grow for minutes, and they repeat no string or list.
_OPERATORS = {
    **{node: act for node, act in DEFAULT_OPERATORS.items() if node is not ast.LShift},
    ast.Pow: math.pow,
    ast.Mult: lambda left, right: 1.0 * left * right,
    ast.Mod: lambda left, right: 1.0 * left % right,
}


def scopes_of(problem: Problem) -> dict[str, Mapping[str, Any]]:
    """What any formula may name."""
    tensors = problem.inputs | problem.outputs
    return {
        "args": problem.attrs,
        "attrs": problem.attrs,
        "shapes": {name: tensor.shape for name, tensor in tensors.items()},
        "dtypes": {name: tensor.dtype for name, tensor in tensors.items()},
    }


class Formula:
    """Making and calling one raise ValueError with the cause."""

    def __init__(self, text: str, scopes: Scopes) -> None:
        self._text, self._scopes, self._tree = text, scopes, _parse(text)
        self._evaluator = SimpleEval(operators=_OPERATORS, functions=dict(_FUNCTIONS), names={})
        self._evaluator.nodes |= {ast.Attribute: self._member, ast.Subscript: self._element}
        del self._evaluator.nodes[ast.JoinedStr]

    @property
    def names(self) -> list[str]:
        """The bare ones, whose values a call gives."""
        found = (node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name))
        return [name for name in dict.fromkeys(found) if name not in self._scopes and name not in _FUNCTIONS]

    def __call__(self, **values: Any) -> Any:
        self._evaluator.names = values
        try:
            return self._value(self._tree)
        except Exception as error:
            raise ValueError(f"bad formula: {error}") from error

    def _value(self, node: ast.AST) -> Any:
        return self._evaluator.eval(self._text, node)

    def _member(self, node: ast.Attribute) -> Any:
        scope = ast.unparse(node.value)
        if scope not in self._scopes:
            raise ValueError(unknown("name", scope, self._scopes))
        if node.attr not in self._scopes[scope]:
            raise ValueError(unknown(f"name in {scope}", node.attr, self._scopes[scope]))
        return self._scopes[scope][node.attr]

    def _element(self, node: ast.Subscript) -> Any:
        items, index = self._value(node.value), self._value(node.slice)
        try:
            return items[int(index) if isinstance(index, float) and index.is_integer() else index]
        except IndexError:
            raise ValueError(f"{ast.unparse(node.value)} is {list(items)}, which has no element {index:g}") from None


@cache
def _parse(text: str) -> ast.AST:
    if len(text) > MAX_FORMULA_LENGTH:
        raise ValueError(f"the formula is over the limit of {MAX_FORMULA_LENGTH:,} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError, ValueError) as error:
        raise ValueError(f"bad formula: {getattr(error, 'msg', error)}") from error
