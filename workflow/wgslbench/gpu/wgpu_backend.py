"""The backend that runs in this process, on wgpu."""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native import _api

from wgslbench import wgsl
from wgslbench.gpu.adapter import find_adapter, identify
from wgslbench.gpu.backend import MAX_TIMED_PASSES, PAGE_BYTES, TRANSFER_BYTES, Buffer, CompileError, Pass
from wgslbench.kernel.op import Array
from wgslbench.kernel.program import Step, Uniform

_Usage = wgpu.BufferUsage
# The group, number and type of each binding.
_Layout = tuple[tuple[int, int, str], ...]


class WgpuBackend:
    def __init__(self, adapter_text: str) -> None:
        self._adapter = find_adapter(adapter_text)
        self.info = identify(self._adapter)
        self.is_discrete = self._adapter.info["adapter_type"] == "DiscreteGPU"
        self._compile = lru_cache(maxsize=512)(self._compile_uncached)

    @cached_property
    def _device(self) -> Any:
        """Opened on first use: identifying the adapter is much quicker."""
        wanted = {
            "subgroup": self.info.capabilities.subgroups,
            "shader-f16": self.info.capabilities.shader_f16,
            "timestamp-query": self.info.timestamps,
        }
        return self._adapter.request_device_sync(required_features=[name for name in wanted if wanted[name]])

    @cached_property
    def tick_ns(self) -> float:
        return float(_api.libf.wgpuQueueGetTimestampPeriod(self._device.queue._internal))

    def buffer(self, size: int) -> Any:
        return self._device.create_buffer(size=size, usage=_Usage.STORAGE | _Usage.COPY_SRC | _Usage.COPY_DST)

    def write(self, buffer: Buffer, offset: int, data: Array) -> None:
        if offset:
            # Frees the staging memory of the piece before.
            self._device.queue.submit([])
            self.wait()
        self._device.queue.write_buffer(buffer, offset, data)

    @contextmanager
    def read(self, buffer: Buffer, offset: int, size: int) -> Iterator[Array]:
        encoder = self._device.create_command_encoder()
        encoder.copy_buffer_to_buffer(buffer, offset, self._staging, 0, size)
        self.submit(encoder.finish())
        self._staging.map_sync("READ_NOSYNC", 0, size)
        try:
            yield np.frombuffer(self._staging.read_mapped(0, size, copy=False), np.uint8)
        finally:
            self._staging.unmap()

    def copy(self, source: Buffer, destination: Buffer, spans: Sequence[tuple[int, int]]) -> None:
        encoder = self._device.create_command_encoder()
        for offset, size in spans:
            encoder.copy_buffer_to_buffer(source, 0, destination, offset, size)
        self.submit(encoder.finish())

    def compile(self, steps: Sequence[Step]) -> list[CompileError | None]:
        def attempt(step: Step) -> CompileError | None:
            try:
                self._pipeline(step)
            except CompileError as error:
                return error
            return None

        if len(steps) == 1:
            return [attempt(steps[0])]
        self.wait()  # Opens the device, before the threads could each open one.
        # Drivers compile on the calling thread.
        with ThreadPoolExecutor() as pool:
            return list(pool.map(attempt, steps))

    def bind(self, steps: Sequence[Step], buffers: Mapping[str, Buffer]) -> Any:
        bound = []
        for step in steps:
            pipeline, layouts = self._pipeline(step)
            entries: list[list[dict[str, Any]]] = [[] for _ in layouts]
            for item in step.bindings:
                resource = {"buffer": buffers[item.buffer], "offset": item.offset, "size": item.size}
                entries[item.group].append({"binding": item.index, "resource": resource})
            for uniform in step.uniforms:
                entries[uniform.group].append({"binding": uniform.index, "resource": self._uniform(uniform)})
            groups = [
                self._device.create_bind_group(layout=layout, entries=members)
                for layout, members in zip(layouts, entries, strict=True)
            ]
            bound.append((pipeline, list(enumerate(groups)), step.workgroups))
        return bound

    def encode(self, passes: Sequence[Pass]) -> Any:
        encoder, queries = self._device.create_command_encoder(), 0
        for item in passes:
            writes = None
            if item.timed:
                writes = {
                    "query_set": self._queries,
                    "beginning_of_pass_write_index": queries,
                    "end_of_pass_write_index": queries + 1,
                }
                queries += 2
            compute = encoder.begin_compute_pass(timestamp_writes=writes)
            for index, (pipeline, groups, workgroups) in enumerate(item.bound * item.repeats):
                # The repeats of one step need it set only once, and each call costs the host microseconds.
                if index == 0 or len(item.bound) > 1:
                    compute.set_pipeline(pipeline)
                    for number, group in groups:
                        compute.set_bind_group(number, group)
                compute.dispatch_workgroups(*workgroups)
            compute.end()
        if queries:
            encoder.resolve_query_set(self._queries, 0, queries, self._ticks, 0)
        return encoder.finish()

    def submit(self, commands: Any) -> None:
        self._device.queue.submit([commands])

    def timestamps(self) -> Any:
        return self._ticks

    def wait(self) -> None:
        self._device._poll_wait()

    def close(self) -> None:
        self._device.destroy()

    def _pipeline(self, step: Step) -> tuple[Any, list[Any]]:
        """With a layout for each bind group up to the last, empty where the shader skips one."""
        layout = (
            *((item.group, item.index, "storage" if item.writable else "read-only-storage") for item in step.bindings),
            *((item.group, item.index, "uniform") for item in step.uniforms),
        )
        try:
            return self._compile(step.shader.code, step.entry_point, tuple(step.overrides.items()), layout)
        except wgsl.WgslError as error:
            raise CompileError(str(error), 0, error.line) from None
        except wgpu.GPUValidationError as error:
            raise _compile_error(str(error)) from None

    def _compile_uncached(
        self, code: str, entry_point: str | None, overrides: tuple[tuple[str, float], ...], layout: _Layout
    ) -> tuple[Any, list[Any]]:
        layouts = [
            self._device.create_bind_group_layout(
                entries=[
                    {"binding": index, "visibility": "COMPUTE", "buffer": {"type": kind}}
                    for group, index, kind in layout
                    if group == number
                ]
            )
            for number in range(1 + max((group for group, _, _ in layout), default=-1))
        ]
        module = self._device.create_shader_module(code=wgsl.for_wgpu(code, entry_point, dict(overrides)))
        pipeline = self._device.create_compute_pipeline(
            layout=self._device.create_pipeline_layout(bind_group_layouts=layouts),
            compute={"module": module, "entry_point": entry_point, "constants": dict(overrides)},
        )
        return pipeline, layouts

    def _uniform(self, uniform: Uniform) -> dict[str, Any]:
        data = np.array(uniform.words, np.uint32)
        size = data.nbytes + -data.nbytes % PAGE_BYTES
        buffer = self._device.create_buffer(size=size, usage=_Usage.UNIFORM | _Usage.COPY_DST)
        self._device.queue.write_buffer(buffer, 0, data)
        return {"buffer": buffer, "offset": 0, "size": data.nbytes}

    @cached_property
    def _staging(self) -> Any:
        return self._device.create_buffer(size=TRANSFER_BYTES, usage=_Usage.MAP_READ | _Usage.COPY_DST)

    @cached_property
    def _queries(self) -> Any:
        return self._device.create_query_set(type="timestamp", count=2 * MAX_TIMED_PASSES)

    @cached_property
    def _ticks(self) -> Any:
        return self._device.create_buffer(size=16 * MAX_TIMED_PASSES, usage=_Usage.QUERY_RESOLVE | _Usage.COPY_SRC)


def _compile_error(report: str) -> CompileError:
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
    return CompileError(message, 0, int(source[1]) if source else None)
