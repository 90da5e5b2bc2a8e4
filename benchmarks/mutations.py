"""The ways to break a program: delete a barrier, or loosen a bounds guard by one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from wgslbench import wgsl
from wgslbench.kernel import TensorType
from wgslbench.kernel.program import Binding, Program, Step
from wgslbench.wgsl import tree, uses

_BARRIER = re.compile(r"\b(workgroup|storage)Barrier\(\);")
_ADMITTING, _EXCLUDING = re.compile(r"(?<=\s)<=?(?=\s)"), re.compile(r"(?<=\s)>=?(?=\s)")
_CONDITION = re.compile(r"(?<=\bif\b)[^{]+(?=\{)|(?<=;)[^;]+(?=;)")
# The scratch of a probe. It has a word for each mutation, which becomes 1 if that would have changed the run.
REACHED = "reached_mutations"
_PROBE_BINDING = 99
_PROBE = f"""
@group(0) @binding({_PROBE_BINDING}) var<storage, read_write> {REACHED}: array<u32>;
fn note_mutation(number: u32, matters: bool) -> bool {{
    if matters {{ {REACHED}[number] = 1u; }}
    return true;
}}
"""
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


def mutations(program: Program) -> list[Mutation]:
    return sorted({mutation for step in program.steps for mutation, _, _ in _places(step)})


def mutate(program: Program, mutation: Mutation) -> Program:
    steps = []
    for step in program.steps:
        lines = step.shader.code.split("\n")
        for index, found in {index: found for other, index, found in _places(step) if other == mutation}.items():
            lines[index] = _mutated(found, 0, len(found.string))
        steps.append(_with_lines(step, lines))
    return replace(program, steps=tuple(steps))


def probe(program: Program) -> Program:
    """It runs as the program does, and notes each barrier that it passes and each guard that it meets at its bound."""
    numbers, steps = {mutation: number for number, mutation in enumerate(mutations(program))}, []
    reached = TensorType((len(numbers) + 1,), "uint32")
    for step in program.steps:
        lines, notes = step.shader.code.split("\n"), defaultdict[tuple[int, int], str](str)
        for (mutation, index), found in {place[:2]: place[2] for place in _places(step)}.items():
            call = f"note_mutation({numbers[mutation]}u, "
            if mutation.is_barrier:
                notes[index, found.start()] += f"_ = {call}true); "
                continue
            condition = next(each for each in _CONDITION.finditer(found.string) if each.end() > found.start())
            test = f"{call}({condition[0]}) != ({_mutated(found, *condition.span())}))"
            notes[index, condition.start()] += f" {test} && ("
            notes[index, condition.end()] += ")"
        for (index, column), text in sorted(notes.items(), reverse=True):
            lines[index] = lines[index][:column] + text + lines[index][column:]
        binding = Binding(_PROBE_BINDING, REACHED, 0, reached.nbytes, True)
        steps.append(replace(_with_lines(step, [*lines, _PROBE]), bindings=(*step.bindings, binding)))
    return Program(tuple(steps), program.scratch | {REACHED: reached})


def _mutated(found: re.Match[str], start: int, end: int) -> str:
    """That part of its line."""
    return found.string[start : found.start()] + _LOOSER.get(found[0], "") + found.string[found.end() : end]


def _with_lines(step: Step, lines: list[str]) -> Step:
    return replace(step, shader=replace(step.shader, code="\n".join(lines)))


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
