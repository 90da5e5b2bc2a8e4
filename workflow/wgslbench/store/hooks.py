"""Hear what Python code takes from the system. Audit events tell most of it, and wrappers the rest."""

import builtins
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any, Protocol

# These reach the system without Python's help.
_UNWATCHABLE = {
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"),
    *("socket.connect", "socket.sendto", "sqlite3.connect", "ctypes.dlopen"),
}


class Listener(Protocol):
    """`caller` is the nearest package on the stack outside the standard library."""

    def opens(self, path: Path, is_module: bool, caller: str) -> None: ...
    def creates(self, path: Path) -> None: ...
    def inspects(self, kind: str, name: str, caller: str) -> None: ...
    def searches(self, module: str, folders: Sequence[str] | None, caller: str) -> None: ...
    def imports(self, package: str, caller: str, load: Callable[[], Any]) -> Any: ...
    def escapes(self, caller: str) -> None: ...


class Hooks:
    """Audit hooks cannot be removed, so a process has one of these, and only a worker does."""

    def __init__(self) -> None:
        self.listener: Listener | None = None
        self._thread = threading.local()
        sys.addaudithook(self._on_audit)
        sys.meta_path.insert(0, self)
        for name in ("stat", "lstat", "access", "readlink"):
            setattr(os, name, self._reporting("entry", getattr(os, name)))
        variables = type(os.environ)
        variables.__getitem__ = self._reporting("variable", variables.__getitem__, 1)  # type: ignore[method-assign]
        # A package that is loaded already raises no audit event.
        builtins.__import__ = self._importing(builtins.__import__)
        importlib.import_module = self._importing(importlib.import_module)

    @contextmanager
    def deaf(self, is_deaf: bool = True) -> Iterator[None]:
        """For the listener's own reads."""
        before, self._thread.is_deaf = getattr(self._thread, "is_deaf", False), is_deaf
        try:
            yield
        finally:
            self._thread.is_deaf = before

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if listener := self._listening():
            with self.deaf():
                listener.searches(name, path, _caller())

    def _listening(self) -> Listener | None:
        return None if getattr(self._thread, "is_deaf", False) else self.listener

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_relevant = event in ("open", "os.listdir", "os.scandir") or event in _UNWATCHABLE
        if not (is_relevant and (listener := self._listening())):
            return
        with self.deaf():
            by_import = sys._getframe(1).f_code.co_filename == "<frozen importlib._bootstrap_external>"
            if event in _UNWATCHABLE:
                listener.escapes(_caller())
            elif isinstance(arguments[0], int):
                return
            elif event != "open":
                if not by_import:
                    listener.inspects("folder", os.fsdecode(arguments[0] or "."), _caller())
            elif arguments[2] & (os.O_TRUNC | os.O_EXCL):
                listener.creates(Path(os.fsdecode(arguments[0])).absolute())
            elif not arguments[2] & os.O_WRONLY:
                listener.opens(Path(os.fsdecode(arguments[0])).absolute(), by_import, _caller())

    def _reporting(self, kind: str, function: Callable[..., Any], position: int = 0) -> Callable[..., Any]:
        @wraps(function)
        def reported(*arguments: Any, **keywords: Any) -> Any:
            name = arguments[position] if len(arguments) > position else keywords.get("path")
            if (listener := self._listening()) and isinstance(name, str | bytes | os.PathLike):
                with self.deaf():
                    listener.inspects(kind, os.fsdecode(name), _caller())
            return function(*arguments, **keywords)

        return reported

    def _importing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def reported(name: str, *arguments: Any, **keywords: Any) -> Any:
            is_relative = name.startswith(".") or keywords.get("level") or any(arguments[3:])
            if is_relative or not (listener := self._listening()):
                return function(name, *arguments, **keywords)

            def load() -> Any:
                with self.deaf(False):
                    return function(name, *arguments, **keywords)

            with self.deaf():
                return listener.imports(name.partition(".")[0], _caller(), load)

        return reported


def _caller() -> str:
    frame: FrameType | None = sys._getframe()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if module != __name__ and package not in sys.stdlib_module_names:
            return package
        frame = frame.f_back
    return ""
