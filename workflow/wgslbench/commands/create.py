"""`init` and `new`. Neither overwrites anything."""

import keyword
import re
import shutil
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.kernel.plugin import plain_name
from wgslbench.locations import SHIPPED, require_workspace

_WORKSPACE_PARTS = ("Snakefile", "profiles", "kernels", "cases")
_SCAFFOLD = Path(__file__).parent / "scaffold"


def init(folder: Path) -> None:
    _refuse_existing([folder / part for part in _WORKSPACE_PARTS])
    for part in _WORKSPACE_PARTS:
        for source in filter(Path.is_file, (SHIPPED / part, *(SHIPPED / part).rglob("*"))):
            if source.suffix != ".pyc":
                target = folder / source.relative_to(SHIPPED)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("/.snakemake/\n/artifacts/\n/reports/\n")
    print(f"Made a workspace in {folder}. There, run: snakemake --cores 1 reports/smoke.html")


def new(op: str) -> None:
    root = require_workspace()
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", op).lower()
    if not re.fullmatch(r"[A-Za-z]\w{0,63}", op, re.ASCII) or keyword.iskeyword(name):
        raise UserError(f"{op!r} cannot name an op: use up to 64 letters, digits and underscores, such as LeakyRelu")
    folder, cases = root / "kernels" / name, root / "cases" / "own" / f"{name}.json"
    _refuse_existing([cases, *(path for path in folder.parent.iterdir() if plain_name(path.name) == plain_name(name))])
    for template in sorted(_SCAFFOLD.glob("*.in")):
        target = cases if template.stem == "cases.json" else folder / template.stem.replace("NAME", name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(template.read_text().replace("$op", op).replace("$name", name))
    print(f"Added kernels/{name}/ and cases/own/{name}.json, which double a tensor until you edit them.")
    print(f"Run: snakemake --cores 1 reports/smoke.html --config ops={name}")


def _refuse_existing(paths: list[Path]) -> None:
    if existing := [str(path) for path in paths if path.exists()]:
        raise UserError(f"nothing was written, since this exists already: {', '.join(existing)}")
