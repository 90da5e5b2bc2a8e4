"""Build `artifacts/results.duckdb`. It holds nothing that cannot be built again."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from wgslbench.store import measurements
from wgslbench.store.files import atomic
from wgslbench.store.measurements import Row

FORMAT_VERSION = 1
_TEXT = pa.string()
_SCHEMAS = {
    "results": pa.schema(
        {
            **{field.name: field.type for field in measurements.SCHEMA},
            **{"is_default": pa.bool_(), "shaders": pa.list_(_TEXT), "sizes": _TEXT},
            **{"metric_bytes": pa.float64(), "flops": pa.float64()},
        }
    ),
    "peers": measurements.SCHEMA,
    "cases": pa.schema(
        {
            **dict.fromkeys(("op", "case_name", "preset", "suite", "file", "spec"), _TEXT),
            **{"is_primary": pa.bool_(), "bytes": pa.int64(), "metric_bytes": pa.float64(), "flops": pa.float64()},
            "occurrences": pa.int64(),
        }
    ),
    "devices": pa.schema(
        {
            **dict.fromkeys(
                ("device", "adapter", "backend", "driver", "runtime", "runtime_version", "wgpu", "capabilities"), _TEXT
            ),
            "software": pa.bool_(),
        }
    ),
}


def build(path: Path, history: pa.Table, rows: Mapping[str, Sequence[Row]]) -> None:
    """`rows` has those of results, peers, cases and devices."""
    staged = {name: pa.Table.from_pylist(rows[name], schema) for name, schema in _SCHEMAS.items()}
    staged |= {"history": history, "format": pa.table({"version": [FORMAT_VERSION]})}
    # A new file takes the old one's place, so a reader that holds that one open blocks nothing.
    with atomic(path) as partial:
        try:
            with duckdb.connect(partial) as connection:
                for name, table in staged.items():
                    connection.register(f"staged_{name}", table)
                connection.execute(Path(__file__).with_name("tables.sql").read_text())
        finally:
            Path(f"{partial}.wal").unlink(missing_ok=True)
