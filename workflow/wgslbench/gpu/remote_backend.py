"""The backend for WebGPU in another process: Dawn in Node, or a browser. Its far side is dawn/js/backend.mjs."""

import itertools
import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np

from wgslbench.dawn.dispatches import compile_steps, pipeline_key, to_dispatch
from wgslbench.dawn.session import RuntimeFailure, Session
from wgslbench.gpu.backend import MAX_TIMED_PASSES, TRANSFER_BYTES, Buffer, CompileError, Pass
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Array
from wgslbench.kernel.program import Step
from wgslbench.store.devices import DeviceInfo

_NUMBERS = itertools.count()


class _Handle:
    """An object on the far side, which is freed with this one."""

    def __init__(self, session: Session) -> None:
        self.id = next(_NUMBERS)
        weakref.finalize(self, session.released.append, self.id)


class _Buffer(_Handle):
    def __init__(self, session: Session, size: int, *usage: str) -> None:
        super().__init__(session)
        self._session, self.size = session, size
        session.call("buffer", id=self.id, size=size, usage=usage)

    def destroy(self) -> None:
        # Cleaning up after a failure must not hide it.
        with suppress(RuntimeFailure):
            self._session.call("destroy", id=self.id)


class RemoteBackend:
    tick_ns = 1.0
    is_discrete = False

    def __init__(self, session: Session, info: DeviceInfo) -> None:
        self._unopened, self.info = session, info
        self._faults: dict[Hashable, tuple[str, int | None] | None] = {}

    @cached_property
    def _session(self) -> Session:
        """The device is opened on first use: identifying the adapter is much quicker."""
        self._unopened.call("open", limits=self.info.capabilities.limits)
        return self._unopened

    def buffer(self, size: int) -> Buffer:
        return _Buffer(self._session, size, "STORAGE", "COPY_SRC", "COPY_DST")

    def write(self, buffer: Any, offset: int, data: Array) -> None:
        self._session.transfer("write", {"buffer": buffer.id, "offset": offset}, data.data)

    @contextmanager
    def read(self, buffer: Any, offset: int, size: int) -> Iterator[Array]:
        request = {"buffer": buffer.id, "offset": offset, "size": size, "staging": self._staging.id}
        yield np.frombuffer(self._session.transfer("read", request)[1], np.uint8)

    def copy(self, source: Any, destination: Any, spans: Sequence[tuple[int, int]]) -> None:
        self._session.call("copy", source=source.id, destination=destination.id, spans=spans)

    def compile(self, steps: Sequence[Step]) -> list[CompileError | None]:
        if new := {key: step for step in steps if (key := pipeline_key(step)) not in self._faults}:
            self._faults |= dict(zip(new, compile_steps(self._session, list(new.values())), strict=True))
        faults = [self._faults[pipeline_key(step)] for step in steps]
        return [CompileError(fault[0], 0, fault[1]) if fault else None for fault in faults]

    def bind(self, steps: Sequence[Step], buffers: Mapping[str, Any]) -> Any:
        bound = _Handle(self._session)
        used = {item.buffer: buffers[item.buffer].id for step in steps for item in step.bindings}
        self._session.call("bind", id=bound.id, dispatches=[to_dispatch(step) for step in steps], buffers=used)
        # As in WebGPU, a bind group keeps its buffers.
        return bound, dict(buffers)

    def encode(self, passes: Sequence[Pass]) -> Any:
        commands = _Handle(self._session)
        listed = [{"bound": item.bound[0].id, "repeats": item.repeats, "timed": item.timed} for item in passes]
        self._session.call("encode", id=commands.id, passes=listed, ticks=self._ticks.id)
        return commands

    def submit(self, commands: Any) -> None:
        self._session.call("submit", commands=commands.id)

    def timestamps(self) -> Buffer:
        return self._ticks

    def wait(self) -> None:
        self._session.call("wait")

    def close(self) -> None:
        with suppress(RuntimeFailure):
            self._unopened.call("close")
        self._unopened.channel.close()

    @cached_property
    def _staging(self) -> _Buffer:
        return _Buffer(self._session, TRANSFER_BYTES, "MAP_READ", "COPY_DST")

    @cached_property
    def _ticks(self) -> _Buffer:
        return _Buffer(self._session, 16 * MAX_TIMED_PASSES, "QUERY_RESOLVE", "COPY_SRC")


def device_info(adapter: Mapping[str, Any], backend: str, runtime: str, version: str) -> DeviceInfo:
    """From the reply to `identify`. A browser may tell no more than the vendor and the architecture."""
    info = adapter["info"]
    family = " ".join(filter(None, [info.get("vendor"), info.get("architecture")]))
    # Some give only a PCI number as the device.
    name = (info.get("device") or "").strip("-")
    return DeviceInfo(
        adapter=(f"{family} {name}".strip() if name[:2] in ("", "0x") else name) or "unnamed adapter",
        backend=backend,
        driver=info.get("description") or "",
        runtime=runtime,
        runtime_version=version,
        software=bool(info.get("isFallbackAdapter")),
        timestamps="timestamp-query" in adapter["features"],
        capabilities=Capabilities.of(adapter["features"], adapter["limits"]),
    )
