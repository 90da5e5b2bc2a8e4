"""The worker's side: call the functions that the parent names, and die with the parent."""

import gc
import os
import pkgutil
import queue
import signal
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from typing import Any

from wgslbench.errors import UserError

_parents: list[Connection] = []


def announce(activity: str | None) -> None:
    """Tell the parent what is running, so that it can name the culprit of a hang or a crash."""
    for parent in _parents:
        parent.send(("activity", activity))


def serve() -> None:
    parent = Connection(int(sys.argv[1]))
    _parents.append(parent)
    requests: queue.SimpleQueue[tuple[str, tuple[Any, ...]]] = queue.SimpleQueue()

    def listen() -> None:
        # The connection closes however the parent ends, and this thread sees it even while a shader hangs.
        try:
            while True:
                requests.put(parent.recv())
        finally:
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    # Imports make many objects and no garbage.
    gc.disable()
    pkgutil.resolve_name(sys.argv[2])
    gc.freeze()
    gc.enable()
    while True:
        function, arguments = requests.get()
        try:
            parent.send(("result", pkgutil.resolve_name(function)(*arguments)))
        except UserError as error:
            parent.send(("refusal", str(error)))
        except Exception as error:
            traceback.print_exc()
            parent.send(("crash", f"{type(error).__name__}: {' '.join(str(error).split())}"))
