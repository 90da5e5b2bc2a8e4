"""The ways to break a program: delete a barrier, or loosen a bounds guard by one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from wgslbench import wgsl
from wgslbench.kernel.program import Program, Step
from wgslbench.wgsl import tree, uses

_BARRIER = re.compile(r"\b(workgroup|storage)Barrier\(\);")
_ADMITTING, _EXCLUDING = re.compile(r"(?<=\s)<=?(?=\s)"), re.compile(r"(?<=\s)>=?(?=\s)")
# In place of a barrier, this fails wherever it is reached.
PROBE = "{ var probe = array(0); let past = probe[0] + 1; probe[past] = 1; }"
_LOOSER = {"<": "<=", "<=": "<= 1 +", ">=": ">", ">": "> 1 +"}


@dataclass(frozen=True, order=True)
class Mutation:
    """Of the `number`th such thing on a line of the sources, wherever a template repeats that line."""

    file: str
    line: int
    old: str
    number: int

    @property
    def is_barrier(self) -> bool:
        return self.old not in _LOOSER

    def __str__(self) -> str:
        change = "deleted" if self.is_barrier else f"number {self.number + 1} loosened"
        return f"{self.file}:{self.line}: `{self.old}` {change}"


def mutations(program: Program) -> set[Mutation]:
    return {mutation for step in program.steps for mutation, _, _ in _places(step)}


def mutate(program: Program, mutation: Mutation, barrier: str = "") -> Program:
    steps = []
    for step in program.steps:
        lines = step.shader.code.split("\n")
        for index, found in {index: found for other, index, found in _places(step) if other == mutation}.items():
            lines[index] = found.string[: found.start()] + _LOOSER.get(found[0], barrier) + found.string[found.end() :]
        steps.append(replace(step, shader=replace(step.shader, code="\n".join(lines))))
    return replace(program, steps=tuple(steps))


def _places(step: Step) -> Iterator[tuple[Mutation, int, re.Match[str]]]:
    """Each mutation, with the index of a line of the plain WGSL and the text there."""
    entry, lines = wgsl.parse(step.shader.code).entry_point(step.entry_point), step.shader.code.split("\n")
    memory = entry.reaching({variable.name for variable in entry.variables("workgroup", "storage")})
    for item in entry.used.values():
        for node in tree.walk(item.node):
            if pattern := _pattern(node, memory):
                index = item.line + node.line - 1
                file, _, line = step.shader.origins[index].rpartition(":")
                for number, found in enumerate(pattern.finditer(lines[index])):
                    yield Mutation(file, int(line), found[0], number), index, found


def _pattern(node: tree.Node, memory: set[str]) -> re.Pattern[str] | None:
    """A guard is a `<` that admits to code that touches shared memory, or a `>=` before a jump past it."""
    if isinstance(node, tree.Call) and node.callee.name.endswith("Barrier"):
        return _BARRIER
    if not (isinstance(node, tree.If) or (isinstance(node, tree.For) and node.start)):
        return None
    body = node.then if isinstance(node, tree.If) else node.body
    if body.statements and isinstance(first := body.statements[0], tree.Keyword) and first.value is None:
        return _EXCLUDING
    return None if memory.isdisjoint(uses.names_in(body)) else _ADMITTING
