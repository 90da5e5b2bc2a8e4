"""Find and read shader files, in the workspace or outside it."""

import io
import os
import posixpath
from collections.abc import Callable
from functools import cache
from pathlib import Path

from wgslbench.errors import UserError


class Sources:
    """A file's name is its path from the workspace, or its absolute path if it was given so and lies outside."""

    def __init__(self, folder: Path, read: Callable[[Path], bytes]) -> None:
        """`folder` is the workspace's `kernels/`."""
        self._workspace, self.kernels = folder.absolute().parent, folder.name
        self._read = cache(read)

    def path(self, name: str) -> Path:
        return self._workspace / name

    def name(self, path: str | os.PathLike[str]) -> str:
        plain = Path(os.path.normpath(Path(path).expanduser()))
        return (plain.relative_to(self._workspace) if plain.is_relative_to(self._workspace) else plain).as_posix()

    def places(self, given: str | os.PathLike[str], parent: str) -> list[str]:
        """What the file `parent` may mean by a path: from its own folder, from `kernels/`, or from the workspace."""
        path = os.fspath(given).replace("\\", "/")
        if Path(path).expanduser().is_absolute():
            return [self.name(path)]
        folders = [posixpath.dirname(parent), self.kernels, ""]
        if "/" in path and not path.startswith(".") and parent.startswith(f"{self.kernels}/"):
            # Such as `common/grid.wgsl`.
            folders.insert(0, self.kernels)
        return list(dict.fromkeys(posixpath.normpath(posixpath.join(folder, path)) for folder in folders))

    def exists(self, name: str) -> bool:
        """Asked through `read`, since a file that appears later changes what a path means."""
        try:
            self._read(self.path(name))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return False
        return True

    def text(self, name: str) -> str:
        """Raises OSError."""
        try:
            return io.TextIOWrapper(io.BytesIO(self._read(self.path(name))), "utf-8-sig").read()
        except UnicodeError as error:
            raise UserError(f"{name}: WGSL is UTF-8, and this file is not: {error}") from error
