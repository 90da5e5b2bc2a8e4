"""The types that WGSL's operators and built-in functions give."""

import re
from typing import TypeGuard

from wgslbench.wgsl.types import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    BOOL,
    F32,
    I32,
    U32,
    Atomic,
    Matrix,
    Member,
    Opaque,
    Pointer,
    Struct,
    Type,
    Vector,
    common_scalar,
    concrete,
    scalar_of,
    with_scalar,
)

NOTHING = Opaque("nothing")
# These order the accesses to workgroup memory.
BARRIERS = ("workgroupBarrier", "workgroupUniformLoad")
COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_SUBGROUP = """Add All And Any Ballot Broadcast BroadcastFirst Elect ExclusiveAdd ExclusiveMul InclusiveAdd InclusiveMul
    Max Min Mul Or Shuffle ShuffleDown ShuffleUp ShuffleXor Xor Barrier"""
SUBGROUP_FUNCTIONS = frozenset(
    [f"subgroup{name}" for name in _SUBGROUP.split()]
    + [f"quad{name}" for name in ("Broadcast", "SwapDiagonal", "SwapX", "SwapY")]
)

_FIXED: dict[str, Type] = {
    **dict.fromkeys(("all", "any", "subgroupAll", "subgroupAny", "subgroupElect"), BOOL),
    **dict.fromkeys(("arrayLength", "dot4U8Packed"), U32),
    **dict.fromkeys(("subgroupBallot", "unpack4xU8"), Vector(U32, 4)),
    **dict.fromkeys(("unpack4x8snorm", "unpack4x8unorm"), Vector(F32, 4)),
    **dict.fromkeys(("unpack2x16snorm", "unpack2x16unorm", "unpack2x16float"), Vector(F32, 2)),
    "unpack4xI8": Vector(I32, 4),
    "dot4I8Packed": I32,
}
# No name in a shader may begin so.
_RESERVED = "__"
_LIKE_THE_FIRST = ("extractBits", "ldexp")
_ALSO_ON_INTEGERS = ("abs", "clamp", "dot", "max", "min", "select", "sign")


def operator_type(operator: str, left: Type, right: Type) -> Type:
    if operator in ("<<", ">>"):
        return left
    shape = left if isinstance(left, Vector | Matrix) else right
    if operator == "*" and isinstance(left, Matrix) and isinstance(right, Vector | Matrix):
        shape = Matrix(left.element, right.count) if isinstance(right, Matrix) else left.element
    elif isinstance(left, Vector) and isinstance(right, Matrix):
        shape = Vector(left.element, right.count)
    return with_scalar(shape, BOOL if operator in COMPARISONS else common_scalar([left, right]))


def function_type(name: str, arguments: list[Type]) -> Type:
    if name in _FIXED or name.startswith("pack"):
        return _FIXED.get(name, U32)
    if not arguments:
        return NOTHING
    first = arguments[0]
    if isinstance(first, Pointer):
        value = first.target.element if isinstance(first.target, Atomic) else first.target
        return _result(name, old_value=value, exchanged=BOOL) if name == "atomicCompareExchangeWeak" else value
    if name in _LIKE_THE_FIRST or name in SUBGROUP_FUNCTIONS or name.endswith(("Bit", "Bits", "Zeros")):
        return concrete(with_scalar(first, common_scalar(arguments[: 2 if name == "insertBits" else 1])))
    scalar = common_scalar(arguments[:2] if name == "select" else arguments)
    if scalar == ABSTRACT_INT and name not in _ALSO_ON_INTEGERS:
        scalar = ABSTRACT_FLOAT
    like = with_scalar(first, scalar)
    if name in ("dot", "length", "distance", "determinant"):
        return scalar_of(like)
    if name == "transpose" and isinstance(like, Matrix):
        return Matrix(Vector(scalar, like.count), like.element.count)
    if name == "frexp":
        return _result(name, fract=like, exp=with_scalar(like, I32))
    return _result(name, fract=like, whole=like) if name == "modf" else like


def _result(function: str, **members: Type) -> Struct:
    """These structs have no name that a shader could write, and never lie in memory that threads share."""
    fields = tuple(Member(name, concrete(kind), 0) for name, kind in members.items())
    variant = re.sub(r"\W", "", str(fields[0].type))
    return Struct(f"{_RESERVED}{function}_result_{variant}", fields, 1, 1)


def is_result(kind: Type) -> TypeGuard[Struct]:
    """Whether it is a struct that a built-in function gives."""
    return isinstance(kind, Struct) and kind.name.startswith(_RESERVED)
