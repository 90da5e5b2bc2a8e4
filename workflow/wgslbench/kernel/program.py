"""A program is one point's plain WGSL, bindings and launches. It is the unit that is cached, measured and exported."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

import xxhash

from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.expressions import Piecewise, Sizes
from wgslbench.kernel.op import TensorType
from wgslbench.kernel.symbolic import least
from wgslbench.kernel.windows import padded, whole_vectors

# Bound after each buffer's data, so that a write past the end lands where the checker sees it.
GUARD_BYTES = 1024


@dataclass(frozen=True)
class Shader:
    name: str
    code: str
    """Without comments and blank lines, so that editing those changes no cache key."""
    origins: tuple[str, ...]
    """`file:line` for each line of `code`."""
    files: tuple[str, ...]


@dataclass(frozen=True)
class Binding:
    """Bytes of an input, an output or scratch, as a storage variable."""

    index: int
    buffer: str
    offset: int
    size: int
    writable: bool
    group: int = 0


@dataclass(frozen=True)
class Uniform:
    """The contents of a uniform variable, packed by WGSL's layout rules."""

    index: int
    words: tuple[int, ...]
    group: int = 0


@dataclass(frozen=True)
class Step:
    """One dispatch."""

    shader: Shader
    bindings: tuple[Binding, ...]
    workgroups: tuple[int, int, int]
    entry_point: str | None = None
    """None where the shader has only one."""
    uniforms: tuple[Uniform, ...] = ()
    overrides: dict[str, float] = field(default_factory=dict)
    """Pipeline constants, keyed as WebGPU wants them: by `@id` where there is one, else by name."""
    label: str = ""


@dataclass(frozen=True)
class Family:
    """How a program serves the other sizes of its bucket."""

    numbers: Piecewise
    """The program's `numbers`, and then the extents of the outputs."""
    checks: tuple[dict[str, int], ...]
    """The sizes at which it is checked."""
    timed: int
    """A winner is timed at this many of the first checks, which lead from the least sizes to the greatest."""


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]
    scratch: dict[str, TensorType]
    version: Literal[1] = 1
    family: Family | None = None

    @property
    def digest(self) -> str:
        """Equal for programs that do the same on the device, whatever their sources and labels are called."""
        steps = [
            (step.shader.code, step.bindings, step.workgroups, step.entry_point, step.uniforms, step.overrides)
            for step in self.steps
        ]
        # A family counts by what is run of it, however its expressions are written.
        checked = self.family and (
            self.family.timed,
            [(each, self.family.numbers.at(each)) for each in self.family.checks],
        )
        return xxhash.xxh3_64_hexdigest(repr((self.version, steps, self.scratch, checked)).encode())

    @property
    def numbers(self) -> list[int]:
        """All that may differ between the programs of a family, in the order that dawn/js/ranges.mjs knows too."""
        found: list[int] = []
        for step in self.steps:
            found += step.workgroups
            found += (number for item in step.bindings for number in (item.offset, item.size))
            found += (word for item in step.uniforms for word in item.words)
        return found + [extent for tensor in self.scratch.values() for extent in tensor.shape]

    def with_numbers(self, numbers: Iterable[int]) -> "Program":
        rest = iter(numbers)
        steps = [
            replace(
                step,
                workgroups=(next(rest), next(rest), next(rest)),
                bindings=tuple(replace(item, offset=next(rest), size=next(rest)) for item in step.bindings),
                uniforms=tuple(replace(item, words=tuple(islice(rest, len(item.words)))) for item in step.uniforms),
            )
            for step in self.steps
        ]
        scratch = {
            name: replace(item, shape=tuple(islice(rest, len(item.shape)))) for name, item in self.scratch.items()
        }
        return Program(tuple(steps), scratch)

    def at(self, sizes: Sizes) -> "Program":
        """Its family's program for other sizes of the bucket."""
        numbers = self.family.numbers.at(sizes) if self.family else None
        assert numbers is not None
        return self.with_numbers(numbers)

    @property
    def files(self) -> list[str]:
        return sorted({file for step in self.steps for file in step.shader.files})

    def origin(self, step: int, line: int | None) -> str:
        """`file:line` in the sources, for a line of a step's plain WGSL."""
        shader = self.steps[step].shader
        return shader.origins[min(line, len(shader.origins)) - 1] if line else shader.name


def buffer_bytes(tensor: TensorType, capabilities: Capabilities) -> int:
    """What to allocate for a tensor: its data, padding and guard."""
    return least(padded(tensor.nbytes) + GUARD_BYTES, whole_vectors(capabilities.max_buffer_bytes))
