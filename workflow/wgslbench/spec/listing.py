"""Find and parse the files under `cases/`. This runs none of the ops' code."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wgslbench.errors import UserError
from wgslbench.kernel.plugin import find_folder, op_folders, unknown_op
from wgslbench.spec.schema import CaseFile, CaseSpec

MAX_FILE_BYTES = 32 * 2**20
UNTIMED_PRESET = "correctness"


@dataclass(frozen=True)
class Bucket:
    """The part of a range that one plan serves."""

    label: str
    region: str
    """The blob that says which sizes those are."""
    tuned_at: dict[str, int] = field(hash=False)
    greatest: dict[str, int] = field(hash=False)


@dataclass(frozen=True, eq=False)
class ListedCase:
    """A case as its file gives it, or a bucket of one. That is a case of the size at which it is tuned."""

    folder: str
    """The op's, under `kernels/`."""
    spec: CaseSpec
    file: str
    """Relative to the workspace."""
    tunable_space: dict[str, list[Any]]
    """The case's own, over its file's."""
    op_as_listed: str
    _: KW_ONLY
    bucket: Bucket | None = None
    whole: "ListedCase | None" = None
    """The range that the bucket is of."""

    @cache  # noqa: B019 - cases are compared by identity, so each bucket must be made once.
    def within(self, bucket: Bucket) -> "ListedCase":
        return replace(self, spec=self.spec.at(bucket.tuned_at), bucket=bucket, whole=self)

    @property
    def part(self) -> str | None:
        """The `bucket` column."""
        return self.bucket.label if self.bucket else None

    @property
    def title(self) -> str:
        return f"{self.name} [{self.part}]" if self.bucket else self.name

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def suite(self) -> str:
        return "/".join(self.file.split("/")[1:-1]) or "main"

    @property
    def timed(self) -> bool:
        return self.spec.preset != UNTIMED_PRESET

    def blame(self, cause: object) -> str:
        return _located(self.file, self.name, cause)


@dataclass
class Listing:
    cases: list[ListedCase] = field(default_factory=list)
    faults: list[tuple[str | None, str]] = field(default_factory=list)
    """For each file that cannot be read: its op's folder, if that can be told, and the file, case, field and cause."""

    def require_sound(self, folders: Collection[str] = ()) -> None:
        """Raise the first fault that may concern these ops, or any op."""
        for folder, message in self.faults:
            if not folders or folder is None or folder in folders:
                raise UserError(message)


def list_cases(root: Path) -> Listing:
    listing, folders = Listing(), op_folders(root)
    by_name: dict[tuple[str, str], ListedCase] = {}
    for path in _case_files(root / "cases", set()):
        file, op = path.relative_to(root).as_posix(), path.stem
        try:
            raw = _read_json(path, file)
            op = str(raw.get("op") or op) if isinstance(raw, dict) else op
            document = _validated(raw, file)
            if not (folder := find_folder(op, folders)):
                raise UserError(f"{file}: op: {unknown_op(op, folders)}")
            for spec in document.cases:
                space = document.tunable_space | spec.tunable_space
                case = ListedCase(folder, spec, file, space, op.strip().rpartition(".")[2])
                if (first := by_name.setdefault((folder, case.name), case)) is not case:
                    raise UserError(case.blame(f"name: duplicate; {first.file} has a case of this op and name"))
                listing.cases.append(case)
        except UserError as error:
            listing.faults.append((find_folder(op, folders), str(error)))
    return listing


def _case_files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """In any letter case, and through links. What several links lead to is listed once, by its plainest path."""
    entries = folder.iterdir() if folder.is_dir() else ()
    for path in sorted(entries, key=lambda path: (path.is_symlink(), path)):
        # Editors and macOS leave hidden companions, such as `._topk.json`.
        if path.name.startswith(".") or path.resolve() in visited:
            continue
        if path.is_dir():
            visited |= {folder.resolve(), path.resolve()}
            yield from _case_files(path, visited)
        # A broken link may be meant for a folder of cases. Reading it gives the message.
        elif path.suffix.lower() == ".json" or not (path.suffix or path.exists()):
            visited.add(path.resolve())
            yield path


def _located(file: str, case: object, cause: object) -> str:
    return f"{file}: case {case!r}: {cause}"


def _read_json(path: Path, file: str) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"over the limit of {MAX_FILE_BYTES >> 20} MiB; keep large tensors in .npy files")
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise UserError(f"{file}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file}: bad JSON: {error}") from error


def _validated(raw: Any, file: str) -> CaseFile:
    try:
        return CaseFile.model_validate(raw)
    except ValidationError as error:
        fault = error.errors()[0]
        place, cause = list(fault["loc"]), fault["msg"].removeprefix("Value error, ")
        cause = "must be a JSON object" if fault["type"] == "model_type" else cause
        if place[:1] != ["cases"] or len(place) < 2:
            raise UserError(f"{file}: {'.'.join(map(str, place)) or 'top level'}: {cause}") from error
        given = raw["cases"][place[1]]
        name = given.get("name") if isinstance(given, dict) else None
        key = ".".join(map(str, place[2:]))
        raise UserError(_located(file, name or int(place[1]) + 1, f"{key}: {cause}" if key else cause)) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return members
