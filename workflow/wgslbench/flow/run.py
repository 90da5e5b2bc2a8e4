"""What all jobs of one process share: the workspace, the settings and the workers."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from wgslbench.dawn.compiler import Compiler
from wgslbench.errors import UserError
from wgslbench.flow.settings import Settings
from wgslbench.stages.builder import Builder
from wgslbench.stages.checkout import check_out
from wgslbench.stages.finder import Finder
from wgslbench.stages.gate import Comparison, Gate
from wgslbench.stages.measurer import Measurer
from wgslbench.stages.results import Results
from wgslbench.stages.validator import Validator
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.workspace import Workspace
from wgslbench.worker.parent import SET_UP_LIMIT_S, WorkerLost
from wgslbench.worker.pool import WorkerPool

# Each holds about 500 MB on the device, besides its case.
MAX_GPU_WORKERS = 4
# For fewer, starting a further worker takes about as long as it saves.
CASES_PER_GPU_WORKER = 4


class Run:
    def __init__(self, name: str, settings: Settings, gpu: WorkerPool, workers: WorkerPool, is_main: bool) -> None:
        self.name, self.settings, self.gpu, self.workers = name, settings, gpu, workers
        self.workspace = Workspace(Path.cwd(), name)
        self.builder = Builder(self.workspace, workers, settings.timeout)
        self.finder = Finder(self.builder, Validator(self.workspace.artifacts, Compiler() if is_main else None))
        self._warming: list[threading.Thread] = []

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

    @cached_property
    def gate(self) -> Gate | None:
        if not (ref := self.settings.baseline):
            return None
        commit, root = check_out(self.workspace.root, ref)
        return Gate(ref, commit, Builder(Workspace(root, self.name), self.workers, self.settings.timeout))

    def compare(self, preset: str, results: Sequence[Results | None]) -> list[Comparison | None]:
        """With the baseline, if there is one. None stands for a case that is still to be timed."""
        if not self.gate:
            return []
        earlier = self.settings.matching(self.gate.earlier.workspace, preset)
        known = [self.gate.known(each) if each and each.is_complete else None for each in results]
        return [*known, *self.gate.removed(earlier, self.workspace.listing.cases)]

    def warm_up(self, cases: int, cores: int) -> None:
        """Have the device opened while that many cases are planned. If that fails, the first measurement says so."""

        def open_device() -> None:
            with suppress(UserError, WorkerLost, KeyboardInterrupt):
                self._call_gpu(SET_UP_LIMIT_S, "warm_up")

        if self._warming or not cases:
            return
        # A software adapter uses every core anyway, but compiles on only one.
        cores = (os.cpu_count() or 1) if self.device.software else cores
        most = 1 if self.device.runtime == "browser" else MAX_GPU_WORKERS
        for _ in range(min(cores, most, math.ceil(cases / CASES_PER_GPU_WORKER))):
            self._warming.append(thread := threading.Thread(target=open_device, daemon=True))
            thread.start()

    @property
    def gpu_workers(self) -> int:
        """How many cases are measured side by side."""
        return len(self._warming) or 1

    def close(self) -> None:
        self.gpu.close()
        self.workers.close()

    def _on_gpu(self, limit_s: float, function: str, *arguments: Any) -> Any:
        for thread in self._warming:
            thread.join()
        return self._call_gpu(limit_s, function, *arguments)

    def _call_gpu(self, limit_s: float, function: str, *arguments: Any) -> Any:
        request = self.settings.adapter, self.settings.without, self.settings.runtime
        return self.gpu.call(limit_s, f"wgslbench.gpu.jobs:{function}", request, *arguments)
