"""Files that are whole or absent, and names that are safe in any path."""

import errno
import hashlib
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

from wgslbench.errors import WriteError

PARTIAL_SUFFIX = ".partial"
_WRITE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)


def digest(*parts: Any) -> str:
    """A key for JSON-like data."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True).encode())


def slug(name: str) -> str:
    """A readable file name. It ends in a digest unless `name` is safe as it is, also where case is ignored."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", name.lower()).strip("-")[:80]
    return safe if safe == name else f"{safe}-{digest(name)[:8]}"


def checksum(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def file_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write into a WriteError."""
    try:
        yield
    except WriteError:
        raise
    except Exception as error:
        # Arrow and DuckDB pass on the system's words, but not always its number.
        code = next((code for code in _WRITE_FAULTS if os.strerror(code) in str(error)), None)
        if code in (errno.ENOSPC, errno.EDQUOT):
            raise WriteError(f"the disk is full: cannot write {path}. `wgslbench gc` frees stale tensors") from error
        if code or isinstance(error, OSError):
            raise WriteError(f"cannot write {path}: {os.strerror(code) if code else error}") from error
        raise


@contextmanager
def partial_file(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, which is gone after the block unless that renames it."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write, then move it to `path` in one step."""
    with partial_file(path) as partial:
        yield partial
        partial.replace(path)


def write_sealed(path: Path, content: bytes) -> None:
    """Led by a checksum, so that damage anywhere shows."""
    with atomic(path) as partial:
        partial.write_bytes(f"{checksum(content)}\n".encode() + content)


def read_sealed(path: Path) -> bytes | None:
    """None if the file is absent or damaged: whatever is kept this way can be made again."""
    try:
        seal, _, content = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return content if seal == checksum(content).encode() else None


def write_note(path: Path, content: Any) -> None:
    write_sealed(path, json.dumps(content).encode())


def read_note(path: Path) -> Any:
    return json.loads(read_sealed(path) or "null")


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(content))


def read_json(path: Path) -> Any:
    """None if the file is absent or is no JSON."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def change_mark(path: Path) -> list[int]:
    """Any write to a file changes this, even one that puts its date back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def set_aside(path: Path, artifacts: Path) -> None:
    """A damaged part of the record is kept, for what can still be read of it."""
    target = artifacts / "damaged" / path.relative_to(artifacts)
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target.with_name(f"{target.name}.{uuid.uuid4().hex[:8]}") if target.exists() else target)
    print(f"{path.relative_to(artifacts.parent)} is damaged, and was moved to artifacts/damaged/", file=sys.stderr)


def lock_workspace(root: Path) -> FileLock:
    """Wait until no other run uses the workspace. The system frees the lock however this process ends."""
    lock = FileLock(root / "artifacts" / "lock", thread_local=False)
    with writing(Path(lock.lock_file)):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print("Another run is using this workspace. Waiting for it to end.", file=sys.stderr, flush=True)
            lock.acquire()
    return lock
