"""Files that are whole or absent, and names that are safe in any path."""

import errno
import json
import os
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock, Timeout

from wgslbench.errors import UserError

PARTIAL_SUFFIX = ".partial"


def digest(*parts: Any) -> str:
    """A key for JSON-like data."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True).encode())


def slug(name: str) -> str:
    """A readable file name. It ends in a digest unless `name` is safe as it is, also where case is ignored."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", name.lower()).strip("-")[:80]
    return safe if safe == name else f"{safe}-{digest(name)[:8]}"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write, then move it to `path` in one step."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except Exception as error:
        # Arrow and DuckDB pass on the system's words, but not always its number.
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise UserError(f"the disk is full: cannot write {path}. `wgslbench gc` frees stale tensors") from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(content))


def read_json(path: Path) -> Any:
    """None if the file is absent or was cut short: whatever is read this way can be made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def is_whole_parquet(path: Path) -> bool:
    """Parquet ends with its footer, so a file that was cut short lacks the closing magic."""
    try:
        with path.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(size - 4, 0))
            return size > 12 and stream.read() == b"PAR1"
    except FileNotFoundError:
        return False


def lock_workspace(root: Path) -> FileLock:
    """Wait until no other run uses the workspace. The system frees the lock however this process ends."""
    lock = FileLock(root / "artifacts" / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Another run is using this workspace. Waiting for it to end.", file=sys.stderr, flush=True)
        lock.acquire()
    return lock
