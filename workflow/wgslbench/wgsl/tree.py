"""The syntax tree. A node's `line` counts from 0 at the start of its module-scope declaration.

That makes a declaration's tree the same wherever its text stands, so shaders share trees, and none may be changed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from wgslbench.errors import UserError


class WgslError(UserError):
    """`line` counts from 1 in the shader."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(slots=True, eq=False)
class Node:
    line: int


@dataclass(slots=True, eq=False)
class Literal(Node):
    text: str


@dataclass(slots=True, eq=False)
class Name(Node):
    name: str
    template: tuple[Expression, ...] = ()


@dataclass(slots=True, eq=False)
class Call(Node):
    callee: Name
    arguments: tuple[Expression, ...]


@dataclass(slots=True, eq=False)
class Unary(Node):
    operator: str
    operand: Expression


@dataclass(slots=True, eq=False)
class Binary(Node):
    operator: str
    left: Expression
    right: Expression


@dataclass(slots=True, eq=False)
class Index(Node):
    base: Expression
    index: Expression


@dataclass(slots=True, eq=False)
class Access(Node):
    """A struct's member or a vector's swizzle."""

    base: Expression
    member: str


Expression = Literal | Name | Call | Unary | Binary | Index | Access


@dataclass(slots=True, eq=False)
class Attribute(Node):
    name: str
    arguments: tuple[Expression, ...]


@dataclass(slots=True, eq=False)
class Declare(Node):
    """`kind` is var, let, const, override or alias, or "field" for a parameter or a struct's member."""

    kind: str
    name: str
    type: Name | None
    value: Expression | None = None
    template: tuple[Expression, ...] = ()
    attributes: tuple[Attribute, ...] = ()


@dataclass(slots=True, eq=False)
class Assign(Node):
    """No `target` stands for `_`. `operator` is the one before the `=`, if any; `a++` is held as `a += 1`."""

    target: Expression | None
    operator: str
    value: Expression


@dataclass(slots=True, eq=False)
class Block(Node):
    statements: tuple[Statement, ...]
    attributes: tuple[Attribute, ...] = ()


@dataclass(slots=True, eq=False)
class If(Node):
    condition: Expression
    then: Block
    otherwise: Block | If | None


@dataclass(slots=True, eq=False)
class Case(Node):
    """`default` is held as a name among the selectors."""

    selectors: tuple[Expression, ...]
    body: Block


@dataclass(slots=True, eq=False)
class Switch(Node):
    value: Expression
    cases: tuple[Case, ...]


@dataclass(slots=True, eq=False)
class For(Node):
    """Also a `while`, which has only a condition."""

    start: Statement | None
    condition: Expression | None
    update: Statement | None
    body: Block


@dataclass(slots=True, eq=False)
class Loop(Node):
    body: Block


@dataclass(slots=True, eq=False)
class Continuing(Node):
    body: Block


@dataclass(slots=True, eq=False)
class Keyword(Node):
    """return, break, break if, continue, discard or const_assert."""

    word: str
    value: Expression | None = None


Statement = Declare | Assign | Call | Block | If | Switch | For | Loop | Continuing | Keyword


@dataclass(slots=True, eq=False)
class Function(Node):
    name: str
    attributes: tuple[Attribute, ...]
    parameters: tuple[Declare, ...]
    result_attributes: tuple[Attribute, ...]
    result: Name | None
    body: Block


@dataclass(slots=True, eq=False)
class Structure(Node):
    name: str
    members: tuple[Declare, ...]


@dataclass(slots=True, eq=False)
class Directive(Node):
    word: str
    arguments: tuple[Expression, ...]


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    fields: tuple[str, ...] = node.__match_args__
    for field in fields[1:]:
        value = getattr(node, field)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            found += value
    return found


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in source order."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(children(node))


def has_keyword(node: Node, *wanted: str) -> bool:
    return any(isinstance(item, Keyword) and item.word in wanted for item in walk(node))


def attribute(node: Declare | Function, name: str) -> tuple[Expression, ...] | None:
    """The arguments of the node's attribute of that name."""
    return next((item.arguments for item in node.attributes if item.name == name), None)


def words(expressions: tuple[Expression, ...] | None) -> list[str]:
    """The names in a list such as `storage, read_write`."""
    return [item.name for item in expressions or () if isinstance(item, Name)]


def root(expression: Expression) -> Expression:
    """What a reference or a pointer starts from."""
    while isinstance(expression, Index | Access) or (isinstance(expression, Unary) and expression.operator in "&*"):
        expression = expression.operand if isinstance(expression, Unary) else expression.base
    return expression
