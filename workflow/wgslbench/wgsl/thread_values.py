"""The integers and booleans that follow from constants and a thread's number, for a whole workgroup at once."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from wgslbench.wgsl import arithmetic, tree, types
from wgslbench.wgsl.module import EntryPoint
from wgslbench.wgsl.scope import Value

# An array with a value for each thread, one value for all, a dict of lazy members, or None where it is not known.
Known = Any
Lazy = Callable[[], Known]
Locals = Mapping[str, Lazy]

_FUNCTIONS = ("min", "max", "clamp", "select")
# Calls multiply where each function makes several, so after this many their results are unknown.
_MAX_CALLS = 20_000
_LOGIC = {"&&": "&", "||": "|"}


def unknown() -> None:
    return None


class ThreadValues:
    def __init__(self, entry: EntryPoint) -> None:
        self._entry, self._scope = entry, entry.names.scope(entry.name)
        self.threads = np.arange(math.prod(entry.workgroup_size), dtype=np.uint32)
        self._calls = count()

    def function(self, call: tree.Call) -> tree.Function | None:
        """The shader's own function that is called, if it is one."""
        item = self._entry.module.named.get(call.callee.name)
        return item.node if item and isinstance(item.node, tree.Function) else None

    def built_in(self, parameter: tree.Declare) -> Lazy:
        word = tree.words(tree.attribute(parameter, "builtin"))
        if word == ["local_invocation_index"]:
            return lambda: self.threads
        if word == ["local_invocation_id"]:
            z, y, x = np.array(np.unravel_index(self.threads, self._entry.workgroup_size[::-1]), np.uint32)
            return lambda: {"x": lambda: x, "y": lambda: y, "z": lambda: z}
        return unknown

    def bind(self, declared: tree.Declare, value: tree.Expression | None, names: Locals) -> Lazy:
        """What a `let`, a `const` or a parameter stands for."""

        def compute() -> Known:
            known: Known = value and self.of(value, names)
            if declared.type:
                return self._convert(known, declared.type)
            is_abstract = getattr(known, "dtype", None) == np.int64
            return known.astype(np.int32) if is_abstract and declared.kind != "const" else known

        return cache(compute)

    def parameters(self, function: tree.Function, call: tree.Call, names: Locals) -> Locals:
        pairs = zip(function.parameters, call.arguments, strict=False)
        return {parameter.name: self.bind(parameter, argument, names) for parameter, argument in pairs}

    def of(self, node: tree.Expression, names: Locals) -> Known:
        match node:
            case tree.Literal():
                return _plain(arithmetic.literal(node.text))
            case tree.Name() if node.name in names:
                return names[node.name]()
            case tree.Name():
                symbol = self._scope.lookup(node.name)
                return _plain(symbol.constant) if isinstance(symbol, Value) else None
            case tree.Unary() if node.operator not in "&*":
                return _apply(node.operator, [self.of(node.operand, names)])
            case tree.Binary():
                left = self.of(node.left, names)
                operands = [left, None if left is None else self.of(node.right, names)]
                return _apply(_LOGIC.get(node.operator, node.operator), operands)
            case tree.Access():
                base = self.of(node.base, names)
                return base.get(node.member, unknown)() if isinstance(base, dict) else None
            case tree.Call():
                return self._call(node, names)
        return None

    def _call(self, call: tree.Call, names: Locals) -> Known:
        name, item = call.callee.name, self._entry.module.named.get(call.callee.name)
        if item and isinstance(item.head, tree.Structure):
            pairs = zip(item.head.members, call.arguments, strict=False)
            return {member.name: self.bind(member, argument, names) for member, argument in pairs}
        if function := self.function(call):
            is_affordable = next(self._calls) < _MAX_CALLS
            return self._result(function, self.parameters(function, call, names)) if is_affordable else None
        if name in ("u32", "i32") and call.arguments:
            return self._convert(self.of(call.arguments[0], names), call.callee)
        if name in _FUNCTIONS and not item:
            return _apply(name, [self.of(argument, names) for argument in call.arguments])
        return None

    def _result(self, function: tree.Function, names: Locals) -> Known:
        """Of a function that only names some values and returns one."""
        for statement in function.body.statements:
            if isinstance(statement, tree.Keyword) and statement.word == "return":
                return self.bind(tree.Declare(0, "let", "", function.result), statement.value, names)()
            if not isinstance(statement, tree.Declare) or statement.kind == "var":
                break
            names = {**names, statement.name: self.bind(statement, statement.value, names)}
        return None

    def _convert(self, known: Known, kind: tree.Name) -> Known:
        if known is None or isinstance(known, dict):
            return known
        scalar = self._scope.type(kind)
        return known.astype(scalar.dtype) if isinstance(scalar, types.Scalar) and scalar.dtype.kind != "f" else None


def _plain(constant: arithmetic.Constant) -> Known:
    return constant if isinstance(constant, np.integer | np.bool_) else None


def _apply(name: str, operands: list[Known]) -> Known:
    if any(operand is None or isinstance(operand, dict) for operand in operands):
        return None
    # At run time these give something other than NumPy does.
    if (name in "/%" and np.any(operands[1] <= 0)) or (name in ("<<", ">>") and np.any(operands[1] >= 32)):
        return None
    return arithmetic.apply(name, *operands)
