"""Load and validate the files under `cases/`."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wgslbench.errors import InvalidProblem, UserError, describe, unknown
from wgslbench.kernel.op import Problem, TensorType
from wgslbench.kernel.plugin import Kernel, Library
from wgslbench.kernel.points import ROUTE, Space
from wgslbench.spec import formulas
from wgslbench.spec.schema import MAX_TUNABLE_VALUE, CaseFile, CaseSpec
from wgslbench.spec.tensors import Recipe, recipe

MAX_FILE_BYTES = 32 * 2**20
MAX_POINTS = 1024
UNTIMED_PRESET = "correctness"


@dataclass(frozen=True, eq=False)
class Case:
    kernel: Kernel
    spec: CaseSpec
    file: str
    """Relative to the workspace."""
    suite: str
    problem: Problem
    recipes: dict[str, Recipe]
    space: Space
    """What the case file lays over the kernel's own tunable space."""
    metric_bytes: float

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def op(self) -> str:
        return self.kernel.op.name

    @property
    def timed(self) -> bool:
        return self.spec.preset != UNTIMED_PRESET

    def blame(self, cause: object) -> str:
        return _located(self.file, self.name, cause)


def load_cases(library: Library) -> list[Case]:
    """Raises UserError, naming the file, case, field and cause of the first fault."""
    cases: dict[tuple[str, str], Case] = {}
    for path in sorted((library.workspace / "cases").rglob("*.json")):
        # Editors and macOS leave hidden companions, such as `._topk.json`.
        if any(part.startswith(".") for part in path.relative_to(library.workspace).parts):
            continue
        for case in load_file(path, library):
            first = cases.setdefault((case.op, case.name), case)
            if first is not case:
                raise UserError(case.blame(f"name: duplicate; {first.file} has a {case.op} case of this name"))
    return list(cases.values())


def load_file(path: Path, library: Library) -> Iterator[Case]:
    file = path.relative_to(library.workspace).as_posix()
    document = _parse(path, file)
    try:
        kernel = library.find((document.op or path.stem).strip())
    except UserError as error:
        raise UserError(f"{file}: op: {error}") from error
    op = kernel.op
    suite = "/".join(path.relative_to(library.workspace / "cases").parts[:-1]) or "main"
    for spec in document.cases:
        try:
            inputs = {name: TensorType(tensor.shape, tensor.dtype) for name, tensor in spec.inputs.items()}
            problem = op.problem(inputs, spec.attrs | spec.args)
            _check_outputs(spec, problem)
            recipes = {name: recipe(name, tensor, path.parent) for name, tensor in spec.inputs.items()}
            space = _checked_space(document.tunable_space | spec.tunable_space, kernel)
            metric_bytes = _metric_bytes(spec, problem)
        except Exception as error:
            raise UserError(_located(file, spec.name, describe(error, library.workspace))) from error
        yield Case(kernel, spec, file, suite, problem, recipes, space, metric_bytes)


def _located(file: str, case: object, cause: object) -> str:
    return f"{file}: case {case!r}: {cause}"


def _parse(path: Path, file: str) -> CaseFile:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"over the limit of {MAX_FILE_BYTES >> 20} MiB; keep large tensors in .npy files")
        raw = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError, OSError) as error:
        raise UserError(f"{file}: bad JSON: {error}") from error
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
        field = ".".join(map(str, place[2:]))
        raise UserError(_located(file, name or int(place[1]) + 1, f"{field}: {cause}" if field else cause)) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return members


def _check_outputs(spec: CaseSpec, problem: Problem) -> None:
    for name, declared in spec.outputs.items():
        if name not in problem.outputs:
            raise InvalidProblem(f"outputs.{name}", unknown("output", name, problem.outputs))
        inferred = problem.outputs[name]
        if declared.shape != inferred.shape:
            cause = f"declared {list(declared.shape)}, but the op gives {list(inferred.shape)}"
            raise InvalidProblem(f"outputs.{name}.shape", cause)
        if declared.dtype != inferred.dtype:
            raise InvalidProblem(
                f"outputs.{name}.dtype", f"declared {declared.dtype}, but the op gives {inferred.dtype}"
            )


def _checked_space(space: dict[str, list[Any]], kernel: Kernel) -> Space:
    try:
        own, routes = kernel.tunables, [route.name for route in kernel.routes]
    except Exception:
        # A broken planner is no fault of the case file: it fails its cases when they are planned.
        return space
    if (count := math.prod(len(values) or 1 for values in {**own, **space}.values())) > MAX_POINTS:
        raise InvalidProblem("tunableSpace", f"{count:,} points are over the limit of {MAX_POINTS:,}")
    for name, values in space.items():
        field = f"tunableSpace.{name}"
        if name not in (ROUTE, *own):
            raise InvalidProblem(field, unknown("tunable", name, (ROUTE, *own)))
        for value in values:
            if name == ROUTE and value not in routes:
                raise InvalidProblem(field, unknown("route", value, routes))
            if name != ROUTE and not (
                isinstance(value, int | float) and 0 <= value <= MAX_TUNABLE_VALUE and value % 1 == 0
            ):
                raise InvalidProblem(field, f"{value!r} is not a whole number from 0 to {MAX_TUNABLE_VALUE:,}")
    return {name: list(dict.fromkeys(values if name == ROUTE else map(int, values))) for name, values in space.items()}


def _metric_bytes(spec: CaseSpec, problem: Problem) -> float:
    """The first bandwidth formula's value, else the size of the inputs and outputs."""
    shapes = {name: tensor.shape for name, tensor in (problem.inputs | problem.outputs).items()}
    for index, metric in enumerate(spec.bench.metrics):
        if metric.type == "bandwidth":
            try:
                return formulas.evaluate(str(metric.value), spec.vars | spec.args, shapes)
            except ValueError as error:
                raise InvalidProblem(f"bench.metrics.{index}.value", str(error)) from error
    return problem.nbytes
