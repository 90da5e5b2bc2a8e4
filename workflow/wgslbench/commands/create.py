"""`init` starts a workspace. It overwrites nothing."""

import shutil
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


def refuse_existing(paths: list[Path]) -> None:
    if existing := [str(path) for path in paths if path.exists()]:
        raise UserError(f"nothing was written, since this exists already: {', '.join(existing)}")
