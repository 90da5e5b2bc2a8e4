"""The worker's half of `wgslbench debug`: run one program dispatch by dispatch, save its tensors, and explain it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import numpy as np

from wgslbench.gpu import diagnosis
from wgslbench.gpu.checker import Checker
from wgslbench.gpu.device import CompileError, Device, open_device
from wgslbench.gpu.jobs import Request
from wgslbench.gpu.measure import measure
from wgslbench.kernel.dtypes import NIBBLES
from wgslbench.kernel.expressions import describe_sizes
from wgslbench.kernel.mismatch import CELLS, Mismatch
from wgslbench.kernel.op import Tensors
from wgslbench.kernel.program import Program
from wgslbench.store.files import slug, writing
from wgslbench.store.measurements import Outcome
from wgslbench.store.stored_case import Sample, StoredCase
from wgslbench.worker.child import announce

# The .npy format lacks these types. The others hold all their values.
_SAVED_AS = {"bfloat16": "float32", **dict.fromkeys(NIBBLES, "int8")}


def debug_case(
    request: Request, datasets: list[StoredCase], program: Program, folder: Path
) -> tuple[Outcome, list[str]]:
    """The outcome on the first data that the program fails on, or else on the case's own, and lines that explain it."""
    device, own = open_device(*request), datasets[0].sample()
    with writing(folder):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name, step in zip(_dispatch_names(program), program.steps, strict=True):
            (folder / f"{name}.wgsl").write_text(step.shader.code, encoding="utf-8")
    try:
        lines = _trace(device, own, program, folder)
    except CompileError as error:
        return Outcome("error", str(error), error_step=error.step, error_line=error.line), []
    outcome = _check(device, own, program, "on the case's own data")
    for where, sample, sized in _others(datasets, program) if outcome.status == "pass" else ():
        if (other := _check(device, sample, sized, where)).status != "pass":
            return other, [f"It fails only {where}, which is what was saved.", *_trace(device, sample, sized, folder)]
    return outcome, lines


def _others(datasets: list[StoredCase], program: Program) -> Iterator[tuple[str, Sample, Program]]:
    """What else a run checks: varied data for constant inputs, and the other sizes of a bucket."""
    varied = "with varied data for the constant inputs"
    yield from ((varied, case.sample(), program) for case in datasets[1:])
    for sizes in sorted(program.family.checks if program.family else (), key=lambda sizes: list(sizes.values())):
        for number, sample in enumerate(datasets[0].samples_at(sizes)):
            yield f"at {describe_sizes(sizes)}" + f" {varied}" * number, sample, program.at(sizes)


def _check(device: Device, sample: Sample, program: Program, where: str) -> Outcome:
    announce(f"checking it {where}")
    return measure(device, sample.problem, {"": program}, sample.read_input, sample.judge, timed=False)[""]


def _trace(device: Device, sample: Sample, program: Program, folder: Path) -> list[str]:
    """Each file is saved as soon as it is known, since the next dispatch may never end."""
    _save(folder / "inputs", sample.inputs)
    _save(folder / "expected", sample.expected)
    with ExitStack() as owner:
        checker = Checker(device, sample.problem, sample.read_input, sample.judge, owner)
        candidate = checker.prepare(program)

        def run_and_save() -> None:
            if checker.restore:
                checker.restore.submit()
            for name, runnable in zip(_dispatch_names(program), checker.dispatches(candidate), strict=True):
                announce(f"running dispatch {name}")
                runnable.submit()
                device.wait()
                _save(folder / "scratch" / name, checker.read_scratch(candidate))

        verdict = checker.check_first_run(candidate, run_and_save)
        if not verdict.fault:
            announce("running it again")
            verdict = checker.check_later_runs(candidate, candidate.runnable.submit)
        _save(folder / "actual", checker.last_outputs)
    _save(folder / "wrong", {mismatch.name: mismatch.wrong for mismatch in verdict.mismatches})
    return [line for mismatch in verdict.mismatches for line in _explain(mismatch)]


def _explain(mismatch: Mismatch) -> Iterator[str]:
    yield ""
    yield f"{mismatch.name}: {np.count_nonzero(mismatch.wrong):,} of {mismatch.wrong.size:,} elements are wrong"
    yield f"  first: {mismatch.describe(int(mismatch.wrong.argmax()))}"
    if (worst := diagnosis.worst(mismatch)) is not None:
        yield f"  worst: {mismatch.describe(worst)}"
    yield f"  where: {diagnosis.pattern(mismatch)}"
    yield from (f"  cause: {cause}" for cause in diagnosis.causes(mismatch))
    picture = json.loads(mismatch.picture())
    shown = set("".join(picture["cells"]))
    yield f"  {picture['title']} ({', '.join(f'{cell} {means}' for cell, means in CELLS.items() if cell in shown)})"
    yield from (f"    {row}" for row in picture["cells"])


def _dispatch_names(program: Program) -> list[str]:
    return [slug(f"{number}-{step.label}") for number, step in enumerate(program.steps)]


def _save(folder: Path, tensors: Tensors) -> None:
    with writing(folder):
        shutil.rmtree(folder, ignore_errors=True)
        for name, array in tensors.items():
            folder.mkdir(parents=True, exist_ok=True)
            saved = array.astype(_SAVED_AS.get(array.dtype.name, array.dtype), copy=False)
            np.save(folder / f"{quote(name, safe='')}.npy", saved)
