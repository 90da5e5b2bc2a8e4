"""Read from plain WGSL what it asks of a device. wgpu neither reports this nor enforces all of it."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache

from simpleeval import SimpleEval

from wgslbench.errors import UserError


def _word(word: str) -> str:
    """Like `\\bword`, but a pattern that begins with a literal is searched for many times faster."""
    return rf"{word}(?<!\w{word})"


_STORAGE = re.compile(r"(@(?:\w+\s*\([^)]*\)\s*@)*\w+\s*\([^)]*\)\s*)var\s*<\s*storage\s*(?:,\s*(\w+)\s*)?>\s*(\w+)")
_BINDING = re.compile(r"@binding\s*\(\s*(\d+)")
_CONSTANTS = [re.compile(_word(kind) + r"\s+(\w+)\s*(?::[^=;]+)?=([^;]+);") for kind in ("const", "override")]
_ALIAS = re.compile(_word("alias") + r"\s+(\w+)\s*=([^;]+);")
_STRUCT = re.compile(_word("struct") + r"\s+(\w+)\s*\{([^}]*)\}")
_SHARED = re.compile(r"var\s*<\s*workgroup\s*>\s*\w+\s*:([^;]+);")
_FEATURES = {
    "subgroups": [_word("subgroup") + r"[A-Z]\w*\s*\(", r"@builtin\s*\(\s*(num_)?subgroup"],
    "shader-f16": [_word("enable") + r"\s[^;]*\bf16\b"],
}
_WORKGROUP_SIZE = re.compile(r"@workgroup_size\s*\(((?:[^()]|\([^()]*\))*)\)")
_SCALAR_BYTES = {"f16": 2, "h": 2}


@dataclass(frozen=True)
class Variable:
    name: str
    binding: int
    writable: bool
    measures_length: bool
    """Whether the shader calls arrayLength on it."""


def storage_variables(code: str) -> list[Variable]:
    measured = re.findall(r"arrayLength\s*\(\s*&\s*(\w+)", code)
    return [
        Variable(name, int(binding[1]), access == "read_write", name in measured)
        for attributes, access, name in _STORAGE.findall(code)
        if (binding := _BINDING.search(attributes))
    ]


def features(code: str) -> set[str]:
    """Named as in the WebGPU specification."""
    return {feature for feature, patterns in _FEATURES.items() if any(re.search(sign, code) for sign in patterns)}


def for_browsers(code: str) -> str:
    """Add the directive that browsers require and wgpu rejects."""
    return f"enable subgroups;\n{code}" if "subgroups" in features(code) else code


class Declarations:
    """The constants and types of one shader."""

    def __init__(self, code: str) -> None:
        self._code = code
        self.constants = {name: value for pattern in _CONSTANTS for name, value in pattern.findall(code)}
        self.aliases = dict(_ALIAS.findall(code))
        self.structs = dict(_STRUCT.findall(code))
        functions = {"min": min, "max": max, "u32": int, "i32": int}
        self._evaluator = SimpleEval(names=lambda node: self.value(self.constants[node.id]), functions=functions)

    @property
    def workgroup_shape(self) -> tuple[int, ...]:
        found = _WORKGROUP_SIZE.search(self._code)
        return (*map(self.value, _split(found[1] if found else "")), 1, 1, 1)[:3]

    @property
    def workgroup_bytes(self) -> int:
        """As WebGPU counts them: each variable rounded up to 16."""
        return sum(_round_up(self.layout(kind)[0], 16) for kind in _SHARED.findall(self._code))

    def value(self, expression: str) -> int:
        try:
            return int(self._evaluator.eval(expression, _parsed(expression)))
        except Exception as error:
            raise UserError(f"cannot work out the size `{expression.strip()}`") from error

    def layout(self, kind: str) -> tuple[int, int]:
        """The size and alignment of a type."""
        kind = kind.strip()
        head, _, rest = kind.partition("<")
        head, parameters = head.strip(), _split(rest[:-1])
        if kind in self.aliases:
            return self.layout(self.aliases[kind])
        if kind in self.structs:
            size, align = 0, 1
            for member in _split(self.structs[kind]):
                member_size, member_align = self.layout(member.partition(":")[2])
                size, align = _round_up(size, member_align) + member_size, max(align, member_align)
            return _round_up(size, align), align
        if head == "array" and len(parameters) == 2:
            size, align = self.layout(parameters[0])
            return _round_up(size, align) * self.value(parameters[1]), align
        if shaped := re.fullmatch(r"(?:vec|mat(\d)x)(\d)(\w?)", head):
            scalar = self.layout(parameters[0] if parameters else shaped[3])[0]
            align = scalar * _round_up(int(shaped[2]), 2)
            return (int(shaped[1]) * align if shaped[1] else scalar * int(shaped[2])), align
        return _SCALAR_BYTES.get(kind, 4), _SCALAR_BYTES.get(kind, 4)


@lru_cache(maxsize=4096)
def _parsed(expression: str) -> ast.AST:
    python = re.sub(r"\b(0x[\da-fA-F]+|\d+)[iu]\b", r"\1", " ".join(expression.split())).replace("/", "//")
    return ast.parse(python).body[0]


def _split(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    parts, depth, start = [], 0, 0
    for token in re.finditer(r"<<|[<(>),]", text):
        depth += (token[0] in ("<", "(")) - (token[0] in (">", ")"))
        if token[0] == "," and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [part for part in (*parts, text[start:]) if part.strip()]


def _round_up(value: int, multiple: int) -> int:
    return value + -value % multiple
