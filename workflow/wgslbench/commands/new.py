"""`new` writes an op and its cases: from ONNX, around a user's shader, or as an example. It overwrites nothing."""

import json
import keyword
import os
import re
from pathlib import Path

import jinja2

from wgslbench.commands.create import refuse_existing, write_new
from wgslbench.commands.starter import Starter, suits
from wgslbench.commands.survey import Survey, survey
from wgslbench.errors import UserError
from wgslbench.kernel.onnx_ops.signature import op_names, refusal
from wgslbench.kernel.plugin import find_folder, op_folders, plain_name
from wgslbench.kernel.render import Renderer
from wgslbench.locations import require_workspace
from wgslbench.onnx_cases.cases import file_text
from wgslbench.spec.listing import UNTIMED_PRESET

_SCAFFOLD = Path(__file__).parent / "scaffold"


def new(op: str, source: Path | None = None) -> None:
    root = require_workspace()
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", op).lower()
    is_onnx = op in op_names()
    if not is_onnx and (not re.fullmatch(r"[A-Za-z]\w{0,63}", op, re.ASCII) or keyword.iskeyword(name)):
        raise UserError(f"{op!r} cannot name an op: use up to 64 letters, digits and underscores, such as LeakyRelu")
    folder, cases = root / "kernels" / name, root / "cases" / "own" / f"{name}.json"
    refuse_existing([folder.with_name(other) for other in op_folders(root) if plain_name(other) == plain_name(name)])
    shader, texts = _around(op, folder, source) if source else (None, _rendered("example", op=op, name=name))
    added, suite = f"Added kernels/{name}/ and cases/own/{name}.json", dict[str, bytes]()
    # A shader whose buffers are not the op's gets a contract of its own.
    if is_onnx and (not shader or (not refusal(op) and suits(op, shader))):
        starter = Starter(op, name, shader)
        texts = _from_onnx(op, name, starter, texts if shader else None)
        suite = {f"{name}.json": file_text(op, starter.suite.cases).encode(), **starter.suite.files}
        notes = [
            f"{added}, and {len(starter.suite.cases)} of ONNX's own cases in cases/{UNTIMED_PRESET}/{name}.json.",
            *(f"Left out {case}: {cause}" for case, cause in starter.suite.left_out.items()),
            *(["Fill in each TODO."] if shader or not starter.formula else []),
            f"Check: snakemake --cores 1 reports/{UNTIMED_PRESET}.html --config ops={name}",
        ]
    elif shader:
        notes = [f"{added} around {source}. Fill in each TODO."]
    else:
        notes = [f"{added}, which double a tensor until you edit them."]
    if not is_onnx and (theirs := find_folder(op, op_names())):
        notes.append(f"For the contract and cases of ONNX's op, spell it {theirs}.")
    files = {root / "cases" / UNTIMED_PRESET / path: content for path, content in suite.items()}
    for file, text in texts.items():
        files[cases if file == "cases.json" else folder / file.replace("NAME", name)] = text.encode()
    write_new(files)
    print(*notes, f"Run: snakemake --cores 1 reports/smoke.html --config ops={name}", sep="\n")


def _from_onnx(op: str, name: str, starter: Starter, around: dict[str, str] | None) -> dict[str, str]:
    """`around` has the files for the user's own shader, whose plan stays."""
    texts = _rendered("onnx", op=op, name=name, starter=starter) | {"cases.json": file_text(op, starter.timed)}
    if not around:
        return texts
    cases = texts if starter.timed else around
    return {"__init__.py": texts["__init__.py"], "plan.py": around["plan.py"], "cases.json": cases["cases.json"]}


def _around(op: str, folder: Path, source: Path) -> tuple[Survey, dict[str, str]]:
    file, renderer = Path(os.path.normpath(source.expanduser().absolute())), Renderer(folder.parent)
    # What the user gave from the current folder moves with the workspace, as in one repository.
    is_fixed = source.expanduser().is_absolute() and not file.is_relative_to(folder.parents[1])
    path = Path(file if is_fixed else os.path.relpath(file, folder)).as_posix()
    shader = survey(renderer, renderer.sources.name(file))
    return shader, _rendered("around", op=op, name=folder.name, path=path, shader=shader)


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
