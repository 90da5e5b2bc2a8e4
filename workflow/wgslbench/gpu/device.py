"""An open device: its pipelines and buffers, on any backend."""

import pkgutil
from collections.abc import Collection, Iterable, Iterator
from functools import cache

import numpy as np

from wgslbench.dawn.dispatches import pipeline_key
from wgslbench.errors import UserError, unknown
from wgslbench.gpu import subgroups
from wgslbench.gpu.backend import PAGE_BYTES, TRANSFER_BYTES, Backend, Buffer, CompileError, Pass
from wgslbench.kernel.dtypes import to_bytes
from wgslbench.kernel.op import Array
from wgslbench.kernel.program import Binding, Shader, Step
from wgslbench.kernel.windows import whole_vectors
from wgslbench.worker.child import tell

__all__ = ["Buffer", "CompileError", "Device", "open_device"]

# Named, so that only the one in use is imported.
_BACKENDS = {
    "wgpu": "wgslbench.gpu.wgpu_backend:WgpuBackend",
    "dawn": "wgslbench.gpu.dawn_backend:open_backend",
    "browser": "wgslbench.gpu.browser:open_backend",
}
_PATTERN_BYTES = 4 * 2**20
_TOUCH = "@group(0) @binding(0) var<storage, read_write> word: u32; @compute @workgroup_size(1) fn main() { word++; }"


class Device:
    def __init__(self, backend: Backend, without: Collection[str] = ()) -> None:
        self.backend, self.info = backend, backend.info.without(without)
        if self.info.capabilities.subgroups and not subgroups.are_full(backend):
            tell("This device's subgroups are not full runs of consecutive threads, so plans are made without them.")
            self.info = self.info.without({"subgroups"})
        self._patterns: dict[int, Buffer] = {}

    def warm_up(self) -> None:
        """Make each call that a measurement needs, since wgpu's first uses add up to most of a second."""
        buffer = self.buffer(4)
        self.backend.copy(self.buffer(4), buffer, [(0, 4)])
        self.write(buffer, [np.zeros(1, np.uint32)])
        step = Step(Shader("touch", _TOUCH, (), ()), (Binding(0, "word", 0, 4, True),), (1, 1, 1))
        bound = self.backend.bind([step], {"word": buffer})
        self.backend.submit(self.backend.encode([Pass(bound, timed=self.info.timestamps)]))
        self.read_all(buffer, 4)
        self.wait()
        buffer.destroy()

    def pipeline(self, step: Step, number: int = 0) -> None:
        """Compile a program's step number `number`, unless that was done before."""
        if error := self.backend.compile([step])[0]:
            raise CompileError(str(error), number, error.line)

    def compile_ahead(self, steps: Iterable[Step]) -> None:
        """Compile many steps side by side. Their errors wait for `pipeline`."""
        self.backend.compile(list({pipeline_key(step): step for step in steps}.values()))

    def buffer(self, nbytes: int) -> Buffer:
        limit = whole_vectors(self.info.capabilities.max_buffer_bytes)
        return self.backend.buffer(min(nbytes + -nbytes % PAGE_BYTES, limit))

    def wait(self) -> None:
        self.backend.wait()

    def fill(self, buffer: Buffer, byte: int, start: int = 0) -> None:
        if byte not in self._patterns:
            self._patterns[byte] = self.buffer(_PATTERN_BYTES)
            self.write(self._patterns[byte], [np.full(_PATTERN_BYTES, byte, np.uint8)])
        offsets = range(start, buffer.size, _PATTERN_BYTES)
        spans = [(offset, min(_PATTERN_BYTES, buffer.size - offset)) for offset in offsets]
        self.backend.copy(self._patterns[byte], buffer, spans)

    def write(self, buffer: Buffer, blocks: Iterable[Array]) -> None:
        """Every block but the last must be a whole number of words."""
        offset = 0
        for block in blocks:
            data = to_bytes(block)
            for start in range(0, data.size, TRANSFER_BYTES):
                piece = data[start : start + TRANSFER_BYTES]
                self.backend.write(buffer, offset, np.pad(piece, (0, -piece.size % 4)) if piece.size % 4 else piece)
                offset += piece.size

    def read(self, buffer: Buffer, nbytes: int) -> Iterator[Array]:
        """The first `nbytes`, a whole number of words, in pieces. Each is valid until the next is asked for."""
        for offset in range(0, nbytes, TRANSFER_BYTES):
            with self.backend.read(buffer, offset, min(TRANSFER_BYTES, nbytes - offset)) as piece:
                yield piece

    def read_all(self, buffer: Buffer, nbytes: int) -> Array:
        return self.read_into(buffer, np.empty(nbytes + -nbytes % 4, np.uint8))[:nbytes]

    def read_into(self, buffer: Buffer, data: Array) -> Array:
        """Fill `data`, whose bytes are a whole number of words."""
        for index, piece in enumerate(self.read(buffer, data.size)):
            data[index * TRANSFER_BYTES :][: piece.size] = piece
        return data


def open_device(adapter_text: str = "", without: frozenset[str] = frozenset(), runtime: str = "wgpu") -> Device:
    """The same device for the same request, however its arguments are spelled."""
    return _open(adapter_text, without, runtime)


@cache
def _open(adapter_text: str, without: frozenset[str], runtime: str) -> Device:
    if runtime not in _BACKENDS:
        raise UserError(unknown("runtime", runtime, _BACKENDS))
    return Device(pkgutil.resolve_name(_BACKENDS[runtime])(adapter_text), without)
