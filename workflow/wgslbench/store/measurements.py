"""Measurements are append-only: each job adds a small Parquet file for a case, and none is ever rewritten."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from wgslbench.errors import UserError
from wgslbench.kernel.program import Program
from wgslbench.store.files import checksum, file_checksum, partial_file

FORMAT_VERSION = 2
Row = dict[str, Any]
FAILURES = ("wrong", "error", "timeout")
# How the sanitiser names a line of a step's plain WGSL.
PLACE = re.compile(r"<<(\d+):(\d+)>>")


@dataclass(frozen=True)
class Outcome:
    """What became of one program, or of one peer."""

    status: str
    message: str | None = None
    max_error: float | None = None
    time_us: float | None = None
    cold_us: float | None = None
    noise: float | None = None
    copy_us: float | None = None
    peak_gflops: float | None = None
    dispatch_us: list[float] | None = None
    """Of a winner with several dispatches."""
    method: str | None = None
    suspect: bool = False
    """Timed on a device that stayed slowed."""
    is_winner: bool = False
    checks: str | None = None
    """Of a bucket, as JSON: the sizes at which it passed, with their bytes and times."""
    picture: str | None = None
    """Of where an output is wrong, as JSON."""
    error_step: int | None = None
    error_line: int | None = None
    """In the step's plain WGSL. Its place in the sources can move under the same key, so it is looked up later."""


_FORMAT_1 = {
    **dict.fromkeys(("device", "op", "case_name", "result_key", "peer", "point", "route", "plan"), pa.string()),
    **dict.fromkeys(("status", "message", "method"), pa.string()),
    **dict.fromkeys(("max_error", "time_us", "cold_us", "noise", "copy_us"), pa.float64()),
    **dict.fromkeys(("suspect", "is_winner"), pa.bool_()),
    **dict.fromkeys(("error_step", "error_line", "bytes"), pa.int64()),
    "measured_at": pa.timestamp("us"),
}
# docs/architecture.md says what the later columns mean.
SCHEMA = pa.schema(
    {
        **_FORMAT_1,
        **dict.fromkeys(("subject", "reads", "race", "run", "bucket", "checks", "picture", "commit"), pa.string()),
        **{"conclusive": pa.bool_(), "peak_gflops": pa.float64(), "dispatch_us": pa.list_(pa.float64())},
        **{"built_at": pa.timestamp("us"), "is_dirty": pa.bool_()},
    }
)
_CHECKSUM_IN_NAME = re.compile(r"-([0-9a-f]{32})\.parquet$")


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def located(program: Program, outcome: Row) -> str | None:
    """An outcome's message, with its places in the sources."""
    if not (message := outcome["message"]):
        return None
    message = PLACE.sub(lambda place: program.origin(int(place[1]), int(place[2])), message)
    step, line = outcome["error_step"], outcome["error_line"]
    return message if step is None else f"{program.origin(step, line)}: {message}"


def write(folder: Path, rows: Sequence[Row]) -> Path:
    """The name holds a checksum of the file, which stays plain Parquet."""
    import pyarrow.parquet as pq

    schema = SCHEMA.with_metadata({"wgslbench": json.dumps({"version": FORMAT_VERSION})})
    with partial_file(folder / "measurement.parquet") as partial:
        pq.write_table(pa.Table.from_pylist(rows, schema), partial)
        return partial.replace(folder / f"{now():%Y%m%dT%H%M%S%f}-{file_checksum(partial)}.parquet")


def read(path: Path) -> pa.Table | None:
    """In today's columns, whichever format it has. None if it is damaged."""
    import pyarrow.parquet as pq

    content = path.read_bytes()
    if (sealed := _CHECKSUM_IN_NAME.search(path.name)) and sealed[1] != checksum(content):
        return None
    # Format 1 has no checksum, so only reading all of a file can tell.
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        version = json.loads(table.schema.metadata[b"wgslbench"])["version"]
        if version <= FORMAT_VERSION:
            table.validate(full=True)
            table.select(list(_FORMAT_1)).to_pylist()
            absent = {field.name: pa.nulls(table.num_rows, field.type) for field in SCHEMA}
            return pa.table(absent | dict(zip(table.column_names, table.columns, strict=True)), SCHEMA)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, OverflowError):
        return None
    raise UserError(f"{path} is in format {version}, from a newer wgslbench: upgrade to read it")
