"""Write an entry point, and all that it uses, back as WGSL that reaches memory through accessors.

Pointers vanish on the way: a function that takes one is copied for each place that it is given, and takes the indices.
So do aliases, which are spelled out.
"""

from dataclasses import replace

from wgslbench.sanitiser.accessors import Accessors
from wgslbench.sanitiser.expressions import Expressions, is_pointer
from wgslbench.sanitiser.places import OWN, Place, as_parameters
from wgslbench.wgsl import EntryPoint, tree
from wgslbench.wgsl.scope import Scope
from wgslbench.wgsl.uses import NO_EXPRESSIONS

# Copies of functions multiply where each passes its pointer on in several ways.
MAX_FUNCTIONS = 4096
_NEEDED_BUILT_INS = {"local_invocation_index": "u32", "workgroup_id": "vec3<u32>", "num_workgroups": "vec3<u32>"}


class Rewriter:
    """With `cuts_loops`, each loop gives up after as many turns as the settings allow."""

    def __init__(self, entry: EntryPoint, accessors: Accessors, cuts_loops: bool) -> None:
        self._cuts_loops = cuts_loops
        self.loop_lines: list[int] = []
        self._entry, self._expressions = entry, Expressions(accessors, self._specialise)
        self._copies: dict[tuple[str, tuple[Place | None, ...]], str] = {}
        self._pending: list[tuple[str, tuple[Place | None, ...]]] = []

    def directives(self) -> list[str]:
        return [item.text for item in self._entry.module.declarations if isinstance(item.head, tree.Directive)]

    def declarations(self) -> dict[str, str]:
        """By their new names."""
        written = {}
        for name, item in self._entry.used.items():
            scope = self._entry.names.scope(name)
            if isinstance(item.head, tree.Structure):
                members = [self._declaration(member, member.name, scope) for member in item.head.members]
                written[OWN + name] = f"struct {OWN}{name} {{ {', '.join(members)} }}"
            elif isinstance(item.head, tree.Declare) and item.head.kind != "alias":
                written[OWN + name] = self._declaration(item.head, OWN + name, scope) + ";"
        self._specialise(self._entry.name, (None,) * len(self._entry.head.parameters))
        while self._pending:
            key = self._pending.pop()
            written[self._copies[key]] = self._function(*key)
        return written | {"main": self._main()}

    def _specialise(self, name: str, places: tuple[Place | None, ...]) -> str:
        if (name, places) not in self._copies:
            if len(self._copies) == MAX_FUNCTIONS:
                cause = f"more than {MAX_FUNCTIONS:,} functions, counting one for each way to pass it pointers"
                raise tree.WgslError(cause, self._entry.module.named[name].line)
            self._copies[name, places] = f"copy{len(self._copies)}_{name}" if any(places) else OWN + name
            self._pending.append((name, places))
        return self._copies[name, places]

    def _function(self, name: str, places: tuple[Place | None, ...]) -> str:
        node, outer, expressions = self._entry.module.named[name].node, self._entry.names.scope(name), self._expressions
        assert isinstance(node, tree.Function)
        scope, parameters = outer.inner(), []
        for parameter, place in zip(node.parameters, places, strict=True):
            symbol, new_name = scope.declare(parameter, within=outer), expressions.fresh(parameter.name)
            if place:
                own, expressions.locals[symbol] = as_parameters(place, new_name)
            else:
                own = [self._declaration(replace(parameter, attributes=()), new_name, outer)]
                expressions.locals[symbol] = new_name
            parameters += own
        attributes = self._attributes(tuple(item for item in node.attributes if item.name == "diagnostic"), outer)
        result = f" -> {expressions.write(node.result, outer)}" if node.result else ""
        head = f"{attributes}fn {self._copies[name, places]}({', '.join(parameters)}){result}"
        body = self._block(node.body, scope)
        if self._cuts_loops and node.result:
            # Its last loop may have had no way out but to return.
            body = f"{{ {body} return {expressions.write(node.result, outer)}(); }}"
        return f"{head} {body}"

    def _main(self) -> str:
        """The new entry point, which calls the shader's own."""
        entry, scope = self._entry, self._entry.names.scope(self._entry.name)
        given = [f"given_{parameter.name}" for parameter in entry.head.parameters]
        parameters = [self._declaration(*pair, scope) for pair in zip(entry.head.parameters, given, strict=True)]
        needed = []
        for word, kind in _NEEDED_BUILT_INS.items():
            taken = entry.built_in(word)
            needed.append(f"given_{taken}" if taken else word)
            parameters += [] if taken else [f"@builtin({word}) {word}: {kind}"]
        body = f"begin({', '.join(needed)}); {OWN}{entry.name}({', '.join(given)}); end();"
        return f"{self._attributes(entry.head.attributes, scope)}fn main({', '.join(parameters)}) {{ {body} }}"

    def _attributes(self, attributes: tuple[tree.Attribute, ...], scope: Scope) -> str:
        written = ""
        for item in attributes:
            if item.name in NO_EXPRESSIONS:
                arguments = ", ".join(map(_verbatim, item.arguments))
            else:
                arguments = self._expressions.listed(item.arguments, scope)
            written += f"@{item.name}({arguments}) " if arguments else f"@{item.name} "
        return written

    def _declaration(self, node: tree.Declare, name: str, scope: Scope) -> str:
        word = "" if node.kind == "field" else node.kind
        word += f"<{', '.join(tree.words(node.template))}>" if node.template else ""
        text = f"{self._attributes(node.attributes, scope)}{word} {name}"
        if node.type:
            text += f": {self._expressions.write(node.type, scope)}"
        return f"{text} = {self._expressions.write(node.value, scope)}" if node.value else text

    def _block(self, node: tree.Block, outer: Scope, first: str = "") -> str:
        scope = outer.inner()
        statements = "".join([self._statement(statement, scope) + "\n" for statement in node.statements])
        return f"{self._attributes(node.attributes, outer)}{{\n{first}{statements}}}"

    def _statement(self, node: tree.Statement | None, scope: Scope) -> str:
        write = self._expressions.write
        match node:
            case tree.Declare():
                return self._local(node, scope)
            case tree.Assign():
                return self._assignment(node, scope)
            case tree.Call():
                return write(node, scope) + ";"
            case tree.Block():
                return self._block(node, scope)
            case tree.If():
                otherwise = f" else {self._statement(node.otherwise, scope)}" if node.otherwise else ""
                return f"if {write(node.condition, scope)} {self._block(node.then, scope)}{otherwise}"
            case tree.Switch():
                cases = [
                    f"case {self._expressions.listed(case.selectors, scope)} {self._block(case.body, scope)}"
                    for case in node.cases
                ]
                return f"switch {write(node.value, scope)} {{ {' '.join(cases)} }}"
            case tree.For():
                return self._for(node, scope.inner())
            case tree.Loop():
                counter, cut = self._cut(node, scope)
                return f"{counter} loop {self._block(node.body, scope, cut)}"
            case tree.Continuing():
                return f"continuing {self._block(node.body, scope)}"
            case tree.Keyword() if node.word != "const_assert":
                return f"{node.word} {write(node.value, scope) if node.value else ''};"
        return ""

    def _for(self, node: tree.For, scope: Scope) -> str:
        """As a `loop`, since its first and last clause may become several statements."""
        start = self._statement(node.start, scope)
        test = f"if !({self._expressions.write(node.condition, scope)}) {{ break; }}" if node.condition else ""
        body, update = self._block(node.body, scope), self._statement(node.update, scope)
        counter, cut = self._cut(node, scope)
        return f"{{ {start} {counter} loop {{ {test} {cut} {body} continuing {{ {update} }} }} }}"

    def _cut(self, node: tree.Loop | tree.For, scope: Scope) -> tuple[str, str]:
        """For before the loop and for each turn. A count of its own keeps a uniform loop uniform."""
        if not self._cuts_loops:
            return "", ""
        turns, number = self._expressions.fresh("turns"), len(self.loop_lines)
        self.loop_lines.append(scope.first_line + node.line)
        return f"var {turns} = 0u;", f"if {turns} == settings.max_turns {{ report_cut({number}u); break; }} {turns}++;"

    def _local(self, node: tree.Declare, scope: Scope) -> str:
        expressions = self._expressions
        if node.value and is_pointer(node.value, scope):
            text, reference = expressions.pinned(expressions.reference(node.value, scope))
            expressions.locals[scope.declare(node)] = reference
            return text
        name = expressions.fresh(node.name)
        if node.kind == "var" and node.value and not node.type:
            before, value = expressions.storable(expressions.write(node.value, scope), scope.type_of(node.value))
            text = f"{before}var {name} = {value}"
        else:
            text = self._declaration(node, name, scope)
        expressions.locals[scope.declare(node)] = name
        return text + ";"

    def _assignment(self, node: tree.Assign, scope: Scope) -> str:
        expressions = self._expressions
        if node.target is None and is_pointer(node.value, scope):
            return expressions.pinned(expressions.reference(node.value, scope))[0]
        value = expressions.write(node.value, scope)
        if node.target is None:
            return f"_ = {value};"
        before, target = "", expressions.reference(node.target, scope)
        if node.operator:
            before, target = expressions.pinned(target)
            value = f"{expressions.load(target, node, scope)} {node.operator} {value}"
        elif not target.place.is_global:
            before, value = expressions.storable(value, target.place.type)
        return before + expressions.store(target, value, node, scope)


def _verbatim(node: tree.Expression) -> str:
    return f"{_verbatim(node.base)}.{node.member}" if isinstance(node, tree.Access) else "".join(tree.words((node,)))
