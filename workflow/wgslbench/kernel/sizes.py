"""Declare `sizes` for a shader: as a constant for a fixed shape, and as a uniform for a range."""

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from wgslbench import wgsl
from wgslbench.errors import unknown
from wgslbench.kernel.program import Shader, Step
from wgslbench.kernel.symbolic import plain, whole
from wgslbench.wgsl import tree

SIZES = "sizes"
_STRUCT = "DispatchSizes"
_MEMBER = re.compile(rf"(?<![\w.]){SIZES}[ \t]*\.[ \t]*(\w+)")
_DECLARED = re.compile(rf"struct {_STRUCT} {{ (.*) }}\n@group\(0\) @binding\((\d+)\)")
_DECLARATION = re.compile(rf"\b(let|var|const)\s+{SIZES}\b|\b{SIZES}\s*:")


def used_sizes(shader: Shader, own: Mapping[str, Any], of_launch: Mapping[str, int]) -> dict[str, int]:
    """Those of a dispatch's and its launch's that the shader reads, in the order of their members. Raises WgslError."""
    for name in own.keys() & of_launch.keys():
        raise wgsl.WgslError(f"sizes: the harness gives {name} itself, so choose another name")
    if own and SIZES in (module := wgsl.parse(shader.code)).named:
        raise wgsl.WgslError("sizes: the harness declares `sizes`, so the shader must not", module.named[SIZES].line)
    given, used = {**own, **of_launch}, {}
    for name, line in _members(shader.code).items():
        if name in given:
            used[name] = _u32(name, given[name], line)
        elif _is_read(shader.code, line):
            raise wgsl.WgslError(f"sizes: {unknown('size', name, given)}", line)
    return used


def declare(shader: Shader, sizes: Mapping[str, int], is_uniform: bool) -> Shader:
    """The declarations go last, so that no line moves."""
    if not sizes:
        return shader
    if is_uniform:
        variable = f"@group(0) @binding({_free_binding(shader.code)}) var<uniform> {SIZES}: {_STRUCT};"
    else:
        variable = f"const {SIZES} = {_STRUCT}({', '.join(f'{value}u' for value in sizes.values())});"
    struct = f"struct {_STRUCT} {{ {', '.join(f'{name}: u32' for name in sizes)} }}"
    origins = (*shader.origins, *[f"{shader.name}:1"] * 2)
    return replace(shader, code=f"{shader.code}{struct}\n{variable}\n", origins=origins)


def with_literals(step: Step, fixed: Mapping[tuple[int, int], Collection[int]]) -> Step:
    """Write in those sizes that never change, which the driver can then fold, as in a division.

    `fixed` has the places of such words for each uniform's group and binding.
    """
    declared = _DECLARED.search(code := step.shader.code)
    if not declared or len(_DECLARATION.findall(code)) > 1:
        return step
    place = 0, int(declared[2])
    words = next((item.words for item in step.uniforms if (item.group, item.index) == place), ())
    members = enumerate(zip(re.findall(r"(\w+):", declared[1]), words, strict=False))
    literals = {name: f"{word}u" for index, (name, word) in members if index in fixed[place]}
    return replace(step, shader=replace(step.shader, code=_MEMBER.sub(lambda use: literals.get(use[1], use[0]), code)))


@lru_cache(maxsize=512)
def _members(code: str) -> dict[str, int]:
    """What follows `sizes.`, with the first line that has it. None if the shader has a `sizes` of its own."""
    found: dict[str, int] = {}
    for match in _MEMBER.finditer(code):
        if match[1] not in found:
            found[match[1]] = code.count("\n", 0, match.start()) + 1
    return {} if found and SIZES in wgsl.parse(code).named else dict(sorted(found.items()))


def _is_read(code: str, line: int) -> bool:
    """Whether the harness's `sizes` is meant there, and not a local variable."""
    return bool([item for item in wgsl.parse(code).declarations if item.line <= line][-1].mentions([SIZES]))


@lru_cache(maxsize=512)
def _free_binding(code: str) -> int:
    """In group 0."""
    module, taken = wgsl.parse(code), set()
    names = wgsl.Names(module, {})
    for name, item in module.named.items():
        if isinstance(item.head, tree.Declare) and names.scope(name).integer_attribute(item.head, "group") == 0:
            taken.add(names.scope(name).integer_attribute(item.head, "binding"))
    return next(index for index in itertools.count() if index not in taken)


def _u32(name: str, value: Any, line: int) -> int:
    if not isinstance(plain(value), int) or not 0 <= value < 2**32:
        raise wgsl.WgslError(f"sizes: {name}: {value!r} does not fit in u32", line)
    return whole(value)
