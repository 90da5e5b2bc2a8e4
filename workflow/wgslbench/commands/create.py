"""`init` starts a workspace. It overwrites nothing."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.locations import SHIPPED

_WORKSPACE_PARTS = ("Snakefile", "profiles", "kernels", "cases")


def init(folder: Path) -> None:
    refuse_existing([folder / part for part in _WORKSPACE_PARTS])
    for part in _WORKSPACE_PARTS:
        for source in filter(Path.is_file, (SHIPPED / part, *(SHIPPED / part).rglob("*"))):
            if source.suffix != ".pyc":
                target = folder / source.relative_to(SHIPPED)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("/.snakemake/\n/artifacts/\n/reports/\n")
    print(f"Made a workspace in {folder}. There, run: snakemake --cores 1 reports/smoke.html")


def refuse_existing(paths: list[Path], advice: str = "") -> None:
    if existing := [str(path) for path in paths if path.exists() or path.is_symlink()]:
        raise UserError(
            f"nothing was written, since this exists already: {', '.join(existing)}{advice and '. '}{advice}"
        )


def write_new(files: Mapping[Path, bytes], advice: str = "") -> None:
    """All of them, or none if any exists."""
    refuse_existing(list(files), advice)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
