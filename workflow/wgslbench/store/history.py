"""Every measurement as one table. A copy of it is kept, so that a long history costs a run one read, not thousands."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from wgslbench.store import measurements
from wgslbench.store.files import atomic, digest, is_whole_parquet
from wgslbench.store.results import all_files
from wgslbench.store.workspace import Workspace, harness_digest

_SCHEMA = measurements.SCHEMA.append(pa.field("file", pa.string()))


def read(workspace: Workspace) -> pa.Table:
    files = {_stamp(path): path for path in all_files(workspace)}
    copy = workspace.artifacts / "history.parquet"
    known, stamps = _read_copy(copy)
    # Measurements are only ever added. If one was changed or deleted all the same, start over.
    if not stamps <= files.keys():
        known, stamps = _SCHEMA.empty_table(), set()
    new = [_with_file(path) for stamp, path in files.items() if stamp not in stamps and is_whole_parquet(path)]
    table = pa.concat_tables([known, *new]).combine_chunks()
    with atomic(copy) as partial:
        pq.write_table(table.replace_schema_metadata({"stamps": json.dumps(list(files))}), partial)
    return table


def _read_copy(path: Path) -> tuple[pa.Table, set[str]]:
    """The rows, and the stamps of the files that they came from."""
    if is_whole_parquet(path) and (table := _read(path)).schema == _SCHEMA:
        return table, set(json.loads(table.schema.metadata[b"stamps"]))
    return _SCHEMA.empty_table(), set()


def _stamp(path: Path) -> str:
    status = path.stat()
    return digest(str(path), status.st_size, status.st_mtime_ns, harness_digest("store"))


def _read(path: Path) -> pa.Table:
    """By Arrow, since DuckDB would take a `[` or `*` in the workspace's path for a pattern."""
    return pq.ParquetFile(path).read(use_threads=False)


def _with_file(path: Path) -> pa.Table:
    table = _read(path)
    return table.append_column("file", pa.array([str(path)] * table.num_rows, pa.string()))
