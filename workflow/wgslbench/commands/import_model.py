"""`import` writes an ONNX model's distinct problems as a suite. It overwrites nothing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.filesize import decimal

from wgslbench.commands.create import write_new
from wgslbench.errors import UserError
from wgslbench.kernel.onnx_ops.signature import op_names, refusal
from wgslbench.kernel.plugin import Library
from wgslbench.locations import require_workspace
from wgslbench.onnx_cases.cases import Json, file_text, first_shape
from wgslbench.onnx_cases.inventory import Inventory, dim_options
from wgslbench.onnx_cases.sizes import parse_dims
from wgslbench.onnx_cases.spans import unique
from wgslbench.spec.listing import UNTIMED_PRESET, list_cases

# These name reports or suites already.
_TAKEN = ("all", "smoke", "main", "models", "own", "ranges", UNTIMED_PRESET)


def import_model(model: Path, dims: Sequence[str] = (), suite: str | None = None) -> None:
    root, spans = require_workspace(), parse_dims(dims)
    if suite is None:
        suite = re.sub(r"[^\w.-]+", "-", model.stem, flags=re.ASCII)[:64].strip(".-") or "model"
        suite += "-model" * (suite.lower() in _TAKEN)
    elif not re.fullmatch(r"\w[\w.-]{0,63}", suite, re.ASCII) or suite.lower() in _TAKEN:
        raise UserError(f"--suite {suite}: use up to 64 letters, digits and `_.-`, and none of {', '.join(_TAKEN)}")
    library = Library(root)
    try:
        inventory = Inventory(model.expanduser(), spans, library)
    except UserError as error:
        raise UserError(f"{model}: {error}") from error
    folder, source = root / "cases" / suite, " ".join([model.name, *(f"--dim {option}" for option in dims)])
    others = [case for case in list_cases(root).cases if case.suite != suite]
    texts = {}
    for op in sorted(inventory.problems):
        cases = _cases(inventory, op, suite, {case.name for case in others if case.folder == op})
        texts[folder / f"{op}.json"] = file_text(op, cases, source=source).encode()
    # A file that is there as it would be written is left, so that a second import adds the cases of new kernels.
    fresh = {path: text for path, text in texts.items() if not (path.is_file() and path.read_bytes() == text)}
    write_new(fresh, "Remove it, or name another suite with --suite")
    for line in _summary(inventory, suite, library):
        # Names come from the model, and must not steer the terminal.
        print("".join(letter if letter.isprintable() else "?" for letter in line))


def _cases(inventory: Inventory, op: str, suite: str, taken: set[str]) -> Iterator[Json]:
    for case, demand in inventory.problems[op].values():
        shape = ("-" if "dims" in case else "x").join(map(str, first_shape(case))) or "scalar"
        taken.add(name := unique(f"{suite}-{shape}", taken, "-"))
        yield {"name": name, "preset": suite, "occurrences": demand.occurrences, **case, "nodes": list(demand.nodes)}


def _summary(inventory: Inventory, suite: str, library: Library) -> Iterator[str]:
    yield (
        f"cases/{suite}/ has the model's problems:"
        if inventory.problems
        else "No kernel here serves this model, so nothing was written."
    )
    for op, problems in sorted(inventory.problems.items()):
        runs = sum(demand.occurrences for _, demand in problems.values())
        yield f"  {library.kernels[op].op.name:<24} {_counted(len(problems), 'case'):>10} for {_counted(runs, 'call')}"
    if inventory.missing:
        yield "Ops without a kernel, by the bytes that they move (`wgslbench new OP` starts one):"
    total = sum(demand.nbytes for demand in inventory.missing.values())
    for op, demand in sorted(inventory.missing.items(), key=lambda item: (-item[1].nbytes, item[0])):
        reason = refusal(op) if op in op_names() else "it is not one of ONNX's own"
        figures = f"{decimal(demand.nbytes):>10} {demand.nbytes / max(total, 1):>4.0%}"
        yield f"  {op:<24} {figures} in {_counted(demand.occurrences, 'call')}{f' ({reason})' if reason else ''}"
    for (op, cause), demand in inventory.declined.items():
        yield f"Left out {_counted(demand.occurrences, 'call')} of {op}, such as {next(iter(demand.nodes))!r}: {cause}"
    for gap, ops in sorted(inventory.unsized.items(), key=lambda item: -item[1].total()):
        names = ", ".join(op for op, _ in ops.most_common(4)) + ", ..." * (len(ops) > 4)
        advice = f" To count them, add {dim_options(gap.dims)}" if gap.dims else ""
        yield f"Left out {_counted(ops.total(), 'call')} ({names}), since {gap.cause}.{advice}"
    yield from inventory.notes
    if inventory.problems:
        yield f"Run: snakemake --cores 1 reports/{suite}.html"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
