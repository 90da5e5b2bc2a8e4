"""What names mean at a place in a shader, and so the types and constant values of expressions there."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wgslbench.wgsl import arithmetic, builtins, tree, types
from wgslbench.wgsl.arithmetic import Constant
from wgslbench.wgsl.tree import Expression, WgslError
from wgslbench.wgsl.types import Type

_SHAPED = re.compile(r"vec(?P<count>[234])[iufh]?|mat(?P<columns>[234])x(?P<rows>[234])[fh]?")


class NotConstant(WgslError):
    """An expression's value is not known before the shader runs."""


@dataclass(eq=False)
class Variable:
    name: str
    type: Type
    space: str
    writable: bool


@dataclass(eq=False)
class Value:
    """A const, override, let or parameter. Only the first two have `compute`."""

    type: Type
    compute: Callable[[], Constant] | None = None

    @cached_property
    def constant(self) -> Constant:
        return self.compute and self.compute()


@dataclass(eq=False)
class Signature:
    result: Type


Symbol = Variable | Value | Signature | Type


def component(letter: str) -> int:
    return "xyzwrgba".index(letter) % 4


class Scope:
    """`first_line` is that of the module-scope declaration, and `outer` looks up what is not declared here."""

    def __init__(self, outer: Callable[[str], Symbol | None], first_line: int) -> None:
        self._outer, self.first_line = outer, first_line
        self._symbols: dict[str, Symbol] = {}

    def inner(self) -> Scope:
        return Scope(self.lookup, self.first_line)

    def lookup(self, name: str) -> Symbol | None:
        return self._symbols.get(name) or self._outer(name)

    def declare(self, node: tree.Declare, within: Scope | None = None) -> Symbol:
        """A parameter's type is read `within` the module's scope, where the other parameters hide nothing."""
        self._symbols[node.name] = symbol = (within or self).symbol(node)
        return symbol

    def error(self, cause: str, node: tree.Node) -> WgslError:
        return WgslError(cause, self.first_line + node.line)

    def symbol(self, node: tree.Declare, space: str = "function") -> Symbol:
        """What a declaration means. `space` is that of a variable that names none."""
        value = node.value
        kind = self.type(node.type) if node.type else self.type_of(value) if value else builtins.NOTHING
        if node.kind == "alias":
            return kind
        if node.kind != "const":
            kind = types.concrete(kind)
        if node.kind == "var":
            space, *access = tree.words(node.template) or [space]
            return Variable(node.name, kind, space, access == ["read_write"] or space not in ("storage", "uniform"))
        if node.kind not in ("const", "override") or value is None:
            return Value(kind)
        # Its value is worked out only on demand, and by then a later declaration may hide a name in it.
        seen = {item.name: self.lookup(item.name) for item in tree.walk(value) if isinstance(item, tree.Name)}
        return Value(kind, lambda: Scope(seen.get, self.first_line).constant(value, kind))

    def struct(self, node: tree.Structure) -> types.Struct:
        members, end, align = [], 0, 1
        for field in node.members:
            kind = self.type(field.type or tree.Name(field.line, field.name))
            own_align = self.integer_attribute(field, "align") or kind.align
            members.append(types.Member(field.name, kind, types.round_up(end, own_align)))
            end, align = (
                members[-1].offset + (self.integer_attribute(field, "size") or kind.size),
                max(align, own_align),
            )
        return types.Struct(node.name, tuple(members), types.round_up(end, align), align)

    def type(self, node: Expression) -> Type:
        """The type that the expression names."""
        if not isinstance(node, tree.Name):
            raise self.error("a type is expected here", node)
        if (kind := self._named_type(node, None)) is None:
            raise self.error(f"unknown type `{node.name}`", node)
        return kind

    def _named_type(self, node: tree.Name, arguments: list[Type] | None) -> Type | None:
        """With the types of a constructor's `arguments`, the template list may be left out."""
        name, template = node.name, node.template
        if symbol := self.lookup(name):
            return None if isinstance(symbol, Variable | Value | Signature) else symbol
        if name in types.DTYPES:
            return types.Scalar(name)
        if name.startswith(("texture_", "sampler")) or name == "binding_array":
            return types.Opaque(name)
        if name == "ptr" and len(template) > 1:
            return types.Pointer("".join(tree.words(template[:1])), self.type(template[1]))
        if name == "atomic" and template:
            return types.Atomic(self.type(template[0]))
        if name == "array" and template:
            return types.Array(self.type(template[0]), self.integer(template[1], 1) if template[1:] else None)
        if name == "array" and arguments:
            return types.Array(types.with_scalar(arguments[0], types.common_scalar(arguments)), len(arguments))
        if not (shaped := _SHAPED.fullmatch(name)):
            return None
        scalar: Type | None = self.type(template[0]) if template else arithmetic.SUFFIXES.get(name[-1])
        if scalar is None and arguments is not None:
            scalar = types.common_scalar([*arguments, types.ABSTRACT_FLOAT if shaped["rows"] else types.ABSTRACT_INT])
        if scalar is None:
            return None
        vector = types.Vector(scalar, int(shaped["count"] or shaped["rows"]))
        return types.Matrix(vector, int(shaped["columns"])) if shaped["columns"] else vector

    def type_of(self, node: Expression) -> Type:
        """The type of the expression's value."""
        match node:
            case tree.Literal():
                return arithmetic.literal_type(node.text)
            case tree.Name():
                if not isinstance(symbol := self.lookup(node.name), Variable | Value):
                    raise self.error(f"unknown name `{node.name}`", node)
                return symbol.type
            case tree.Binary():
                return builtins.operator_type(node.operator, self.type_of(node.left), self.type_of(node.right))
            case tree.Unary():
                kind = self.type_of(node.operand)
                if node.operator == "&":
                    return types.Pointer(self._space_of(node.operand), kind)
                return kind.target if isinstance(kind, types.Pointer) else kind
            case tree.Call():
                if isinstance(symbol := self.lookup(node.callee.name), Signature):
                    return symbol.result
                if node.callee.name == "bitcast" and node.callee.template:
                    return self.type(node.callee.template[0])
                arguments = [self.type_of(argument) for argument in node.arguments]
                return self._named_type(node.callee, arguments) or builtins.function_type(node.callee.name, arguments)
        return self.part_type(self.type_of(node.base), node)

    def part_type(self, whole: Type, node: tree.Index | tree.Access) -> Type:
        if isinstance(whole, types.Pointer):
            whole = whole.target
        if isinstance(node, tree.Index):
            if isinstance(whole, types.Indexable):
                return whole.element
            raise self.error(f"a {whole} cannot be indexed", node)
        if isinstance(whole, types.Struct) and (member := whole.member(node.member)):
            return member.type
        if isinstance(whole, types.Vector) and re.fullmatch("[xyzw]{1,4}|[rgba]{1,4}", node.member):
            return types.Vector(whole.element, len(node.member)) if node.member[1:] else whole.element
        raise self.error(f"a {whole} has no member `{node.member}`", node)

    def _space_of(self, reference: Expression) -> str:
        start = tree.root(reference)
        symbol = self.lookup(start.name) if isinstance(start, tree.Name) else None
        if isinstance(symbol, Variable):
            return symbol.space
        if isinstance(symbol, Value) and isinstance(symbol.type, types.Pointer):
            return symbol.type.space
        raise self.error("this has no address", reference)

    def integer_attribute(self, node: tree.Declare, name: str) -> int | None:
        arguments = tree.attribute(node, name)
        return self.integer(arguments[0], 0) if arguments else None

    def integer(self, node: Expression, least: int) -> int:
        value = self.constant(node)
        if not isinstance(value, np.integer) or value < least:
            raise self.error(f"expected an integer of at least {least}, not {value}", node)
        return int(value)

    def is_constant(self, node: Expression) -> bool:
        """Whether it is a const or override expression, even one with a built-in function that `constant` lacks."""
        names = {item.name for item in tree.walk(node) if isinstance(item, tree.Name)}
        return names.isdisjoint(builtins.SUBGROUP_FUNCTIONS) and all(
            symbol.compute if isinstance(symbol, Value) else not isinstance(symbol, Variable | Signature)
            for symbol in map(self.lookup, names)
        )

    def constant(self, node: Expression, kind: Type | None = None) -> Constant:
        """The value of a const or override expression, converted to `kind`."""
        try:
            with np.errstate(all="ignore", divide="raise"):
                value = self._evaluate(node)
                return arithmetic.convert(kind, value) if kind else value
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise NotConstant(f"cannot work out this constant: {error}", self.first_line + node.line) from None

    def _evaluate(self, node: Expression) -> Constant:
        match node:
            case tree.Literal():
                return arithmetic.literal(node.text)
            case tree.Name():
                self.type_of(node)
                if not isinstance(symbol := self.lookup(node.name), Value) or symbol.constant is None:
                    raise NotConstant(f"`{node.name}` has no constant value", self.first_line + node.line)
                return symbol.constant
            case tree.Unary():
                return arithmetic.apply(node.operator, self._evaluate(node.operand))
            case tree.Binary(operator="&&"):
                return self._evaluate(node.left) and self._evaluate(node.right)
            case tree.Binary(operator="||"):
                return self._evaluate(node.left) or self._evaluate(node.right)
            case tree.Binary():
                return arithmetic.apply(node.operator, self._evaluate(node.left), self._evaluate(node.right))
            case tree.Index():
                return self._evaluate(node.base)[self._evaluate(node.index)]
            case tree.Access():
                if isinstance(base := self._evaluate(node.base), dict):
                    return base[node.member]
                return base[[component(letter) for letter in node.member]].squeeze()[()]
        return self._evaluate_call(node)

    def _evaluate_call(self, node: tree.Call) -> Constant:
        name, arguments = node.callee.name, [self._evaluate(argument) for argument in node.arguments]
        if kind := self._named_type(node.callee, [self.type_of(argument) for argument in node.arguments]):
            return arithmetic.construct(kind, arguments)
        if self.lookup(name):
            raise NotConstant(f"`{name}` has no constant value", self.first_line + node.line)
        if name == "bitcast":
            bits = arithmetic.convert(types.concrete(self.type_of(node.arguments[0])), arguments[0])
            dtype = arithmetic.construct(self.type_of(node), []).dtype
            return np.ravel(bits).view(dtype).squeeze()[()]
        return arithmetic.apply(name, *arguments)
