"""Learn what users' code depends on by watching it run, as a compiler writes a depfile.

A module keeps what it once read, so all that one op's code has read in a process counts for its later calls too.
When the op or the kind of work changes, its modules are forgotten and loaded afresh.
"""

import importlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from wgslbench.errors import UserError, describe
from wgslbench.kernel.plugin import Kernel, Library
from wgslbench.store.files import change_mark, checksum
from wgslbench.store.hooks import Hooks
from wgslbench.store.installed import distributions_of, has_native_code
from wgslbench.store.reads import DEFAULT_PATH, LOCATION, THIS_RUN, Context, Read, Snapshot

# Native code can open files unseen, so work that imports any is done in every run. These are known to open the
# user's files through Python, and their versions stand for all else that they do.
TRANSPARENT = {"wgslbench", "numpy", "scipy", "ml_dtypes", "torch", "onnx", "jax", "sklearn", "PIL", "yaml", "jinja2"}
# A file saved twice within one tick of its clock keeps its dates, so a small one is compared by its bytes too.
_SMALL_FILE_BYTES = 2**16
_SYSTEM = ("/proc", "/sys", "/dev")

_hooks = cache(Hooks)
_scopes: list["Scope"] = []
# What each installed package read when it was loaded. That happens only once in a process.
_on_loading: dict[str, set[Read]] = {}


def scope_for(context: Context, folder: str, work: str) -> "Scope":
    """The process's one scope. Use `trace` at the end of each call."""
    if _scopes and (_scopes[0].is_spoilt or _scopes[0].identity != (context, folder, work)):
        _scopes.pop().close()
    if not _scopes:
        _scopes.append(Scope(context, folder, work))
    return _scopes[0]


class Scope:
    """One op's code, loaded for one kind of work, and all that it has read."""

    def __init__(self, context: Context, folder: str, work: str) -> None:
        self.identity, self.is_spoilt = (context, folder, work), False
        self._context, self._snapshot = context, Snapshot(context)
        self._import_path = list(context.import_path)
        self._modules_before = set(sys.modules)
        self._reads: set[Read] = set()
        self._collectors = [self._reads]
        self._witnesses: dict[Read, object] = {}
        self._created: set[Path] = set()
        importlib.invalidate_caches()
        self._library = Library(context.root, self._read)
        self.kernel = Kernel(self._library, folder)

    @contextmanager
    def running(self, passing: type[Exception] = UserError) -> Iterator[Kernel]:
        """Watch the user's code in this block. All that it raises but `passing` becomes a UserError."""
        hooks, before = _hooks(), (sys.path, sys.dont_write_bytecode)
        try:
            with chdir(self._context.root):
                sys.path, sys.dont_write_bytecode, hooks.listener = self._import_path, True, self
                try:
                    yield self.kernel
                finally:
                    hooks.listener, self._import_path = None, sys.path
                    sys.path, sys.dont_write_bytecode = before
        except (UserError, passing):
            raise
        except BaseException as error:
            raise UserError(describe(error, self._context.root)) from error

    def trace(self, files: Iterable[Path] = (), is_repeatable: bool = True) -> tuple[list[Read], str]:
        """All reads so far, and the state that they found. `files` were noted, and count for this call alone."""
        reads = self._reads | {read for path in files for read in self._reads_of("file", path)}
        if not is_repeatable:
            reads.add(THIS_RUN)
        if any(self._witness(read) != self._witnesses[read] for read in reads & self._witnesses.keys()):
            # Saved while it was in use, so there is no telling which bytes were used.
            reads.add(THIS_RUN)
            self.is_spoilt = True
        return sorted(reads), self._snapshot.state(reads)

    def note(self, path: Path) -> None:
        """Call this before the harness opens one of the user's files."""
        for read in self._reads_of("file", path):
            self._observe(read)

    def close(self) -> None:
        """Forget the user's modules. Native ones cannot be loaded twice."""
        loaded = {name: sys.modules[name] for name in sys.modules.keys() - self._modules_before}
        for name in [name for name, module in loaded.items() if _is_users(module)]:
            if not has_native_code(name.partition(".")[0]):
                del sys.modules[name]

    # What the hooks report.

    def opens(self, path: Path, is_module: bool, caller: str) -> None:
        if path in self._created or self._counts_by_version(path, caller):
            return
        if is_module and path.parent.name == "__pycache__":
            # Python trusts bytecode by date and size, so it could hide an edit. Now it turns to the source.
            raise FileNotFoundError(path)
        if str(path).startswith(_SYSTEM) or path.is_fifo() or path.is_char_device():
            self.escapes(caller)
        else:
            self._add(*self._reads_of("code" if is_module and path.suffix == ".py" else "file", path))

    def creates(self, path: Path) -> None:
        self._created.add(path)

    def inspects(self, kind: str, name: str, caller: str) -> None:
        if kind == "variable":
            self._add(*[(kind, name)] * (caller not in TRANSPARENT))
        elif (path := Path(name).absolute()) not in self._created and not self._counts_by_version(path, caller):
            # The folders above the workspace are looked at whenever a path is resolved.
            is_above = kind == "entry" and self._context.root.is_relative_to(path)
            self._add(*() if is_above or self._is_own_business(path, caller) else self._reads_of(kind, path))

    def searches(self, module: str, folders: Sequence[str] | None, caller: str) -> None:
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names or (caller in TRANSPARENT and package != self._library.package):
            return
        entries = list(sys.path if folders is None else folders)
        if folders is not None and all(distributions_of(Path(entry)) is not None for entry in entries):
            return
        default = self._context.import_path if folders is None else ()
        searched = [
            DEFAULT_PATH if entry in default else self._context.relative(Path(entry).absolute()) for entry in entries
        ]
        self._add(("module", json.dumps([module.rpartition(".")[2], *dict.fromkeys(searched)])))

    def imports(self, package: str, caller: str, load: Callable[[], Any]) -> Any:
        if caller in TRANSPARENT or package in sys.stdlib_module_names:
            return load()
        self.searches(package, None, caller)
        self._collectors.append(loading := set[Read]())
        try:
            return load()
        finally:
            self._collectors.pop()
            if package not in TRANSPARENT and has_native_code(package):
                self._add(THIS_RUN)
            file = getattr(sys.modules.get(package), "__file__", None)
            if file and self._counts_by_version(Path(file), caller) and package not in TRANSPARENT:
                self._add(*_on_loading.setdefault(package, loading))

    def escapes(self, caller: str) -> None:
        self._add(*[THIS_RUN] * (caller not in TRANSPARENT))

    # Keeping the record.

    def _read(self, path: Path) -> bytes:
        """For the renderer, which knows which call needs which of its files."""
        with _hooks().deaf():
            self.note(path)
            content = path.read_bytes()
            self._snapshot.known["file", self._context.relative(path)] = checksum(content)
        return content

    def _counts_by_version(self, path: Path, caller: str) -> bool:
        """If so, and the user's code asked for it, that version is noted."""
        owners = distributions_of(path)
        self._add(*(("package", name) for name in owners or () if caller not in TRANSPARENT))
        return owners is not None

    def _is_own_business(self, path: Path, caller: str) -> bool:
        """Large libraries look all over the system for their tools."""
        return caller in TRANSPARENT and not path.is_relative_to(self._context.root)

    def _reads_of(self, kind: str, path: Path) -> list[Read]:
        name = self._context.relative(path)
        return [(kind, name), *[LOCATION] * Path(name).is_absolute()]

    def _add(self, *reads: Read) -> None:
        for read in reads:
            self._observe(read)
            for collector in self._collectors:
                collector.add(read)

    def _observe(self, read: Read) -> None:
        if read not in self._witnesses:
            self._witnesses[read] = self._witness(read)
            self._snapshot[read]

    def _witness(self, read: Read) -> object:
        """Cheap to get, and different after any change to what was read, even one that was undone."""
        kind, name = read
        if kind not in ("file", "code"):
            return None if kind == "package" else self._snapshot.look(read)
        path = self._context.root / name
        with suppress(OSError):
            return change_mark(path), path.stat().st_size < _SMALL_FILE_BYTES and path.read_bytes()
        return None


def _is_users(module: object) -> bool:
    members = getattr(module, "__dict__", {})
    place = members.get("__file__") or next(iter(members.get("__path__") or ()), "")
    return Path(place).is_absolute() and distributions_of(Path(place)) is None
