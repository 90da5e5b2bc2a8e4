"""Tensors and programs, in files that are named by their checksum.

Work that is done again and gives the same bytes so gives the same name, and nothing after it has to run.
"""

from collections.abc import Callable
from pathlib import Path

from wgslbench.store.files import change_mark, file_checksum, partial_file, read_note, write_note

FOLDERS = {"inputs": ".parquet", "references": ".parquet", "plans": ".json"}


def put(artifacts: Path, folder: str, write: Callable[[Path], object]) -> str:
    """The new file's name, relative to `artifacts`."""
    with partial_file(artifacts / folder / f"new{FOLDERS[folder]}") as partial:
        write(partial)
        name = f"{folder}/{file_checksum(partial)}{FOLDERS[folder]}"
        partial.replace(artifacts / name)
    return name


class Blobs:
    def __init__(self, artifacts: Path) -> None:
        self._artifacts = artifacts
        self._marks_path = artifacts / "cache" / "verified.json"
        self._saved: dict[str, list[int]] = read_note(self._marks_path) or {}
        self._marks = dict(self._saved)
        self.seen: set[str] = set()

    def is_sound(self, name: str, before_use: bool = False) -> bool:
        """A file that nothing has written to since it was last read through is trusted, unless it is to be used."""
        path = self._artifacts / name
        try:
            mark = change_mark(path)
            if (before_use or self._marks.get(name) != mark) and file_checksum(path) != path.stem:
                path.unlink()
                return False
        except FileNotFoundError:
            return False
        self._marks[name] = mark
        self.seen.add(name)
        return True

    def save(self) -> None:
        if self._marks != self._saved:
            self._saved = dict(self._marks)
            write_note(self._marks_path, self._saved)
