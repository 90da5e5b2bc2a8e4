"""A program is one point's plain WGSL, bindings and launches. It is the unit that is cached, measured and exported."""

from dataclasses import dataclass, field
from typing import Literal

import xxhash

from wgslbench.kernel.capabilities import Capabilities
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
class Program:
    steps: tuple[Step, ...]
    scratch: dict[str, TensorType]
    version: Literal[1] = 1

    @property
    def digest(self) -> str:
        """Equal for programs that do the same on the device, whatever their sources and labels are called."""
        steps = [
            (step.shader.code, step.bindings, step.workgroups, step.entry_point, step.uniforms, step.overrides)
            for step in self.steps
        ]
        return xxhash.xxh3_64_hexdigest(repr((self.version, steps, self.scratch)).encode())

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
