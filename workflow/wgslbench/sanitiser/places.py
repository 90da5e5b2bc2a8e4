"""References, with every pointer resolved: a variable, and a path of members and indices into it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from wgslbench.wgsl import types
from wgslbench.wgsl.scope import component
from wgslbench.wgsl.types import Type

# Before each of the shader's own module-scope names, so that none hides a built-in or one of the sanitiser's.
OWN = "own_"


def spell(kind: Type) -> str:
    """The type's WGSL in the instrumented shader."""
    if isinstance(kind, types.Array):
        return f"array<{spell(kind.element)}, {kind.count}>" if kind.count else f"array<{spell(kind.element)}>"
    return OWN + kind.name if isinstance(kind, types.Struct) else str(kind)


@dataclass(frozen=True)
class Dimension:
    """What one index of a path runs over."""

    text: str
    """For messages, with `_` for the indices before it."""
    count: int | None
    stride: int


@dataclass(frozen=True)
class Place:
    """A reference without the values of its indices."""

    variable: str
    space: str
    """An address space, or "value" for what a `let`, a `const`, a parameter or a call holds."""
    is_global: bool
    root: Type
    type: Type
    path: str = ""
    """WGSL with `{}` for each index."""
    dimensions: tuple[Dimension, ...] = ()
    offset: int = 0
    """In bytes, where all indices are 0."""
    swizzle: str = ""

    @property
    def text(self) -> str:
        return self.variable + self.path.replace("{}", "_")

    @property
    def parts(self) -> list[tuple[int, Type]]:
        """The offset and type of each run of bytes that it covers."""
        if isinstance(self.type, types.Vector) and self.swizzle:
            return [(component(letter) * self.type.stride, self.type.element) for letter in self.swizzle]
        return [(0, self.type)]

    @property
    def span(self) -> int:
        """The bytes from its offset to the end of its last part."""
        return max(offset + kind.size for offset, kind in self.parts)

    def element(self) -> Place:
        assert isinstance(self.type, types.Indexable)
        dimensions = (*self.dimensions, Dimension(self.text, self.type.count, self.type.stride))
        return replace(self, type=self.type.element, path=self.path + "[{}]", dimensions=dimensions)

    def member(self, name: str, kind: Type) -> Place:
        place = replace(self, type=kind, path=f"{self.path}.{name}")
        if isinstance(self.type, types.Struct) and (member := self.type.member(name)):
            return replace(place, offset=self.offset + member.offset)
        if isinstance(kind, types.Vector):
            return replace(place, swizzle=name)
        return replace(place, offset=self.offset + component(name) * kind.size)


@dataclass(frozen=True)
class Reference:
    place: Place
    root: str
    """WGSL for the variable or value."""
    indices: tuple[str, ...] = ()
    """WGSL, each of type u32."""
    is_static: bool = True
    """Whether all indices are constants within their arrays."""

    @property
    def text(self) -> str:
        return self.root + self.place.path.format(*self.indices)

    @property
    def arguments(self) -> list[str]:
        """What to pass to a function that takes this place."""
        if self.place.is_global:
            return list(self.indices)
        return [self.root if self.place.space == "value" else f"&{self.root}", *self.indices]


def as_parameters(place: Place, name: str) -> tuple[list[str], Reference]:
    """The parameters through which a function takes a place, and the reference that they give inside it."""
    indices = tuple(f"{name}_{number}" for number in range(len(place.dimensions)))
    parameters, root = [f"{index}: u32" for index in indices], OWN + place.variable
    if not place.is_global:
        is_value, kind = place.space == "value", spell(place.root)
        parameters.insert(0, f"{name}: {kind}" if is_value else f"{name}: ptr<function, {kind}>")
        root = name if is_value else f"(*{name})"
    return parameters, Reference(place, root, indices, is_static=not indices)


def name_at(variable: str, kind: Type, offset: int) -> str:
    """WGSL for the scalar at that byte of a variable."""
    if isinstance(kind, types.Struct):
        member = [member for member in kind.members if member.offset <= offset][-1]
        return name_at(f"{variable}.{member.name}", member.type, offset - member.offset)
    if isinstance(kind, types.Indexable):
        return name_at(f"{variable}[{offset // kind.stride}]", kind.element, offset % kind.stride)
    return variable
