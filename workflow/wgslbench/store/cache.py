"""What users' code gave, kept for as long as all that it read is unchanged."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wgslbench.store.files import read_note, write_note
from wgslbench.store.reads import THIS_RUN, Read, Snapshot

# An edit that is undone within this many versions of a task's files runs nothing at all.
VERSIONS_KEPT = 8


@dataclass(frozen=True)
class Traced:
    """A piece of work's result, and what it read."""

    value: Any
    reads: list[Read]
    state: str
    """A digest of the reads as the work found them."""

    @property
    def outlasts_the_run(self) -> bool:
        return THIS_RUN not in self.reads


class Cache:
    """A key covers a task's arguments. Its file holds the latest results, each with what that one read."""

    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        self._folder, self._snapshot = folder, snapshot
        # Also what this process has made itself, even from a file that was saved after the snapshot saw it.
        self._found: dict[str, Traced] = {}

    def path(self, key: str) -> Path:
        return self._folder / f"{key}.json"

    def find(self, key: str) -> Traced | None:
        if key not in self._found:
            valid = (traced for traced in self._versions(key) if self._snapshot.state(traced.reads) == traced.state)
            if traced := next(valid, None):
                self._found[key] = traced
        return self._found.get(key)

    def keep(self, key: str, traced: Traced) -> None:
        self._found[key] = traced
        others = [other for other in self._versions(key) if other.state != traced.state and other.outlasts_the_run]
        write_note(self.path(key), [vars(version) for version in (traced, *others)][:VERSIONS_KEPT])

    def _versions(self, key: str) -> list[Traced]:
        stored = read_note(self.path(key)) or ()
        return [Traced(item["value"], [(kind, name) for kind, name in item["reads"]], item["state"]) for item in stored]
