"""A shader's declarations, and what an entry point asks of a device, which wgpu does not report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import cast

from wgslbench.errors import unknown
from wgslbench.wgsl import arithmetic, builtins, tokens, tree, types, uses
from wgslbench.wgsl.parser import parse_declaration
from wgslbench.wgsl.scope import NotConstant, Scope, Signature, Symbol, Value, Variable
from wgslbench.wgsl.tree import WgslError

# Declarations, each of which needs the next for its type or value.
MAX_CHAIN = 255
_FEATURES = {"f16": "shader-f16", "subgroups": "subgroups"}


@dataclass(frozen=True)
class Override:
    name: str
    id: int | None
    type: types.Type
    has_default: bool
    line: int

    @property
    def key(self) -> str:
        """What WebGPU calls it."""
        return self.name if self.id is None else str(self.id)


@dataclass(frozen=True)
class Resource:
    """`space` is storage, uniform, or handle for a texture or a sampler."""

    name: str
    group: int
    binding: int
    space: str
    writable: bool
    type: types.Type
    measures_length: bool
    """Whether the shader may call arrayLength on it."""
    line: int


class Declaration:
    """Of module scope. `head` is its tree, but a function's lacks the body, which few callers need."""

    def __init__(self, text: str, offset: int, line: int) -> None:
        self.text, self.offset, self.line = text, offset, line
        before, brace, self._body = text.partition("{")
        self._is_cut = bool(brace) and not text.startswith("struct")
        self.head = self._parse(before + "{}" if self._is_cut else text)

    @cached_property
    def node(self) -> tree.Node:
        return self._parse(self.text)

    def mentions(self, names: Iterable[str]) -> frozenset[str]:
        """Those of `names` that it uses in their module-scope meaning."""
        found = uses.names_in(self.head).intersection(names)
        if not isinstance(self.head, tree.Function):
            return found
        words, local = uses.skim(self._body)
        in_body = words.intersection(names).difference(parameter.name for parameter in self.head.parameters)
        return found | in_body if in_body.isdisjoint(local) else uses.names_in(self.node).intersection(names)

    @property
    def words(self) -> frozenset[str]:
        return uses.skim(self._body)[0] if self._is_cut else frozenset()

    def _parse(self, text: str) -> tree.Node:
        try:
            return parse_declaration(text)
        except WgslError as error:
            raise WgslError(str(error), self.line + (error.line or 0)) from None


@lru_cache(maxsize=512)
def parse(code: str) -> Module:
    return Module(code)


class Module:
    def __init__(self, code: str) -> None:
        if len(code) > tokens.MAX_CHARACTERS:
            raise WgslError(f"the shader has {len(code):,} characters; the limit is {tokens.MAX_CHARACTERS:,}")
        self.code = tokens.blank_comments(code)
        self.declarations: list[Declaration] = []
        self.named: dict[str, Declaration] = {}
        line, previous = 1, 0
        for offset, text in tokens.declarations(self.code):
            line, previous = line + self.code.count("\n", previous, offset), offset
            self.declarations.append(declaration := Declaration(text, offset, line))
            head = declaration.head
            if isinstance(head, tree.Declare | tree.Function | tree.Structure):
                if head.name in self.named:
                    raise WgslError(f"`{head.name}` is declared twice", line + head.line)
                self.named[head.name] = declaration

    @cached_property
    def entry_points(self) -> tuple[str, ...]:
        """The compute ones."""
        return tuple(
            name
            for name, item in self.named.items()
            if isinstance(item.head, tree.Function) and tree.attribute(item.head, "compute") is not None
        )

    @cached_property
    def overrides(self) -> dict[str, Override]:
        names, found = Names(self, {}), {}
        for name, item in self.named.items():
            head = item.head
            if isinstance(head, tree.Declare) and head.kind == "override":
                scope = names.scope(name)
                number, kind = scope.integer_attribute(head, "id"), scope.type_of(tree.Name(head.line, name))
                found[name] = Override(name, number, kind, head.value is not None, item.line + head.line)
        return found

    @cached_property
    def enabled(self) -> frozenset[str]:
        heads = [item.head for item in self.declarations if isinstance(item.head, tree.Directive)]
        return frozenset(word for head in heads if head.word == "enable" for word in tree.words(head.arguments))

    @cached_property
    def features(self) -> frozenset[str]:
        """Named as in the WebGPU specification."""
        found = {_FEATURES[word] for word in self.enabled if word in _FEATURES}
        if ("subgroup" in self.code or "quad" in self.code) and any(map(self._uses_subgroups, self.declarations)):
            found.add("subgroups")
        return frozenset(found)

    def _uses_subgroups(self, item: Declaration) -> bool:
        head = item.head
        fields = head.parameters if isinstance(head, tree.Function) else getattr(head, "members", ())
        if any("subgroup" in word for field in fields for word in tree.words(tree.attribute(field, "builtin"))):
            return True
        return bool(item.mentions((item.words & builtins.SUBGROUP_FUNCTIONS).difference(self.named)))

    def entry_point(self, name: str | None = None, overrides: Mapping[str, float] | None = None) -> EntryPoint:
        """`overrides` are keyed as WebGPU wants them."""
        if not self.entry_points:
            raise WgslError("the shader has no @compute entry point")
        if name is None and len(self.entry_points) > 1:
            raise WgslError(f"the shader has several entry points, so name one: {', '.join(self.entry_points)}")
        if name is not None and name not in self.entry_points:
            raise WgslError(unknown("entry point", name, self.entry_points))
        given = overrides or {}
        values = {item.name: given[item.key] for item in self.overrides.values() if item.key in given}
        return EntryPoint(self, name or self.entry_points[0], Names(self, values))


class Names:
    """The module's own scope, for given values of its overrides. Each name is resolved when first asked for."""

    def __init__(self, module: Module, overrides: Mapping[str, float]) -> None:
        self._module, self._overrides = module, overrides
        self._symbols: dict[str, Symbol] = {}
        self._resolving: list[str] = []

    def scope(self, name: str) -> Scope:
        """In which to read the declaration of `name`."""
        return Scope(self.lookup, self._module.named[name].line)

    def lookup(self, name: str) -> Symbol | None:
        if name not in self._symbols and name in self._module.named:
            line = self._module.named[name].line
            if name in self._resolving:
                raise WgslError(f"`{name}` is defined by itself", line)
            if len(self._resolving) == MAX_CHAIN:
                raise WgslError(f"more than {MAX_CHAIN} declarations depend on each other in a row", line)
            self._resolving.append(name)
            try:
                self._symbols[name] = self._resolve(name)
            except RecursionError:
                raise WgslError(f"the declarations that `{name}` depends on nest too deeply", line) from None
            finally:
                self._resolving.pop()
        return self._symbols.get(name)

    def _resolve(self, name: str) -> Symbol:
        head, scope = self._module.named[name].head, self.scope(name)
        if isinstance(head, tree.Structure):
            return scope.struct(head)
        if isinstance(head, tree.Function):
            return Signature(scope.type(head.result) if head.result else builtins.NOTHING)
        assert isinstance(head, tree.Declare)
        symbol = scope.symbol(head, "handle")
        if isinstance(symbol, Value) and name in self._overrides:
            return Value(symbol.type, lambda: arithmetic.construct(symbol.type, [self._overrides[name]]))
        if isinstance(symbol, Value) and not symbol.compute:

            def missing() -> None:
                raise NotConstant(f"the override `{name}` has no default, and needs a value", scope.first_line)

            return Value(symbol.type, missing)
        return symbol


class EntryPoint:
    def __init__(self, module: Module, name: str, names: Names) -> None:
        self.module, self.name, self.names = module, name, names
        head = module.named[name].head
        assert isinstance(head, tree.Function)
        self.head, self.line = head, module.named[name].line + head.line

    @cached_property
    def used(self) -> dict[str, Declaration]:
        """The declarations that it statically uses, and its own, in source order."""
        named, everything = self.module.named, frozenset(self.module.named)
        found = _closure({self.name}, lambda name: named[name].mentions(everything))
        return {name: item for name, item in named.items() if name in found}

    @property
    def function(self) -> tree.Function:
        return cast(tree.Function, self.module.named[self.name].node)

    def reaching(self, names: set[str]) -> set[str]:
        """Those names, and the functions that use one of them, however indirectly."""
        users, known = defaultdict(set), {*self.used, *names}
        for name, item in self.used.items():
            for mentioned in item.mentions(known):
                users[mentioned].add(name)
        return _closure(names, users.__getitem__)

    def built_in(self, word: str) -> str | None:
        """The WGSL by which its body reads that built-in value, if it takes it."""
        for parameter in self.head.parameters:
            struct = self.module.named.get(str(parameter.type and self.names.scope(self.name).type(parameter.type)))
            members = struct.head.members if struct and isinstance(struct.head, tree.Structure) else ()
            for field in (parameter, *members):
                if tree.words(tree.attribute(field, "builtin")) == [word]:
                    return parameter.name if field is parameter else f"{parameter.name}.{field.name}"
        return None

    @cached_property
    def workgroup_size(self) -> tuple[int, int, int]:
        if not (extents := tree.attribute(self.head, "workgroup_size")):
            raise WgslError(f"`{self.name}` has no @workgroup_size", self.line)
        x, y, z, *_ = *(self.names.scope(self.name).integer(extent, 1) for extent in extents), 1, 1
        return x, y, z

    @property
    def workgroup_bytes(self) -> int:
        """As WebGPU counts them: each variable rounded up to 16."""
        return sum(types.round_up(variable.type.size, 16) for variable in self.variables("workgroup"))

    @property
    def overrides(self) -> dict[str, Override]:
        return {name: item for name, item in self.module.overrides.items() if name in self.used}

    def variables(self, *spaces: str) -> list[Variable]:
        """The module-scope variables that it uses in those address spaces."""
        found = [
            self.names.lookup(name)
            for name, item in self.used.items()
            if isinstance(item.head, tree.Declare)
            and item.head.kind == "var"
            and [*tree.words(item.head.template), "handle"][0] in spaces
        ]
        return [symbol for symbol in found if isinstance(symbol, Variable)]

    @cached_property
    def resources(self) -> tuple[Resource, ...]:
        return tuple(map(self._resource, self.variables("storage", "uniform", "handle")))

    def _resource(self, variable: Variable) -> Resource:
        name, kind = variable.name, variable.type
        head, scope = self.module.named[name].head, self.names.scope(name)
        assert isinstance(head, tree.Declare)
        group, binding = (scope.integer_attribute(head, word) for word in ("group", "binding"))
        if group is None or binding is None:
            raise scope.error(f"`{name}` needs a @group and a @binding", head)
        measured = types.is_runtime_sized(kind) and not self._measured.isdisjoint((name, None))
        writable = variable.space == "storage" and variable.writable
        return Resource(name, group, binding, variable.space, writable, kind, measured, scope.first_line + head.line)

    @cached_property
    def _measured(self) -> set[str | None]:
        """The variables that arrayLength is called on. None stands for any, through a pointer."""
        found: set[str | None] = set()
        for item in self.used.values():
            if "arrayLength" in item.words:
                free: dict[tree.Node, str] = {name: name.name for name in uses.free_names(item.node)}
                calls = [node for node in tree.walk(item.node) if isinstance(node, tree.Call)]
                arguments = [part for call in calls if call.callee.name == "arrayLength" for part in call.arguments]
                found.update(free.get(tree.root(argument)) for argument in arguments)
        return found


def _closure(start: set[str], following: Callable[[str], Set[str]]) -> set[str]:
    found, pending = set(start), list(start)
    while pending:
        pending += (new := following(pending.pop()) - found)
        found |= new
    return found
