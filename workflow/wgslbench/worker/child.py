"""The worker's side: call the functions that the parent names, and die with the parent."""

import faulthandler
import gc
import os
import pickle
import pkgutil
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from wgslbench.errors import UserError, WriteError
from wgslbench.worker.turns import Turn

_parents: list[Connection] = []
_messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
_turns: list[Turn] = ["beside"]


def announce(activity: str | None) -> None:
    """Tell the parent what is running, so that it can name the culprit of a hang or a crash.

    Between two activities, give way to any worker that waits to be alone.
    """
    for parent in _parents:
        parent.send(("activity", activity))
    if activity is None:
        _take("beside")


def alone() -> AbstractContextManager[None]:
    """For timing: the other workers pause meanwhile, but for those that stand aside."""
    return _during("alone")


def aside() -> AbstractContextManager[None]:
    """For work that may go on while another worker times. One that is alone stays so."""
    return nullcontext() if _turns[-1] == "alone" else _during("aside")


@contextmanager
def _during(turn: Turn) -> Iterator[None]:
    _take(turn)
    _turns.append(turn)
    try:
        yield
    finally:
        _turns.pop()
        _take(_turns[-1])


def _take(turn: Turn) -> None:
    for parent in _parents:
        parent.send(("turn", turn))
        _messages.get()


def tell(text: str) -> None:
    """Show the user a line. What a worker prints is hidden."""
    for parent in _parents:
        parent.send(("notice", text))
    if not _parents:
        print(text, file=sys.stderr, flush=True)


def serve() -> None:
    parent = Connection(int(sys.argv[1]))
    _parents.append(parent)
    _show_stack_on_death()

    def listen() -> None:
        # The connection closes however the parent ends, and this thread sees it even while a shader hangs.
        try:
            while True:
                _messages.put(parent.recv_bytes())
        finally:
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    # Imports make many objects and no garbage.
    gc.disable()
    pkgutil.resolve_name(sys.argv[2])
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    while True:
        parent.send(_answer(parent, *pickle.loads(_messages.get())))


def _answer(parent: Connection, name: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        function = pkgutil.resolve_name(name)
        parent.send(("begun", None))
        return "result", function(*arguments)
    except UserError as error:
        return "refusal", (isinstance(error, WriteError), str(error))
    except Exception as error:
        traceback.print_exc()
        return "crash", f"{type(error).__name__}: {' '.join(str(error).split())}"


def _show_stack_on_death() -> None:
    """The parent finds the user's line in it. Before it kills a worker, it asks for the stack by SIGUSR1."""
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    leave = os._exit

    def leave_with_stack(status: int) -> NoReturn:
        faulthandler.dump_traceback()
        leave(status)

    os._exit = leave_with_stack
