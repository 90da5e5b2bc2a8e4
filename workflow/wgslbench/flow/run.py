"""What all jobs of one process share: the workspace, the settings and the workers."""

import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from wgslbench.dawn.compiler import Compiler
from wgslbench.errors import UserError
from wgslbench.flow.settings import Settings
from wgslbench.stages.builder import Builder
from wgslbench.stages.finder import Finder
from wgslbench.stages.measurer import Measurer
from wgslbench.stages.validator import Validator
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.workspace import Workspace
from wgslbench.worker.parent import SET_UP_LIMIT_S, WorkerLost
from wgslbench.worker.pool import WorkerPool, WorkerSlot


class Run:
    def __init__(self, name: str, settings: Settings, gpu: WorkerSlot, workers: WorkerPool, is_main: bool) -> None:
        self.name, self.settings, self.gpu, self.workers = name, settings, gpu, workers
        self.workspace = Workspace(Path.cwd(), name)
        self.builder = Builder(self.workspace, workers, settings.timeout)
        self.finder = Finder(self.builder, Validator(self.workspace.artifacts, Compiler() if is_main else None))

    @cached_property
    def device(self) -> DeviceInfo:
        """This machine's."""
        try:
            device: DeviceInfo = self._on_gpu(SET_UP_LIMIT_S, "identify")
        except WorkerLost as loss:
            raise UserError(f"cannot open an adapter: {loss}") from loss
        self.workspace.register(device)
        return device

    @cached_property
    def measurer(self) -> Measurer:
        return Measurer(self.finder, self.device, self._on_gpu, self.gpu.call, self.settings.timeout)

    def warm_up(self) -> None:
        """Have the device opened while the cases are planned. If that fails, the first measurement says so."""

        def open_device() -> None:
            with suppress(UserError, WorkerLost, KeyboardInterrupt):
                self._on_gpu(SET_UP_LIMIT_S, "warm_up")

        threading.Thread(target=open_device, daemon=True).start()

    def close(self) -> None:
        self.gpu.close()
        self.workers.close()

    def _on_gpu(self, limit_s: float, function: str, *arguments: Any) -> Any:
        request = self.settings.adapter, self.settings.without, self.settings.runtime
        return self.gpu.call(limit_s, f"wgslbench.gpu.jobs:{function}", request, *arguments)
