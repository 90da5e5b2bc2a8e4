"""Write out the loops that are marked `@unroll`, since wgpu's loop guard keeps drivers from doing so."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wgslbench.wgsl import builtins, tokens, tree, types
from wgslbench.wgsl.module import Declaration, Module, Names
from wgslbench.wgsl.scope import NotConstant, Scope, Symbol, Value
from wgslbench.wgsl.tree import WgslError

MAX_TURNS = 1024
MARK = re.compile(r"@\s*unroll\b")
_BRACE = re.compile("[{}]")
_NOT_CONSTANT = Value(builtins.NOTHING)

Line = tuple[str, int]
"""Its text, and the number of the line that it comes from."""
_Locals = dict[str, Symbol]


@lru_cache(maxsize=512)
def unroll(code: str) -> tuple[Line, ...]:
    """Each turn of a marked loop becomes a block in which the counter is a `const`."""
    module = Module(code)
    names = Names(module, {})

    def lookup(name: str) -> Symbol | None:
        is_override = name in module.named and getattr(module.named[name].head, "kind", "") == "override"
        return _NOT_CONSTANT if is_override else names.lookup(name)

    lines: list[Line] = []
    size, position, line = 0, 0, 1
    for item in module.declarations:
        if MARK.search(item.text):
            lines += _lines(module.code[position : item.offset], line)
            for text, number in _Unroller(item, Scope(lookup, item.line)).lines():
                lines.append((text, number))
                if (size := size + len(text)) > tokens.MAX_CHARACTERS:
                    raise WgslError(f"unrolled, the shader has over {tokens.MAX_CHARACTERS:,} characters", number)
            position, line = item.offset + len(item.text), item.line + item.text.count("\n")
    return (*lines, *_lines(module.code[position:], line))


def _lines(text: str, first: int) -> list[Line]:
    return [(line.rstrip(), number) for number, line in enumerate(text.split("\n"), first) if line.strip()]


class _Unroller:
    """Of one function. The tree says what to write, and the text is cut at the marks, which come in the same order."""

    def __init__(self, item: Declaration, outer: Scope) -> None:
        self._item, self._outer = item, outer
        marks = [mark.start() for mark in MARK.finditer(item.text)]
        marked = [node for node in tree.walk(item.node) if _is_marked(node)]
        for mark in marks:
            if not re.match(r"@\s*unroll\s+for\b", item.text[mark:]):
                raise WgslError("`@unroll` belongs right before a `for`", self._line_at(mark))
        if len(marks) != len(marked):
            raise WgslError("`@unroll` belongs before a `for` in a function", self._line_at(marks[0]))
        self._marks = dict(zip(marked, marks, strict=True))

    def lines(self) -> Iterator[Line]:
        return self._written(self._item.node, {}, 0, len(self._item.text))

    def _line_at(self, offset: int) -> int:
        return self._item.line + self._item.text.count("\n", 0, offset)

    def _scope(self, known: _Locals) -> Scope:
        return Scope(lambda name: known.get(name) or self._outer.lookup(name), self._item.line)

    def _written(self, node: tree.Node, known: _Locals, start: int, end: int) -> Iterator[Line]:
        """The text from `start` to `end`, which is that of `node`."""
        text = self._item.text
        for block, visible in self._outermost(node, known) if MARK.search(text, start, end) else ():
            yield from _lines(text[start : self._marks[block]], self._line_at(start))
            opening = text.index("{", self._marks[block])
            start = _block_end(text, opening)
            yield from self._turns(block, visible, opening + 1, start - 1)
        yield from _lines(text[start:end], self._line_at(start))

    def _outermost(self, node: tree.Node, known: _Locals) -> Iterator[tuple[tree.Node, _Locals]]:
        """The marked loops below `node`, each with the local names that it sees."""
        for child in tree.children(node):
            if child in self._marks:
                yield child, known
            elif isinstance(child, tree.Declare):
                symbol = self._scope(known).symbol(child) if child.kind == "const" else _NOT_CONSTANT
                known = known | {child.name: symbol}
            elif not isinstance(child, tree.Expression | tree.Assign):
                yield from self._outermost(child, known)

    def _turns(self, block: tree.Node, known: _Locals, start: int, end: int) -> Iterator[Line]:
        """The loop's body is the text from `start` to `end`."""
        loop = tree.children(block)[0]
        assert isinstance(loop, tree.For)
        mark = self._marks[block]
        line, indent = self._line_at(mark), " " * (mark - self._item.text.rfind("\n", 0, mark) - 1)
        jumps = set(_jumps(loop.body))
        if "continue" in jumps:
            raise WgslError("cannot unroll a loop that has a `continue`: put the rest of its body in an `if`", line)
        if "break" in jumps:
            yield f"{indent}switch 0 {{ default {{", line
        for declaration, visible in self._counted(loop, known, line):
            yield f"{indent}{{ {declaration}", line
            yield from self._written(loop.body, visible, start, end)
            yield f"{indent}}}", self._line_at(end)
        if "break" in jumps:
            yield f"{indent}}} }}", line

    def _counted(self, loop: tree.For, known: _Locals, line: int) -> Iterator[tuple[str, _Locals]]:
        """For each turn, the counter's declaration and the local names with it."""
        counter, update = loop.start, loop.update
        if not (
            isinstance(counter, tree.Declare)
            and counter.value
            and loop.condition
            and isinstance(update, tree.Assign)
            and isinstance(update.target, tree.Name)
            and update.target.name == counter.name
        ):
            raise WgslError("cannot unroll this loop: it must declare a counter, test it and update it", line)
        step = tree.Binary(update.line, update.operator, update.target, update.value)
        try:
            scope = self._scope(known)
            scope.constant(counter.value)  # Before its type is asked for, which only constants have here.
            kind = scope.type(counter.type) if counter.type else types.concrete(scope.type_of(counter.value))
            if (suffix := {"u32": "u", "i32": "i"}.get(str(kind))) is None:
                raise WgslError(f"cannot unroll this loop: its counter is a {kind}, not a u32 or an i32", line)
            value = scope.constant(counter.value, kind)
            for _ in range(MAX_TURNS + 1):
                visible = known | {counter.name: _constant(kind, value)}
                if not (scope := self._scope(visible)).constant(loop.condition):
                    return
                yield f"const {counter.name} = {value}{suffix};", visible
                value = scope.constant(step if update.operator else update.value, kind)
        except NotConstant as error:
            raise WgslError(f"cannot unroll this loop: {error}", line) from None
        raise WgslError(f"cannot unroll this loop: it has more than {MAX_TURNS:,} turns", line)


def _constant(kind: types.Type, value: object) -> Value:
    return Value(kind, lambda: value)


def _is_marked(node: tree.Node) -> bool:
    return isinstance(node, tree.Block) and any(attribute.name == "unroll" for attribute in node.attributes)


def _block_end(text: str, opening: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(text, opening):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            break
    return brace.end()


def _jumps(node: tree.Node) -> Iterator[str]:
    """The keywords below `node`, but for the `break` and `continue` of inner statements."""
    for child in tree.children(node):
        if isinstance(child, tree.Keyword):
            yield child.word
        elif isinstance(child, tree.Switch):
            yield from (word for word in _jumps(child) if word != "break")
        elif isinstance(child, tree.Block | tree.If | tree.Case):
            yield from _jumps(child)
