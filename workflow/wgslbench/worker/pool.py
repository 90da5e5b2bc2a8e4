"""Workers that are started when needed, and replaced when lost."""

import threading
from typing import Any

from wgslbench.worker.parent import Worker, WorkerLost
from wgslbench.worker.turns import Turns


class WorkerPool:
    """A worker for each thread that calls at the same time.

    All serve one module, so that no library's context is open while another is timed.
    """

    def __init__(self, shows_output: bool = False) -> None:
        self.turns = Turns()
        self._shows_output, self._closed = shows_output, False
        self._module: str | None = None
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._choosing = threading.Lock()

    def start(self, module: str) -> None:
        """Have a worker import `module` while the caller goes on."""
        self._idle.append(self._take(module))

    def call(self, timeout_s: float, function: str, *arguments: Any) -> Any:
        worker = self._take(function.partition(":")[0])
        try:
            return worker.call(timeout_s, function, *arguments)
        except WorkerLost:
            if self._closed:
                raise KeyboardInterrupt from None
            raise
        finally:
            self._idle.append(worker)

    def vacate(self) -> None:
        """End the workers, without waiting for the system to free their memory."""
        self._module = None
        for worker in self._workers:
            worker.kill()

    def close(self) -> None:
        """End the calls in progress and refuse further ones. They raise KeyboardInterrupt."""
        self._closed = True
        self.vacate()

    def _take(self, module: str) -> Worker:
        with self._choosing:
            if self._closed:
                raise KeyboardInterrupt
            if module != self._module:
                self._module = module
                while self._workers:
                    self._workers.pop().stop()
            while self._idle:
                if (worker := self._idle.pop()).alive:
                    return worker
            self._workers.append(worker := Worker(module, self._shows_output, self.turns))
            return worker
