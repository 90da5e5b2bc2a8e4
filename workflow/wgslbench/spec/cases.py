"""Check a listed case against its op. This runs the op's code."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wgslbench.errors import InvalidProblem, UserError, unknown
from wgslbench.kernel.op import Problem, TensorType
from wgslbench.kernel.plugin import Kernel, Library
from wgslbench.kernel.points import ROUTE, Space
from wgslbench.spec import formulas
from wgslbench.spec.listing import ListedCase, list_cases
from wgslbench.spec.schema import MAX_TUNABLE_VALUE, CaseSpec
from wgslbench.spec.tensors import Recipe, recipe

MAX_POINTS = 1024


@dataclass(frozen=True, eq=False)
class Case(ListedCase):
    kernel: Kernel
    problem: Problem
    recipes: dict[str, Recipe]
    metric_bytes: float

    @property
    def op(self) -> str:
        return self.kernel.op.name

    @cached_property
    def space(self) -> Space:
        """What the case file lays over the kernel's own tunable space. This loads the planner."""
        return _checked_space(self.tunable_space, self.kernel)


def resolve(listed: ListedCase, kernel: Kernel) -> Case:
    """Raises InvalidProblem for a fault of the case, and anything for one of the op."""
    spec, folder = listed.spec, (kernel.library.workspace / listed.file).parent
    inputs = {name: TensorType(tensor.shape, tensor.dtype) for name, tensor in spec.inputs.items()}
    problem = kernel.op.problem(inputs, spec.attrs | spec.args)
    _check_outputs(spec, problem)
    recipes = {name: recipe(name, tensor, folder) for name, tensor in spec.inputs.items()}
    return Case(
        **vars(listed), kernel=kernel, problem=problem, recipes=recipes, metric_bytes=_metric_bytes(spec, problem)
    )


def load_cases(library: Library) -> list[Case]:
    """Raises UserError, naming the file, case, field and cause of the first fault."""
    listing, cases = list_cases(library.workspace), []
    listing.require_sound()
    for listed in listing.cases:
        try:
            cases.append(resolve(listed, library.kernels[listed.folder]))
            cases[-1].space  # noqa: B018
        except InvalidProblem as error:
            raise UserError(listed.blame(error)) from error
    return cases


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
