"""Parse one module-scope declaration."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, cast

from lark import Lark, Token, Transformer, UnexpectedToken
from lark.lexer import Lexer

from wgslbench.wgsl import tree
from wgslbench.wgsl.tokens import CLOSE_TEMPLATE, NUMBER, OPEN_TEMPLATE, tokens
from wgslbench.wgsl.tree import Expression, WgslError

# Levels of the syntax tree: a sum of so many terms is that deep. Chrome's compiler has the same limit.
MAX_DEPTH = 512
# Whatever walks a tree does so by recursion, with a few frames to a level.
_FRAMES = 12 * MAX_DEPTH

_TERMINALS = {
    "LITERAL": "true false",
    "DECLARE": "var let const override",
    "DIRECTIVE": "enable requires",
    "DIAGNOSTIC": "diagnostic",
    "ASSERT": "const_assert",
    "RETURN": "return",
    "BREAK": "break",
    "JUMP": "continue discard",
    "DEFAULT": "default",
    "PREFIX": "! ~",
    "EITHER": "- * &",
    "INFIX": "+ / % | ^ << >> < > <= >= == != && ||",
    "UPDATE": "+= -= *= /= %= &= |= ^= <<= >>=",
    "STEP": "++ --",
    "_OPEN": OPEN_TEMPLATE,
    "_CLOSE": CLOSE_TEMPLATE,
}
_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"))
    for operator in operators.split()
}


@lru_cache(maxsize=8192)
def parse_declaration(text: str) -> tree.Node:
    """Shaders repeat their includes, hence the cache. An error's line counts from 0, like a node's."""
    try:
        node = cast(tree.Node, _parser().parse(text))
    except UnexpectedToken as error:
        shown = {OPEN_TEMPLATE: "<", CLOSE_TEMPLATE: ">"}.get(error.token, str(error.token))
        found = "the shader ends too soon" if error.token.type == "$END" else f"unexpected `{shown[:40]}`"
        raise WgslError(f"cannot parse WGSL: {found}", error.token.line) from None
    level = [node]
    for _ in range(MAX_DEPTH):
        if not (level := [child for parent in level for child in tree.children(parent)]):
            return node
    raise WgslError(f"expressions and statements nest more than {MAX_DEPTH} deep", level[0].line)


@cache
def _parser() -> Lark:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_Lexer, transformer=_Builder())


class _Lexer(Lexer):
    def __init__(self, configuration: Any) -> None:
        self._terminals = {terminal.pattern.value: terminal.name for terminal in configuration.terminals}
        self._terminals |= {text: name for name, texts in _TERMINALS.items() for text in texts.split()}
        self._is_number = re.compile(NUMBER).fullmatch

    def lex(self, text: str) -> Iterator[Token]:  # type: ignore[override]
        line = 0
        for token in tokens(text):
            if token == "\n":
                line += 1
                continue
            terminal = self._terminals.get(token) or (
                "NAME" if token.isidentifier() else "LITERAL" if self._is_number(token) else "STRAY"
            )
            yield Token(terminal, token, line=line)


class _Builder(Transformer[Token, tree.Node]):
    """A method for each rule of the grammar, which takes the rule's parts."""

    def items(self, parts: list[Any]) -> tuple[Any, ...]:
        return tuple(parts)

    def attributed(self, parts: list[Any]) -> Any:
        return replace(parts[1], attributes=parts[0] or ())

    def function(self, parts: list[Any]) -> tree.Function:
        attributes, name, parameters, result_attributes, result, body = parts
        return tree.Function(
            name.line, name.value, attributes or (), parameters or (), result_attributes or (), result, body
        )

    def structure(self, parts: list[Any]) -> tree.Structure:
        return tree.Structure(parts[0].line, parts[0].value, parts[1])

    def alias(self, parts: list[Any]) -> tree.Declare:
        return tree.Declare(parts[0].line, "alias", parts[0].value, parts[1])

    def directive(self, parts: list[Any]) -> tree.Directive:
        return tree.Directive(parts[0].line, parts[0].value, parts[1])

    def attribute(self, parts: list[Any]) -> tree.Attribute:
        return tree.Attribute(parts[0].line, parts[0].value, parts[1] or ())

    def field(self, parts: list[Any]) -> tree.Declare:
        attributes, name, kind = parts
        return tree.Declare(name.line, "field", name.value, kind, attributes=attributes or ())

    def variable(self, parts: list[Any]) -> tree.Declare:
        word, template, name, kind, value = parts
        if value is None and (kind is None or word in ("let", "const")):
            raise WgslError(f"`{name}` needs a value", name.line)
        return tree.Declare(name.line, word.value, name.value, kind, value, template or ())

    def block(self, parts: list[Any]) -> tree.Block:
        return tree.Block(parts[1].line if parts[1:] else 0, tuple(parts[1:]), parts[0] or ())

    def keyword(self, parts: list[Any]) -> tree.Keyword:
        return tree.Keyword(parts[0].line, parts[0].value, *parts[1:])

    def break_if(self, parts: list[Any]) -> tree.Keyword:
        return tree.Keyword(parts[0].line, "break if", parts[1])

    def continuing(self, parts: list[Any]) -> tree.Continuing:
        return tree.Continuing(parts[0].line, parts[0])

    def controlled(self, parts: list[Any]) -> Any:
        attributes, statement = parts
        return tree.Block(statement.line, (statement,), attributes) if attributes else statement

    def branch(self, parts: list[Any]) -> tree.If:
        return tree.If(parts[0].line, *parts)

    def switch(self, parts: list[Any]) -> tree.Switch:
        return tree.Switch(parts[0].line, parts[0], tuple(parts[2:]))

    def case(self, parts: list[Any]) -> tree.Case:
        return tree.Case(parts[0][0].line, *parts)

    def default(self, parts: list[Any]) -> tree.Case:
        return tree.Case(parts[0].line, (self.name(parts[:1]),), parts[1])

    def for_loop(self, parts: list[Any]) -> tree.For:
        return tree.For(next(filter(None, parts)).line, *parts)

    def while_loop(self, parts: list[Any]) -> tree.For:
        return tree.For(parts[0].line, None, parts[0], None, parts[1])

    def loop(self, parts: list[Any]) -> tree.Loop:
        return tree.Loop(parts[0].line, parts[0])

    def assign(self, parts: list[Any]) -> tree.Assign:
        return tree.Assign(parts[0].line, parts[0], "", parts[1])

    def discard(self, parts: list[Any]) -> tree.Assign:
        return tree.Assign(parts[0].line, None, "", parts[0])

    def update(self, parts: list[Any]) -> tree.Assign:
        return tree.Assign(parts[0].line, parts[0], parts[1][:-1], parts[2])

    def step(self, parts: list[Any]) -> tree.Assign:
        return tree.Assign(parts[0].line, parts[0], parts[1][0], tree.Literal(parts[0].line, "1"))

    def chain(self, parts: list[Any]) -> Expression:
        operands: list[Expression] = [parts[0]]
        operators: list[str] = []

        def reduce(level: int) -> None:
            while operators and _PRECEDENCE[operators[-1]] >= level:
                right, left = operands.pop(), operands.pop()
                operands.append(tree.Binary(left.line, operators.pop(), left, right))

        for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
            reduce(_PRECEDENCE[operator.value])
            operators.append(operator.value)
            operands.append(operand)
        reduce(0)
        return operands[0]

    def literal(self, parts: list[Any]) -> tree.Literal:
        return tree.Literal(parts[0].line, parts[0].value)

    def name(self, parts: list[Any]) -> tree.Name:
        return tree.Name(parts[0].line, parts[0].value, *parts[1:])

    def call(self, parts: list[Any]) -> tree.Call:
        return tree.Call(parts[0].line, parts[0], parts[1] or ())

    def index(self, parts: list[Any]) -> tree.Index:
        return tree.Index(parts[0].line, *parts)

    def access(self, parts: list[Any]) -> tree.Access:
        return tree.Access(parts[0].line, parts[0], parts[1].value)

    def unary(self, parts: list[Any]) -> tree.Unary:
        return tree.Unary(parts[0].line, parts[0].value, parts[1])
