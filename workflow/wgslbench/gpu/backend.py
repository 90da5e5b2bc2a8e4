"""What a runtime must offer: buffers, pipelines, batches with timestamps, and reads."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from wgslbench.errors import UserError
from wgslbench.kernel.op import Array
from wgslbench.kernel.program import Step
from wgslbench.store.devices import DeviceInfo

# Transfers go in pieces, so that staging never holds a second copy of a large tensor.
TRANSFER_BYTES = 16 * 2**20
MAX_TIMED_PASSES = 1024
# wgpu packs buffers end to end. After one of an odd size, the next would start inside a cache line, which makes
# some kernels half as fast. Browsers align buffers, and whole pages do so here.
PAGE_BYTES = 4096


class CompileError(UserError):
    """`line` counts in the plain WGSL of the program's step number `step`."""

    def __init__(self, message: str, step: int, line: int | None) -> None:
        super().__init__(message)
        self.step, self.line = step, line


class Buffer(Protocol):
    @property
    def size(self) -> int: ...

    def destroy(self) -> None: ...


@dataclass(frozen=True)
class Pass:
    """A compute pass that runs what `Backend.bind` gave `repeats` times, each dispatch waiting for the one before."""

    bound: Any
    repeats: int = 1
    timed: bool = False


class Backend(Protocol):
    info: DeviceInfo
    is_discrete: bool
    """Known to share neither cores nor memory with the CPU."""

    @property
    def tick_ns(self) -> float:
        """The unit of timestamps."""

    def buffer(self, size: int) -> Buffer: ...

    def write(self, buffer: Buffer, offset: int, data: Array) -> None:
        """`data` is whole words, and at most TRANSFER_BYTES."""

    def read(self, buffer: Buffer, offset: int, size: int) -> AbstractContextManager[Array]:
        """Whole words, and at most TRANSFER_BYTES. They are valid inside the context."""

    def copy(self, source: Buffer, destination: Buffer, spans: Sequence[tuple[int, int]]) -> None:
        """Copy the start of `source` to each offset and size in `destination`."""

    def compile(self, steps: Sequence[Step]) -> list[CompileError | None]:
        """Make the steps' pipelines side by side, and keep them."""

    def bind(self, steps: Sequence[Step], buffers: Mapping[str, Buffer]) -> Any:
        """The steps, which compile, ready to run on these buffers."""

    def encode(self, passes: Sequence[Pass]) -> Any:
        """Commands to submit once. At most MAX_TIMED_PASSES are timed."""

    def submit(self, commands: Any) -> None: ...

    def timestamps(self) -> Buffer:
        """Holds two 64-bit ticks for each timed pass of the latest commands: its beginning and its end."""

    def wait(self) -> None: ...

    def close(self) -> None: ...


def describe(info: DeviceInfo) -> str:
    """What `--config adapter=TEXT` looks in."""
    return info.label + " lavapipe" * ("llvmpipe" in info.adapter)
