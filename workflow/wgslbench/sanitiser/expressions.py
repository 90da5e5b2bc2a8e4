"""Write expressions back as WGSL, with each access to memory going through an accessor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from wgslbench.sanitiser.accessors import Accessors
from wgslbench.sanitiser.places import OWN, Place, Reference, spell
from wgslbench.wgsl import builtins, tree, types
from wgslbench.wgsl.scope import NotConstant, Scope, Signature, Symbol, Value, Variable

# Where one of these is the left operand of another of its group, WGSL needs no parentheses. Compilers limit them.
_CHAINS = {operator: group for group in ("+ -", "* / %", "&", "|", "^", "&&", "||") for operator in group.split()}
_COUNTED = ("workgroupBarrier", "storageBarrier")
Specialise = Callable[[str, tuple[Place | None, ...]], str]


class Expressions:
    """`specialise` names the copy of a function whose pointer parameters are those places."""

    def __init__(self, accessors: Accessors, specialise: Specialise) -> None:
        self._accessors, self._specialise = accessors, specialise
        self._numbers = count()
        self.locals: dict[Symbol, str | Reference] = {}
        """The new name of each local declaration, or what it points to."""

    def fresh(self, name: str) -> str:
        """No two locals share a name, so a reference means the same wherever a pointer carries it."""
        return f"local{next(self._numbers)}_{name}"

    def listed(self, nodes: Sequence[tree.Expression], scope: Scope) -> str:
        return ", ".join([self.write(node, scope) for node in nodes])

    def write(self, node: tree.Expression, scope: Scope) -> str:
        match node:
            case tree.Literal():
                return node.text
            case tree.Binary():
                left = self.write(node.left, scope)
                if isinstance(node.left, tree.Binary) and node.left.operator in _CHAINS.get(node.operator, "").split():
                    left = left[1:-1]
                return f"({left} {node.operator} {self.write(node.right, scope)})"
            case tree.Unary(operator="-" | "!" | "~"):
                return f"({node.operator}{self.write(node.operand, scope)})"
            case tree.Call():
                return self._call(node, scope)
            case tree.Name() if not isinstance(scope.lookup(node.name), Variable):
                return self._name(node, scope)
        return self.load(self.reference(node, scope), node, scope)

    def load(self, reference: Reference, node: tree.Node, scope: Scope) -> str:
        if _is_harmless(reference):
            return reference.text
        return self._accessors.call("load", reference, scope.first_line + node.line)

    def store(self, reference: Reference, value: str, node: tree.Node, scope: Scope) -> str:
        if _is_harmless(reference):
            return f"{reference.text} = {value};"
        return self._accessors.call("store", reference, scope.first_line + node.line, value) + ";"

    def storable(self, value: str, kind: types.Type) -> tuple[str, str]:
        """Statements to run first, and the value in a type that a pointer to a local variable can name."""
        if not builtins.is_result(kind):
            return "", value
        name = self.fresh("result")
        return f"let {name} = {value};", self._accessors.named(name, kind)

    def pinned(self, reference: Reference) -> tuple[str, Reference]:
        """Statements that work out the indices once, and the reference that uses those."""
        if reference.is_static:
            return "", reference
        names = tuple(self.fresh("index") for _ in reference.indices)
        lets = [f"let {name} = {index};" for name, index in zip(names, reference.indices, strict=True)]
        return " ".join(lets), replace(reference, indices=names)

    def reference(self, node: tree.Expression, scope: Scope) -> Reference:
        """What a reference or a pointer stands for. Any other value is the root of a reference of its own."""
        if isinstance(node, tree.Unary) and node.operator in "&*":
            return self.reference(node.operand, scope)
        if isinstance(node, tree.Index | tree.Access):
            base = self.reference(node.base, scope)
            if base.place.swizzle:
                base = _of_value("a vector", self.load(base, node, scope), base.place.type)
            kind = scope.part_type(base.place.type, node)
            if isinstance(node, tree.Access):
                return replace(base, place=base.place.member(node.member, kind))
            return self._element(base, node.index, scope)
        if not isinstance(node, tree.Name):
            return _of_value("a value", self.write(node, scope), scope.type_of(node))
        kind, symbol = scope.type_of(node), scope.lookup(node.name)
        if isinstance(pointed := self.locals.get(symbol) if symbol else None, Reference):
            return pointed
        space, kind = symbol.space if isinstance(symbol, Variable) else "value", types.concrete(kind)
        return Reference(Place(node.name, space, pointed is None, kind, kind), self._name(node, scope))

    def _element(self, base: Reference, index: tree.Expression, scope: Scope) -> Reference:
        place = base.place.element()
        try:
            number = int(scope.constant(index))
        except NotConstant:
            if place.space == "value" and scope.is_constant(index):
                # The compiler checks this index, and it may stand where no accessor can be called.
                return replace(base, place=place, indices=(*base.indices, f"u32({self.write(index, scope)})"))
            number = -1
        if 0 <= number < (place.dimensions[-1].count or 0):
            return replace(base, place=place, indices=(*base.indices, f"{number}u"))
        if base.is_static and place.space == "value" and not place.is_global:
            # Pass only what is indexed: the struct around it may have no name, like the result of `modf`.
            base = _of_value(base.place.text, base.text, base.place.type)
            place = base.place.element()
        return Reference(place, base.root, (*base.indices, f"u32({self.write(index, scope)})"), is_static=False)

    def _name(self, node: tree.Name, scope: Scope) -> str:
        symbol = scope.lookup(node.name)
        if isinstance(symbol, Variable | Value) and symbol in self.locals:
            return str(self.locals[symbol])
        if isinstance(symbol, types.Type):
            # wgpu tells an array of an alias from one of what it stands for, so a type must have one spelling.
            return spell(symbol)
        name = OWN + node.name if symbol else node.name
        return f"{name}<{self.listed(node.template, scope)}>" if node.template else name

    def _call(self, node: tree.Call, scope: Scope) -> str:
        name, symbol = node.callee.name, scope.lookup(node.callee.name)
        if isinstance(symbol, Signature):
            places: list[Place | None] = []
            arguments: list[str] = []
            for argument in node.arguments:
                reference = self.reference(argument, scope) if is_pointer(argument, scope) else None
                places.append(reference.place if reference else None)
                arguments += reference.arguments if reference else [self.write(argument, scope)]
            return f"{self._specialise(name, tuple(places))}({', '.join(arguments)})"
        if not symbol and name in _COUNTED:
            return f"counted_{name}()"
        if symbol or not node.arguments or not is_pointer(node.arguments[0], scope):
            return f"{self._name(node.callee, scope)}({self.listed(node.arguments, scope)})"
        reference = self.reference(node.arguments[0], scope)
        if name == "arrayLength":
            return f"at_run_time({self._accessors.array_length(reference.place)}u)"
        values = [self.write(argument, scope) for argument in node.arguments[1:]]
        return self._accessors.call(name, reference, scope.first_line + node.line, *values)


def is_pointer(node: tree.Expression, scope: Scope) -> bool:
    if isinstance(node, tree.Name):
        return isinstance(scope.type_of(node), types.Pointer)
    return isinstance(node, tree.Unary) and node.operator == "&"


def _of_value(description: str, text: str, kind: types.Type) -> Reference:
    return Reference(Place(description, "value", False, types.concrete(kind), types.concrete(kind)), text)


def _is_harmless(reference: Reference) -> bool:
    return reference.is_static and reference.place.space not in ("workgroup", "storage")
