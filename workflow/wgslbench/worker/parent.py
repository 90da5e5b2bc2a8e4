"""The workflow's side of the worker process."""

import atexit
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from wgslbench.errors import UserError

_SERVE = "from wgslbench.worker.child import serve; serve()"


class WorkerLost(Exception):
    """The call hung or crashed, and the worker is gone. Trying again may go better."""

    def __init__(self, status: str, message: str, activity: str | None) -> None:
        super().__init__(message)
        self.status, self.activity = status, activity


class Worker:
    """Runs one call at a time. Its output is shown only if it dies."""

    def __init__(self, preload: str = "wgslbench") -> None:
        """`preload` is a module for it to import while the parent gets ready."""
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps the workspace's folders from shadowing installed packages.
                [sys.executable, "-P", "-c", _SERVE, str(theirs.fileno()), preload],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                # Out of reach of Ctrl-C, which would look like a crash.
                start_new_session=True,
            )
        atexit.register(self.stop)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, timeout_s: float, function: str, *arguments: Any) -> Any:
        """The result of `module:name`. Raises the UserError that it raised, or WorkerLost."""
        deadline, activity = time.monotonic() + timeout_s, None
        try:
            self._connection.send((function, arguments))
            while self._connection.poll(max(deadline - time.monotonic(), 0)):
                kind, content = self._connection.recv()
                if kind == "result":
                    return content
                if kind == "refusal":
                    raise UserError(content)
                if kind == "crash":
                    # The device may be lost, so the next call gets a new one.
                    self.stop()
                    raise WorkerLost("error", content, activity)
                activity = content
        except (EOFError, OSError):
            self.stop()
            raise WorkerLost("error", f"the worker process {self._last_words()}", activity) from None
        self.stop()
        raise WorkerLost("timeout", f"not finished after {timeout_s:g} s", activity)

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def stop(self) -> None:
        self.kill()
        self._process.wait()

    def _last_words(self) -> str:
        code = self._process.returncode
        ending = f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        self._output.seek(0)
        output = " ".join(self._output.read().decode(errors="replace").split())[-400:]
        return f"{ending}: {output}" if output else ending


class WorkerSlot:
    """Holds at most one worker, so that no library's context is open while another is timed."""

    def __init__(self, preload: str | None = None) -> None:
        self._module, self._worker = preload, Worker(preload) if preload else None
        self._in_use = threading.Lock()
        self._closed = False

    def call(self, timeout_s: float, function: str, *arguments: Any) -> Any:
        module = function.partition(":")[0]
        with self._in_use:
            if not self._closed and not (self._worker and self._worker.alive and module == self._module):
                if self._worker:
                    self._worker.stop()
                self._module, self._worker = module, Worker()
            try:
                if self._worker and not self._closed:
                    return self._worker.call(timeout_s, function, *arguments)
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
