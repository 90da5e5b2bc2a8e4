"""Measurements are append-only: each job adds a small Parquet file, and none is ever rewritten."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from wgslbench.errors import UserError
from wgslbench.store.files import atomic, is_whole_parquet

FORMAT_VERSION = 1
FAILURES = ("wrong", "error", "timeout")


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
    method: str | None = None
    suspect: bool = False
    """Timed on a device that stayed slowed."""
    is_winner: bool = False
    error_step: int | None = None
    error_line: int | None = None
    """In the step's plain WGSL. Its place in the sources can move under the same key, so it is looked up later."""


SCHEMA = pa.schema(
    {
        **dict.fromkeys(("device", "op", "case_name", "result_key", "peer", "point", "route", "plan"), pa.string()),
        **dict.fromkeys(("status", "message", "method"), pa.string()),
        **dict.fromkeys(("max_error", "time_us", "cold_us", "noise", "copy_us"), pa.float64()),
        **dict.fromkeys(("suspect", "is_winner"), pa.bool_()),
        **dict.fromkeys(("error_step", "error_line", "bytes"), pa.int64()),
        "measured_at": pa.timestamp("us"),
    }
)


@dataclass(frozen=True)
class Attempt:
    path: Path
    conclusive: bool
    """False after a timeout, a crash or a slowed device: the next run tries again."""
    failed: bool
    ran_on: str | None
    """Set if a cluster gave the job another device than was asked for. That device's folder has the rows."""


def write(
    path: Path, rows: Sequence[tuple[dict[str, Any], Outcome]], conclusive: bool, ran_on: str | None = None
) -> None:
    """Each row is what identifies an outcome, and the outcome."""
    now = datetime.now(UTC).replace(tzinfo=None)
    header = {
        "version": FORMAT_VERSION,
        "conclusive": conclusive and not any(outcome.suspect for _, outcome in rows),
        "failed": any(outcome.status in FAILURES for _, outcome in rows),
        "ran_on": ran_on,
    }
    records = [{**identity, **asdict(outcome), "measured_at": now} for identity, outcome in rows]
    with atomic(path) as partial:
        pq.write_table(pa.Table.from_pylist(records, SCHEMA.with_metadata({"wgslbench": json.dumps(header)})), partial)


def latest(folder: Path, key: str) -> Attempt | None:
    whole = (path for _, path in sorted(_attempts(folder, key), reverse=True) if is_whole_parquet(path))
    return next(map(attempt_at, whole), None)


def attempt_at(path: Path) -> Attempt:
    header = json.loads(pq.read_metadata(path).metadata[b"wgslbench"])
    if header["version"] > FORMAT_VERSION:
        raise UserError(f"{path} is in format {header['version']}, from a newer wgslbench: upgrade to read it")
    return Attempt(path, header["conclusive"], header["failed"], header["ran_on"])


def next_path(folder: Path, key: str) -> Path:
    return folder / f"{key}.{max((number for number, _ in _attempts(folder, key)), default=0) + 1}.parquet"


def _attempts(folder: Path, key: str) -> list[tuple[int, Path]]:
    names = (re.fullmatch(rf"{key}\.(\d+)\.parquet", path.name) for path in folder.iterdir()) if folder.is_dir() else ()
    return [(int(name[1]), folder / name[0]) for name in names if name]
