"""`new` writes an op and its cases, as a working example or around a user's shader. It overwrites nothing."""

import json
import keyword
import os
import re
from pathlib import Path

import jinja2

from wgslbench.commands.create import refuse_existing
from wgslbench.commands.survey import survey
from wgslbench.errors import UserError
from wgslbench.kernel.plugin import op_folders, plain_name
from wgslbench.kernel.render import Renderer
from wgslbench.locations import require_workspace

_SCAFFOLD = Path(__file__).parent / "scaffold"


def new(op: str, source: Path | None = None) -> None:
    root = require_workspace()
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", op).lower()
    if not re.fullmatch(r"[A-Za-z]\w{0,63}", op, re.ASCII) or keyword.iskeyword(name):
        raise UserError(f"{op!r} cannot name an op: use up to 64 letters, digits and underscores, such as LeakyRelu")
    folder, cases = root / "kernels" / name, root / "cases" / "own" / f"{name}.json"
    if source is None:
        texts = _rendered("example", op=op, name=name)
    else:
        file, renderer = Path(os.path.normpath(source.expanduser().absolute())), Renderer(folder.parent)
        # What the user gave from the current folder moves with the workspace, as in one repository.
        is_fixed = source.expanduser().is_absolute() and not file.is_relative_to(root)
        path = Path(file if is_fixed else os.path.relpath(file, folder)).as_posix()
        texts = _rendered("around", op=op, name=name, path=path, shader=survey(renderer, renderer.sources.name(file)))
    files = {
        cases if file == "cases.json" else folder / file.replace("NAME", name): text for file, text in texts.items()
    }
    namesakes = [folder.with_name(other) for other in op_folders(root) if plain_name(other) == plain_name(name)]
    refuse_existing(namesakes or list(files))
    for target, text in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8")
    added = f"Added kernels/{name}/ and cases/own/{name}.json"
    print(
        f"{added} around {source}. Fill in each TODO."
        if source
        else f"{added}, which double a tensor until you edit them."
    )
    print(f"Run: snakemake --cores 1 reports/smoke.html --config ops={name}")


def _rendered(kind: str, **variables: object) -> dict[str, str]:
    """Each of a scaffold's files, by name."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_SCAFFOLD / kind),
        undefined=jinja2.StrictUndefined,
        line_statement_prefix="%",
        keep_trailing_newline=True,
    )
    templates.filters["python"] = _python
    return {
        file.removesuffix(".in"): templates.get_template(file).render(variables)
        for file in templates.list_templates(["in"])
    }


def _python(value: object) -> str:
    """A literal, with double quotes."""
    return str(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
