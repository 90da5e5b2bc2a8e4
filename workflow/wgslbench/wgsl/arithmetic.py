"""WGSL's operators and built-in functions on constants.

A scalar, vector or matrix is a NumPy array whose dtype stands for its type. An array is a list, and a struct a dict.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from wgslbench.wgsl import types
from wgslbench.wgsl.types import Type

Constant = Any
MAX_BYTES = 2**18
SUFFIXES = {"i": types.I32, "u": types.U32, "f": types.F32, "h": types.F16}


def literal_type(text: str) -> types.Scalar:
    if text in ("true", "false"):
        return types.BOOL
    lower = text.lower()
    is_hex = lower.startswith("0x")
    if text[-1] in "iuh" or (text[-1] == "f" and (not is_hex or "p" in lower)):
        return SUFFIXES[text[-1]]
    return types.ABSTRACT_FLOAT if "." in text or ("p" if is_hex else "e") in lower else types.ABSTRACT_INT


def literal(text: str) -> Constant:
    kind = literal_type(text)
    if kind == types.BOOL:
        return np.bool_(text == "true")
    digits = text[:-1] if kind in SUFFIXES.values() else text
    if kind.dtype.kind != "f":
        return kind.dtype.type(int(digits, 0))
    return kind.dtype.type(float.fromhex(digits) if "x" in digits.lower() else float(digits))


def construct(kind: Type, arguments: list[Constant]) -> Constant:
    """A value of that type from its parts, from a value to convert, or from nothing."""
    if kind.size > MAX_BYTES:
        raise ValueError(f"it has more than {MAX_BYTES:,} bytes")
    if isinstance(kind, types.Struct):
        parts = arguments or [construct(member.type, []) for member in kind.members]
        return {member.name: convert(member.type, part) for member, part in zip(kind.members, parts, strict=True)}
    if isinstance(kind, types.Array):
        return [convert(kind.element, part) for part in arguments] or [construct(kind.element, [])] * (kind.count or 0)
    scalar = types.scalar_of(kind)
    if not isinstance(scalar, types.Scalar):
        raise TypeError(f"{kind} has no constants")
    shape = []
    while isinstance(kind, types.Vector | types.Matrix):
        shape.append(kind.count)
        kind = kind.element
    flat = np.concatenate([np.ravel(part).astype(scalar.dtype) for part in arguments or [0]])
    return (np.full(shape, flat[0]) if flat.size == 1 else flat.reshape(shape))[()]


def convert(kind: Type, value: Constant) -> Constant:
    if isinstance(kind, types.Struct):
        return value
    return construct(kind, value if isinstance(kind, types.Array) else [value])


def apply(name: str, *operands: Constant) -> Constant:
    """An operator or a built-in function. Raises KeyError for one that has no constant result here."""
    if name in ("<<", ">>"):
        return _SHIFTS[name](operands[0], operands[1].astype(operands[0].dtype))
    alike = 2 if name == "select" else _ALIKE.get(name, len(operands))
    dtype = max((part.dtype for part in operands[:alike]), key=lambda item: (item.itemsize < 8, item.kind == "f"))
    if name in _FLOAT_FUNCTIONS and dtype.kind != "f":
        dtype = np.dtype(np.float64)
    function = _PREFIXES[name] if len(operands) == 1 and name in _PREFIXES else _FUNCTIONS[name]
    return function(*(part.astype(dtype) for part in operands[:alike]), *operands[alike:])


def _divide(a: Constant, b: Constant) -> Constant:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _multiply(a: Constant, b: Constant) -> Constant:
    # A matrix is held as its columns, which is its transpose.
    return b @ a if a.ndim and b.ndim and a.ndim + b.ndim > 2 else a * b


def _on_bits(function: Callable[..., int]) -> Callable[..., Constant]:
    """Lift a function of a 32-bit word, and of plain integers, to vectors."""

    def lifted(value: Constant, *others: Constant) -> Constant:
        dtype = np.int32 if value.dtype == np.int64 else value.dtype
        each = np.frompyfunc(lambda *words: function(*(int(word) % 2**32 for word in words)), 1 + len(others), 1)
        return np.asarray(each(value, *others), np.int64).astype(dtype)[()]

    return lifted


def _extract_bits(value: Constant, offset: Constant, count: Constant) -> Constant:
    word = value.astype(np.int32 if value.dtype == np.int64 else value.dtype)
    return word << (32 - int(offset) - int(count)) >> (32 - int(count)) if count else word * 0


def _insert_bits(word: int, new: int, offset: int, count: int) -> int:
    mask = (1 << min(count, 32)) - 1 << min(offset, 32)
    return word & ~mask | new << min(offset, 32) & mask


_SHIFTS = {"<<": operator.lshift, ">>": operator.rshift}
_PREFIXES: dict[str, Callable[..., Constant]] = {"-": operator.neg, "!": operator.invert, "~": operator.invert}
# How many of the first operands have one type, where not all do.
_ALIKE = {"extractBits": 1, "insertBits": 2, "ldexp": 1}
_SAME_IN_NUMPY = "ceil floor round trunc sqrt exp exp2 log log2 sin cos tan sinh cosh tanh degrees radians ldexp cross"
_FLOAT_FUNCTIONS: dict[str, Callable[..., Constant]] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "pow": np.power,
    "inverseSqrt": lambda a: 1 / np.sqrt(a),
    "fract": lambda a: a - np.floor(a),
    "saturate": lambda a: np.clip(a, 0, 1),
    "step": lambda edge, a: (edge <= a).astype(a.dtype),
    "fma": lambda a, b, c: a * b + c,
    "mix": lambda a, b, share: a * (1 - share) + b * share,
    "length": np.linalg.norm,
    "distance": lambda a, b: np.linalg.norm(a - b),
    "normalize": lambda a: a / np.linalg.norm(a),
    "determinant": np.linalg.det,
    "transpose": np.transpose,
}
_FUNCTIONS: dict[str, Callable[..., Constant]] = {
    **_FLOAT_FUNCTIONS,
    "+": operator.add,
    "-": operator.sub,
    "*": _multiply,
    "/": _divide,
    "%": np.fmod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "abs": np.abs,
    "sign": np.sign,
    "min": np.minimum,
    "max": np.maximum,
    "clamp": np.clip,
    "dot": np.dot,
    "all": np.all,
    "any": np.any,
    "select": lambda no, yes, condition: np.asarray(np.where(condition, yes, no))[()],
    "countOneBits": _on_bits(int.bit_count),
    "countLeadingZeros": _on_bits(lambda word: 32 - word.bit_length()),
    "countTrailingZeros": _on_bits(lambda word: (word & -word).bit_length() - 1 if word else 32),
    "firstTrailingBit": _on_bits(lambda word: (word & -word).bit_length() - 1),
    "firstLeadingBit": lambda a: _on_bits(lambda word: word.bit_length() - 1)(np.where(a < 0, ~a, a)),
    "reverseBits": _on_bits(lambda word: int(f"{word:032b}"[::-1], 2)),
    "extractBits": _extract_bits,
    "insertBits": _on_bits(_insert_bits),
}
