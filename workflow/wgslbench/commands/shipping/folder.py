"""Put an export in place of the one before it, and touch nothing else in the folder."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from wgslbench.commands.shipping.contents import FORMAT_VERSION, INDEX, MODULE_FILES, RANGES_MODULE
from wgslbench.errors import UserError
from wgslbench.store.files import atomic, read_json, slug

# How an index begins, which tells one that was cut short from a file of the user's.
_INDEX_OPENING = b'{\n  "formatVersion"'


def replace_export(folder: Path, files: Mapping[str, str]) -> int:
    """Returns how many earlier plans were removed."""
    try:
        return _replace(folder.resolve(), {name: text.encode() for name, text in files.items()})
    except OSError as error:
        raise UserError(f"cannot write the export: {error}") from None


def _replace(folder: Path, files: Mapping[str, bytes]) -> int:
    plans, others = _earlier_export(folder)
    changed = {
        folder / name: data
        for name, data in files.items()
        if not ((folder / name).is_file() and (folder / name).read_bytes() == data)
    }
    for path in changed:
        if path.exists() and path not in plans and path not in others:
            raise UserError(f"{path} was not written by an export, and would be lost. Move it, or use another folder")
    for path, data in changed.items():
        with atomic(path) as partial:
            partial.write_bytes(data)
    current = {folder / name for name in files}
    # Plans go last, so that an export that is interrupted here leaves the next one a way to their shaders.
    for path in [*others - current, *plans - current]:
        path.unlink(missing_ok=True)
        for parent in path.relative_to(folder).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    return len(plans - current)


def _earlier_export(folder: Path) -> tuple[set[Path], set[Path]]:
    """The plans that an export wrote here, and its other files."""
    index = read_json(folder / INDEX) if (folder / INDEX).is_file() else None
    if isinstance(index, dict) and isinstance(version := index.get("formatVersion"), int) and version > FORMAT_VERSION:
        raise UserError(f"{folder} holds an export of format {version}: upgrade wgslbench, or use another folder")
    entries = _listed(index, "plans") if isinstance(index, dict) and "formatVersion" in index else []
    variants = [variant for entry in entries for variant in _listed(entry, "variants")]
    plans = {path for entry in entries + variants for path in _named(folder, folder, entry.get("plan"), ".json")}
    # An index does not list what an interrupted export wrote, and one of format 1 forgot the plans that it dropped.
    for path in folder.glob("*/*/plan.json"):
        if _is_in_its_place(path, plan := read_json(path)):
            names = plan.get("alternatives", [])
            plans |= {path, *(other for name in names for other in _named(folder, path.parent, name, ".json"))}
    others = {
        shader
        for path in plans
        for key in ("dispatches", "subgroupProbes")
        for dispatch in _listed(read_json(path), key)
        for shader in _named(folder, path.parent, dispatch.get("shader"), "")
    }
    cut_short = (
        (folder / INDEX).is_file() and index is None and (folder / INDEX).read_bytes().startswith(_INDEX_OPENING)
    )
    if cut_short or entries:
        # Format 1 had no types.
        module_files = MODULE_FILES[:1] if index and index["formatVersion"] == 1 else MODULE_FILES
        others |= {folder / name for name in (INDEX, *module_files)}
    if cut_short or any("dims" in entry for entry in entries):
        others.add(folder / RANGES_MODULE)
    return plans, others


def _is_in_its_place(path: Path, plan: Any) -> bool:
    """False for a user's copy of a plan, which lies under another name."""
    if not (isinstance(plan, dict) and {"formatVersion", "op", "case", "dispatches"} <= plan.keys()):
        return False
    op_folder, op = (name.lower().replace("_", "") for name in (path.parents[1].name, str(plan["op"])))
    return op_folder == op and path.parent.name == slug(str(plan["case"]))


def _listed(content: Any, key: str) -> list[dict[str, Any]]:
    items = content.get(key) if isinstance(content, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _named(folder: Path, base: Path, name: Any, suffix: str) -> list[Path]:
    """The file of that name, if it lies inside the export."""
    path = Path(os.path.normpath(base / str(name)))
    return [path] if path.name.endswith(suffix) and path.is_file() and path.resolve().is_relative_to(folder) else []
