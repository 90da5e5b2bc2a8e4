"""An open device: its pipelines and buffers."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native import _api

from wgslbench.errors import UserError
from wgslbench.gpu.adapter import find_adapter, identify
from wgslbench.kernel.op import Array
from wgslbench.kernel.program import Step
from wgslbench.kernel.windows import whole_vectors

# Transfers go in pieces, so that staging never holds a second copy of a large tensor.
TRANSFER_BYTES = 16 * 2**20
# wgpu packs buffers end to end. After one of an odd size, the next would start inside a cache line, which makes
# some kernels half as fast. Browsers align buffers, and whole pages do so here.
PAGE_BYTES = 4096
_STORAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST


class CompileError(UserError):
    """`line` counts in the plain WGSL of the program's step number `step`."""

    def __init__(self, message: str, step: int, line: int | None) -> None:
        super().__init__(message)
        self.step, self.line = step, line


class Device:
    def __init__(self, adapter_text: str, without: frozenset[str]) -> None:
        self._adapter = find_adapter(adapter_text)
        self.info = identify(self._adapter, without)
        self._compile = lru_cache(maxsize=512)(self._compile_uncached)
        self._patterns: dict[int, Any] = {}

    @cached_property
    def wgpu(self) -> Any:
        """Opened on first use: identifying the adapter is much quicker."""
        wanted = {
            "subgroup": self.info.capabilities.subgroups,
            "shader-f16": self.info.capabilities.shader_f16,
            "timestamp-query": self.info.timestamps,
        }
        return self._adapter.request_device_sync(required_features=[name for name in wanted if wanted[name]])

    @cached_property
    def tick_ns(self) -> float:
        return float(_api.libf.wgpuQueueGetTimestampPeriod(self.wgpu.queue._internal))

    def pipeline(self, step: Step, number: int = 0) -> tuple[Any, Any]:
        """The step's pipeline and bind group layout."""
        try:
            return self._compile(step.shader.code, tuple((item.index, item.writable) for item in step.bindings))
        except wgpu.GPUValidationError as error:
            raise _compile_error(str(error), number) from None

    def _compile_uncached(self, code: str, bindings: tuple[tuple[int, bool], ...]) -> tuple[Any, Any]:
        entries = [
            {
                "binding": index,
                "visibility": "COMPUTE",
                "buffer": {"type": "storage" if writable else "read-only-storage"},
            }
            for index, writable in bindings
        ]
        layout = self.wgpu.create_bind_group_layout(entries=entries)
        pipeline = self.wgpu.create_compute_pipeline(
            layout=self.wgpu.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={"module": self.wgpu.create_shader_module(code=code)},
        )
        return pipeline, layout

    def buffer(self, nbytes: int) -> Any:
        size = min(nbytes + -nbytes % PAGE_BYTES, whole_vectors(self.info.capabilities.max_buffer_bytes))
        return self.wgpu.create_buffer(size=size, usage=_STORAGE)

    def submit(self, encoder: Any) -> None:
        self.wgpu.queue.submit([encoder.finish()])

    def wait(self) -> None:
        self.wgpu._poll_wait()

    def fill(self, buffer: Any, byte: int, start: int = 0) -> None:
        if byte not in self._patterns:
            pattern = np.full(2**22, byte, np.uint8)
            self._patterns[byte] = self.wgpu.create_buffer_with_data(data=pattern, usage=_STORAGE)
        source, encoder = self._patterns[byte], self.wgpu.create_command_encoder()
        for offset in range(start, buffer.size, source.size):
            encoder.copy_buffer_to_buffer(source, 0, buffer, offset, min(source.size, buffer.size - offset))
        self.submit(encoder)

    def write(self, buffer: Any, blocks: Iterable[Array]) -> None:
        """Every block but the last must be a whole number of words."""
        offset = 0
        for block in blocks:
            data = np.ascontiguousarray(block).reshape(-1).view(np.uint8)
            for start in range(0, data.size, TRANSFER_BYTES):
                if offset:
                    self.wgpu.queue.submit([])
                    self.wait()
                piece = data[start : start + TRANSFER_BYTES]
                self.wgpu.queue.write_buffer(
                    buffer, offset, np.pad(piece, (0, -piece.size % 4)) if piece.size % 4 else piece
                )
                offset += piece.size

    def read(self, buffer: Any, nbytes: int) -> Iterator[Array]:
        """The first `nbytes`, a whole number of words, in pieces. Each is valid until the next is asked for."""
        for offset in range(0, nbytes, TRANSFER_BYTES):
            size = min(TRANSFER_BYTES, nbytes - offset)
            encoder = self.wgpu.create_command_encoder()
            encoder.copy_buffer_to_buffer(buffer, offset, self._staging, 0, size)
            self.submit(encoder)
            self._staging.map_sync("READ_NOSYNC", 0, size)
            try:
                yield np.frombuffer(self._staging.read_mapped(0, size, copy=False), np.uint8)
            finally:
                self._staging.unmap()

    def read_all(self, buffer: Any, nbytes: int) -> Array:
        return self.read_into(buffer, np.empty(nbytes + -nbytes % 4, np.uint8))[:nbytes]

    def read_into(self, buffer: Any, data: Array) -> Array:
        """Fill `data`, whose bytes are a whole number of words."""
        for index, piece in enumerate(self.read(buffer, data.size)):
            data[index * TRANSFER_BYTES :][: piece.size] = piece
        return data

    @cached_property
    def _staging(self) -> Any:
        return self.wgpu.create_buffer(size=TRANSFER_BYTES, usage=wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST)


_opened = cache(Device)


def open_device(adapter_text: str = "", without: frozenset[str] = frozenset()) -> Device:
    """The same device for the same request, however its arguments are spelled."""
    return _opened(adapter_text, without)


def _compile_error(report: str, step: int) -> CompileError:
    """Reduce the compiler's drawing of an error to its words and the line that it points at."""
    rows = [row.strip() for row in report.splitlines()]
    numbered = [re.match(r"(\d+) │ [│╭ ]*(.*)", row) for row in rows]
    pointed = [
        source for source, below in zip(numbered, rows[1:], strict=False) if source and re.match(r"│[│ ]*\^", below)
    ]
    source = next(iter(pointed or filter(None, numbered)), None)
    words = [
        re.sub(r"^(Shader '' |= )", "", row)
        for row, is_source in zip(rows, numbered, strict=True)
        if row and not is_source and not re.match(r"[┌│·]|Validation Error|Caused by|In wgpu", row)
    ]
    message = "; ".join(dict.fromkeys(words)) + (f" in `{source[2]}`" if source else "")
    return CompileError(message, step, int(source[1]) if source else None)
