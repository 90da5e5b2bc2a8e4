"""WGSL's types and their layout in memory. `str` of a type is its WGSL."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

# In the order in which they convert: the first two are the types of literals without a suffix.
DTYPES = {
    "abstract-int": "int64",
    "abstract-float": "float64",
    "i32": "int32",
    "u32": "uint32",
    "f32": "float32",
    "f16": "float16",
    "bool": "bool",
}


def round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


@dataclass(frozen=True)
class Scalar:
    name: str

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(DTYPES[self.name])

    @property
    def size(self) -> int:
        return 2 if self.name == "f16" else 4

    align = size

    def __str__(self) -> str:
        return self.name


ABSTRACT_INT, ABSTRACT_FLOAT, I32, U32, F32, F16, BOOL = map(Scalar, DTYPES)


@dataclass(frozen=True)
class Atomic:
    element: Type
    size = align = 4

    def __str__(self) -> str:
        return f"atomic<{self.element}>"


@dataclass(frozen=True)
class _Repeated:
    element: Type

    @cached_property
    def stride(self) -> int:
        return round_up(self.element.size, self.element.align)


@dataclass(frozen=True)
class Vector(_Repeated):
    count: int

    @property
    def size(self) -> int:
        return self.count * self.stride

    @property
    def align(self) -> int:
        return round_up(self.count, 2) * self.stride

    def __str__(self) -> str:
        return f"vec{self.count}<{self.element}>"


@dataclass(frozen=True)
class Matrix(_Repeated):
    """`count` columns."""

    element: Vector
    count: int

    @property
    def size(self) -> int:
        return self.count * self.stride

    @property
    def align(self) -> int:
        return self.element.align

    def __str__(self) -> str:
        return f"mat{self.count}x{self.element.count}<{self.element.element}>"


@dataclass(frozen=True)
class Array(_Repeated):
    """With no `count` it is sized at run time, and `size` is that of one element."""

    count: int | None

    @property
    def size(self) -> int:
        return (self.count or 1) * self.stride

    @cached_property
    def align(self) -> int:
        return self.element.align

    def __str__(self) -> str:
        return f"array<{self.element}, {self.count}>" if self.count else f"array<{self.element}>"


@dataclass(frozen=True)
class Member:
    name: str
    type: Type
    offset: int


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[Member, ...]
    size: int
    align: int

    def member(self, name: str) -> Member | None:
        return next((member for member in self.members if member.name == name), None)

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Pointer:
    space: str
    target: Type
    size = align = 1


@dataclass(frozen=True)
class Opaque:
    """A texture or a sampler, or what a call to a function without a result gives."""

    name: str
    size = align = 1

    def __str__(self) -> str:
        return self.name


Type = Scalar | Atomic | Vector | Matrix | Array | Struct | Pointer | Opaque
Indexable = Vector | Matrix | Array


def scalar_of(kind: Type) -> Type:
    """What vectors, matrices and arrays are made of in the end."""
    return scalar_of(kind.element) if isinstance(kind, Indexable) else kind


def with_scalar(kind: Type, scalar: Type) -> Type:
    if isinstance(kind, Indexable):
        return replace(kind, element=with_scalar(kind.element, scalar))  # type: ignore[arg-type]
    return scalar


def concrete(kind: Type) -> Type:
    """The type that a `let` or `var` gives to a value."""
    scalar = scalar_of(kind)
    return with_scalar(kind, I32 if scalar == ABSTRACT_INT else F32 if scalar == ABSTRACT_FLOAT else scalar)


def common_scalar(kinds: list[Type]) -> Type:
    """The scalar type to which all these convert."""
    return max(map(scalar_of, kinds), key=lambda scalar: (scalar != ABSTRACT_INT) + (scalar != ABSTRACT_FLOAT) / 2)


def is_runtime_sized(kind: Type) -> bool:
    if isinstance(kind, Struct):
        return is_runtime_sized(kind.members[-1].type)
    return isinstance(kind, Array) and kind.count is None
