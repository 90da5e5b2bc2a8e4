"""Every measurement, and the timeline. A copy of them all is kept, so that a long history costs a run one read."""

import json
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from wgslbench.store import measurements
from wgslbench.store.files import change_mark, read_sealed, set_aside, write_sealed
from wgslbench.store.measurements import SCHEMA, Row

_BLOCK_ROWS = 256
_FOLDERS = ("results", "peers", "timeline")


class _Block:
    """Rows that become Python objects only if one of them is wanted."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.table.to_pylist())


class History:
    def __init__(self, artifacts: Path) -> None:
        self._artifacts = artifacts
        self._copy = artifacts / "cache" / "history.arrow"
        self._clear()
        if content := read_sealed(self._copy):
            table = pa.ipc.open_stream(content).read_all()
            if table.schema == SCHEMA:
                self._extend(table, json.loads(table.schema.metadata[b"files"]))
        self._copied = dict(self.files)
        self.refresh()

    def refresh(self) -> bool:
        """Take in the files that other processes have added, and set damaged ones aside. True if there were any."""
        paths = (path for kind in _FOLDERS for path in (self._artifacts / kind).rglob("*.parquet"))
        found = {self._name(path): change_mark(path) for path in paths if not path.name.startswith(".")}
        if found == self.files:
            return False
        # Measurements are only ever added. If one was changed or deleted all the same, start over.
        if any(found.get(name) != mark for name, mark in self.files.items()):
            self._clear()
        for name in sorted(found.keys() - self.files.keys()):
            self._take(self._artifacts / name)
        return True

    def add(self, folder: Path, rows: list[Row]) -> None:
        self._take(measurements.write(folder, rows))

    def rows(self, subject: str) -> list[Row]:
        return [block.rows[number] for block, number in self._places.get(subject, ())]

    def last(self, subject: str) -> Row | None:
        """The one in the file that was written last."""
        return next((block.rows[number] for block, number in reversed(self._places.get(subject, ()))), None)

    def table(self) -> pa.Table:
        return pa.concat_tables([SCHEMA.empty_table(), *(block.table for block in self._blocks)]).combine_chunks()

    def save(self) -> None:
        if self.files != self._copied:
            table, stream = (
                self.table().replace_schema_metadata({"files": json.dumps(self.files)}),
                pa.BufferOutputStream(),
            )
            with pa.ipc.new_stream(stream, table.schema) as writer:
                writer.write_table(table)
            write_sealed(self._copy, stream.getvalue().to_pybytes())
            self._copied = dict(self.files)

    def _clear(self) -> None:
        self.files: dict[str, list[int]] = {}
        self._blocks: list[_Block] = []
        self._places: dict[str, list[tuple[_Block, int]]] = defaultdict(list)

    def _take(self, path: Path) -> None:
        mark = change_mark(path)
        if (table := measurements.read(path)) is None:
            set_aside(path, self._artifacts)
        else:
            self._extend(table, {self._name(path): mark})

    def _extend(self, table: pa.Table, files: dict[str, list[int]]) -> None:
        self.files |= files
        for start in range(0, table.num_rows, _BLOCK_ROWS):
            self._blocks.append(block := _Block(table.slice(start, _BLOCK_ROWS)))
            for number, subject in enumerate(block.table["subject"].to_pylist()):
                self._places[subject].append((block, number))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._artifacts).as_posix()
