"""What a piece of work took from outside its arguments, and whether that is still as it was."""

import ast
import json
import os
import re
import stat
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import machinery, metadata
from pathlib import Path

from wgslbench.store.files import checksum, digest, file_checksum

Read = tuple[str, str]
"""A kind, which names a method of `Snapshot`, and what was read. Paths within the workspace are relative."""

THIS_RUN: Read = ("run", "")
"""Stands for all that cannot be watched. Work that read it is done again in the next run."""
LOCATION: Read = ("location", "")
"""A path that leads out of the workspace may lead elsewhere once that has moved."""
DEFAULT_PATH = "*"


@dataclass(frozen=True)
class Context:
    """What every process of a run must agree on."""

    root: Path
    run: str
    import_path: tuple[str, ...]

    @staticmethod
    def of(root: Path, run: str) -> "Context":
        """The workspace comes first, as under Snakemake. A copy within a workspace must not import from that one."""
        around = {str(folder) for folder in (root, *root.parents) if (folder / "Snakefile").exists()}
        return Context(root, run, (str(root), *(entry for entry in sys.path if entry and entry not in around)))

    def relative(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


class Snapshot:
    """The fingerprint of each read, as it was when first asked for."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.known: dict[Read, object] = {}

    def state(self, reads: Iterable[Read]) -> str:
        return digest([(read, self[read]) for read in sorted(reads)])

    def __getitem__(self, read: Read) -> object:
        if read not in self.known:
            self.known[read] = self.look(read)
        return self.known[read]

    def look(self, read: Read) -> object:
        """The fingerprint now. That a file is missing is a fingerprint like any other."""
        kind, name = read
        try:
            return getattr(self, f"_{kind}")(name)
        except (OSError, ValueError, ImportError) as error:
            return type(error).__name__

    def _file(self, name: str) -> str:
        return file_checksum(self._context.root / name)

    def _code(self, name: str) -> str:
        """Of a module, blind to comments and layout."""
        source = (self._context.root / name).read_bytes()
        try:
            return digest(ast.dump(ast.parse(source)))
        except (SyntaxError, RecursionError):
            return checksum(source)

    def _entry(self, name: str) -> object:
        """What `stat` tells, but for dates."""
        path = self._context.root / name
        target = str(path.readlink()) if path.is_symlink() else None
        if not path.exists():
            return target, None
        status = path.stat()
        # A module's size changes with its comments.
        has_size = stat.S_ISREG(status.st_mode) and path.suffix != ".py"
        return target, stat.S_IFMT(status.st_mode), status.st_size * has_size

    def _folder(self, name: str) -> object:
        entries = (self._context.root / name).iterdir()
        return sorted((path.name, path.is_dir()) for path in entries if path.name != "__pycache__")

    def _module(self, name: str) -> object:
        """Which file an import finds. `name` holds the module's, and then the folders that were searched."""
        module, *searched = json.loads(name)
        folders = [
            folder
            for entry in searched
            for folder in (self._context.import_path if entry == DEFAULT_PATH else [str(self._context.root / entry)])
        ]
        spec = machinery.PathFinder.find_spec(module, folders)
        # Editable installs bring finders of their own.
        for finder in sys.meta_path if DEFAULT_PATH in searched else ():
            spec = spec or finder.find_spec(module, None)
        return spec and self._context.relative(Path(spec.origin or ""))

    def _package(self, name: str) -> dict[str, str]:
        """The versions of a distribution, and of all that it requires."""
        versions, waiting = {name: metadata.version(name)}, [name]
        while waiting:
            for requirement in metadata.requires(waiting.pop()) or ():
                needed = re.split(r"[^\w.-]", requirement)[0]
                if needed not in versions and "extra" not in requirement.partition(";")[2]:
                    found = next(iter(metadata.distributions(name=needed)), None)
                    versions[needed] = found.version if found else ""
                    waiting += [needed] * bool(found)
        return versions

    def _variable(self, name: str) -> str | None:
        # Only a digest is kept, since it may be a secret.
        return digest(os.environ[name]) if name in os.environ else None

    def _location(self, name: str) -> str:
        return str(self._context.root)

    def _run(self, name: str) -> str:
        return self._context.run
