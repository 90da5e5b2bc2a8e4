"""The files of Snakemake's graph, under `artifacts/graph/`.

Snakemake goes by dates, and the cache by content. So each job has a request among its inputs, which is written again
only when the cache lacks something of that job's. Its output is a receipt. The work itself is in the cache and the
record, so a job that runs needlessly repeats nothing, and one that fails deletes no measurement.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wgslbench.spec.listing import ListedCase
from wgslbench.store.files import digest, file_checksum, read_note, slug, write_note, writing

GRAPH = Path("artifacts/graph")
# A job costs Snakemake far more than a small case does. Large ones stay apart, to be made side by side.
MAX_BATCH_CASES = 250
MAX_BATCH_BYTES = 512 * 2**20


@dataclass(frozen=True)
class Batch:
    """Cases of one op and preset, which go through the rules together."""

    cases: tuple[ListedCase, ...]

    @property
    def name(self) -> str:
        return f"{slug(self.cases[0].folder)}/{digest([case.title for case in self.cases])[:8]}"


def batches(cases: Iterable[ListedCase], nbytes: Callable[[ListedCase], int]) -> Iterator[Batch]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.folder, case.spec.preset].append(case)
    for members in groups.values():
        batch: list[ListedCase] = []
        total = 0
        for case in members:
            if batch and (len(batch) == MAX_BATCH_CASES or total + nbytes(case) > MAX_BATCH_BYTES):
                yield Batch(tuple(batch))
                batch, total = [], 0
            batch.append(case)
            total += nbytes(case)
        yield Batch(tuple(batch))


def request_of(output: Path) -> Path:
    return GRAPH / f"{slug(output.name)}.request" if GRAPH not in output.parents else output.with_suffix(".request")


def request(output: Path, content: dict[str, Any], is_due: bool) -> Path:
    """The input that makes Snakemake run the job of `output` if it `is_due`."""
    path, stored = request_of(output), read_note(request_of(output))
    if is_due or stored is None or stored.get("cases") != content.get("cases"):
        write_note(path, content)
        # A date from another machine's clock must not keep a stale output alive.
        if output.exists() and output.stat().st_mtime >= path.stat().st_mtime:
            with writing(output):
                output.unlink()
    return path


@dataclass(frozen=True)
class Stamp:
    """What the database or a report was made from. Its path is fixed, so a note beside the requests holds its key."""

    output: Path

    @property
    def _path(self) -> Path:
        return request_of(self.output).with_suffix(".stamp")

    def read(self) -> dict[str, Any]:
        return dict(read_note(self._path) or {})

    def is_current(self, key: str) -> bool:
        stamp = self.read()
        return stamp.get("key") == key and self.output.is_file() and stamp["checksum"] == file_checksum(self.output)

    def record(self, key: str, **notes: Any) -> None:
        write_note(self._path, {"key": key, "checksum": file_checksum(self.output), **notes})
