"""Build `artifacts/results.duckdb` from the measurements. It holds nothing that cannot be built again."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from wgslbench.store import history
from wgslbench.store.files import atomic
from wgslbench.store.measurements import Attempt
from wgslbench.store.results import Subject
from wgslbench.store.workspace import Workspace

FORMAT_VERSION = 1
_TEXT = pa.string()
_POINTS = pa.schema(
    {
        **dict.fromkeys(("file", "device", "op", "case_name", "point", "route", "plan", "status", "message"), _TEXT),
        "is_default": pa.bool_(),
        "shaders": pa.list_(_TEXT),
        "error_origin": _TEXT,
    }
)
_CASES = pa.schema(
    {
        **dict.fromkeys(("op", "case_name", "preset", "suite", "file", "spec"), _TEXT),
        **{"is_primary": pa.bool_(), "bytes": pa.int64(), "metric_bytes": pa.float64()},
    }
)
_DEVICES = pa.schema(
    {**dict.fromkeys(("device", "adapter", "backend", "driver", "wgpu", "capabilities"), _TEXT), "software": pa.bool_()}
)


def build(workspace: Workspace, attempts: Mapping[Subject, Attempt]) -> None:
    ours = {subject: attempt for subject, attempt in attempts.items() if not subject.peer and not attempt.ran_on}
    peer_files = [str(attempt.path) for subject, attempt in attempts.items() if subject.peer]
    points = [row for subject, attempt in ours.items() for row in _points(workspace, subject, attempt)]
    staged = {
        "staged_measured": history.read(workspace),
        "staged_points": pa.Table.from_pylist(points, _POINTS),
        "staged_peer_files": pa.table({"file": pa.array(peer_files, _TEXT)}),
        "staged_cases": pa.Table.from_pylist(list(_cases(workspace)), _CASES),
        "staged_devices": pa.Table.from_pylist(list(_devices(workspace)), _DEVICES),
        "staged_format": pa.table({"version": [FORMAT_VERSION]}),
    }
    # A new file takes the old one's place, so a reader that holds that one open blocks nothing.
    with atomic(workspace.database) as partial, duckdb.connect(partial) as connection:
        for name, table in staged.items():
            connection.register(name, table)
        connection.execute(Path(__file__).with_name("tables.sql").read_text())


def _points(workspace: Workspace, subject: Subject, attempt: Attempt) -> Iterator[dict[str, Any]]:
    """What can change under an equal result key, and so is joined in here."""
    origins = {}
    if attempt.failed:
        for row in pq.ParquetFile(attempt.path).read().to_pylist():
            if row["error_step"] is not None:
                program = workspace.programs(subject.case, subject.device)[row["plan"]]
                origins[row["plan"]] = program.origin(row["error_step"], row["error_line"])
    for point in workspace.points(subject.case, subject.device):
        yield {
            **vars(point),
            **point.identity,
            "file": str(attempt.path),
            "device": subject.device.label,
            "op": subject.case.op,
            "case_name": subject.case.name,
            "error_origin": origins.get(point.plan),
        }


def _cases(workspace: Workspace) -> Iterator[dict[str, Any]]:
    for case in workspace.cases:
        yield {
            "op": case.op,
            "case_name": case.name,
            "preset": case.spec.preset,
            "suite": case.suite,
            "file": case.file,
            "spec": case.spec.model_dump_json(by_alias=True, exclude_unset=True),
            "is_primary": case.spec.bench.primary,
            "bytes": case.problem.nbytes,
            "metric_bytes": case.metric_bytes,
        }


def _devices(workspace: Workspace) -> Iterator[dict[str, Any]]:
    for device in {device.label: device for device in workspace.devices()}.values():
        yield {**vars(device), "device": device.label, "capabilities": json.dumps(vars(device.capabilities))}
