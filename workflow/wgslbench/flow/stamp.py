"""Whether the database or a report is current. Their paths are fixed, so a stamp beside them holds the key."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from wgslbench.store.files import read_json, slug, write_json


@dataclass(frozen=True)
class Stamp:
    artifacts: Path
    output: Path

    @property
    def _path(self) -> Path:
        return self.artifacts / "stamps" / f"{slug(self.output.name)}.json"

    def is_current(self, key: str) -> bool:
        return self.output.is_file() and read_json(self._path) == [key, self.output.stat().st_size]

    def record(self, key: str) -> None:
        write_json(self._path, [key, self.output.stat().st_size])

    def expire(self) -> Path:
        """Void the stamp. As an input, it now makes Snakemake run the output's rule."""
        write_json(self._path, time.time_ns())
        before = self._path.stat().st_mtime - 2
        if self.output.is_file() and self.output.stat().st_mtime > before:
            os.utime(self.output, (before, before))
        return self._path
