"""Workers that are started when needed, and replaced when lost."""

import threading
from typing import Any

from wgslbench.worker.parent import Worker, WorkerLost


class WorkerSlot:
    """Holds at most one worker, so that no library's context is open while another is timed."""

    def __init__(self, shows_output: bool = False) -> None:
        self._shows_output = shows_output
        self._module: str | None = None
        self._worker: Worker | None = None
        self._in_use = threading.Lock()
        self._closed = False

    def start(self, module: str) -> Worker:
        """A worker for the functions of `module`. It imports that while the caller goes on."""
        if not (self._worker and self._worker.alive and module == self._module):
            if self._worker:
                self._worker.stop()
            self._module, self._worker = module, Worker(module, self._shows_output)
        return self._worker

    def call(self, timeout_s: float, function: str, *arguments: Any) -> Any:
        with self._in_use:
            try:
                if not self._closed:
                    return self.start(function.partition(":")[0]).call(timeout_s, function, *arguments)
            except WorkerLost:
                if not self._closed:
                    raise
            raise KeyboardInterrupt

    def vacate(self) -> None:
        """End the worker, without waiting for the system to free its memory."""
        self._module = None
        if self._worker:
            self._worker.kill()

    def close(self) -> None:
        """End the call in progress and refuse further ones. They raise KeyboardInterrupt."""
        self._closed = True
        self.vacate()


class WorkerPool:
    """A slot for each thread that calls at the same time. They run users' code, so what they print is shown."""

    def __init__(self) -> None:
        self._slots = [WorkerSlot(shows_output=True)]
        self._idle = list(self._slots)
        self._choosing = threading.Lock()
        self._closed = False

    def start(self, module: str) -> None:
        self._slots[0].start(module)

    def call(self, timeout_s: float, function: str, *arguments: Any) -> Any:
        with self._choosing:
            if self._closed:
                raise KeyboardInterrupt
            if not self._idle:
                self._slots.append(WorkerSlot(shows_output=True))
                self._idle.append(self._slots[-1])
            slot = self._idle.pop()
        try:
            return slot.call(timeout_s, function, *arguments)
        finally:
            self._idle.append(slot)

    def close(self) -> None:
        self._closed = True
        for slot in self._slots:
            slot.close()
