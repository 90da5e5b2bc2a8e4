"""The workflow's side of a worker process."""

import atexit
import codecs
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import psutil

from wgslbench.errors import UserError, WriteError, locate
from wgslbench.worker.turns import Turn, Turns

# Long enough to fetch the software driver, or to compile a peer.
SET_UP_LIMIT_S = 900
POLL_S = 0.05
# Below this share of free memory the system starts to kill processes, and it may pick the wrong one.
MEMORY_RESERVE = 0.05
_SERVE = "from wgslbench.worker.child import serve; serve()"
_STACK_START = re.compile(r"Fatal Python error|(?:Current t|T)hread 0x")
_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)


class WorkerLost(Exception):
    """The call hung or crashed, and the worker is gone. Trying again may go better."""

    def __init__(self, status: str, cause: str, activity: str | None, output: str = "") -> None:
        super().__init__(cause)
        self.status, self.activity = status, activity
        # faulthandler lists the innermost frame first, and escapes all but ASCII.
        found = [
            (codecs.decode(file, "unicode_escape"), int(line), name) for file, line, name in _FRAME.findall(output)
        ]
        self._frames = found[::-1]

    def place(self, workspace: Path) -> str:
        """The line of the user's Python that was running, if any was."""
        return locate([(file, line) for file, line, _ in self._frames], workspace)

    def was_importing(self, workspace: Path) -> bool:
        return bool(locate([(file, line) for file, line, name in self._frames if name == "<module>"], workspace))


class Worker:
    """Runs one call at a time. Its output is shown only if it dies, unless it `shows_output`."""

    def __init__(self, preload: str = "wgslbench", shows_output: bool = False, turns: Turns | None = None) -> None:
        """`preload` is a module for it to import while the parent gets ready. It shares the machine by `turns`."""
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._shows_output, self._turns = shows_output, turns
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps the workspace's folders from shadowing installed packages.
                [sys.executable, "-P", "-u", "-c", _SERVE, str(theirs.fileno()), preload],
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
        deadline, activity = time.monotonic() + SET_UP_LIMIT_S, None
        self._output.truncate(0)
        try:
            self._connection.send((function, arguments))
            while time.monotonic() < deadline:
                if not self._connection.poll(POLL_S):
                    if self._exhausts_memory():
                        raise self._killed("error", "ran out of memory", activity)
                    continue
                kind, content = self._connection.recv()
                if kind == "result":
                    if self._shows_output:
                        print(self._last_output(), end="", file=sys.stderr)
                    return content
                if kind == "refusal":
                    raise (WriteError if content[0] else UserError)(content[1])
                if kind == "crash":
                    # The device may be lost, so the next call gets a new one.
                    self.stop()
                    raise WorkerLost("error", content, activity)
                if kind == "begun":
                    deadline = time.monotonic() + timeout_s
                elif kind == "turn":
                    deadline += self._wait_for_turn(content)
                elif kind == "notice":
                    print(content, file=sys.stderr, flush=True)
                else:
                    activity = content
        except (EOFError, OSError):
            raise self._died(activity) from None
        raise self._killed("timeout", f"not finished after {timeout_s:g} s", activity)

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def stop(self) -> None:
        self.kill()
        self._process.wait()

    def _wait_for_turn(self, turn: Turn) -> float:
        """The seconds that it took, which do not count against the call's limit."""
        start = time.monotonic()
        if self._turns and self._turns.is_working:
            self._turns.take(turn)
        self._connection.send(None)
        return time.monotonic() - start

    def _exhausts_memory(self) -> bool:
        memory = psutil.virtual_memory()
        if memory.available > MEMORY_RESERVE * memory.total:
            return False
        with suppress(psutil.NoSuchProcess):
            return bool(psutil.Process(self._process.pid).memory_info().rss > 2 * MEMORY_RESERVE * memory.total)
        return False

    def _killed(self, status: str, cause: str, activity: str | None) -> WorkerLost:
        self._output.truncate(0)
        self._process.send_signal(signal.SIGUSR1)
        for _ in range(20):
            time.sleep(POLL_S)
            if "in serve" in self._last_output():
                break
        self.stop()
        return WorkerLost(status, cause, activity, self._last_output())

    def _died(self, activity: str | None) -> WorkerLost:
        self.stop()
        code, output = self._process.returncode, self._last_output()
        ending = f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        words = " ".join(_STACK_START.split(output)[0].split())[-400:]
        return WorkerLost("error", f"the worker process {ending}{': ' if words else ''}{words}", activity, output)

    def _last_output(self) -> str:
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - 2**18, 0))
        return self._output.read().decode(errors="replace")
