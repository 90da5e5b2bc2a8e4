"""Check a listed case against its op. This runs the op's code."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.expressions import Sizes, describe_sizes
from wgslbench.kernel.formulas import Formula, scopes_of
from wgslbench.kernel.grid import Space
from wgslbench.kernel.op import Op, Problem, TensorType
from wgslbench.kernel.plugin import Kernel
from wgslbench.spec.listing import ListedCase
from wgslbench.spec.schema import CaseSpec
from wgslbench.spec.tensors import Recipe, answer, extremes, recipe
from wgslbench.spec.tunables import checked_space

MAX_METRIC = 2.0**63


@dataclass(frozen=True, eq=False)
class Case(ListedCase):
    kernel: Kernel
    problem: Problem
    recipes: dict[str, Recipe]
    answers: dict[str, Recipe]
    """For the outputs whose values the case gives."""
    metric_bytes: float
    flops: float | None

    @property
    def op(self) -> str:
        return self.kernel.op.name

    @cached_property
    def space(self) -> Space:
        """What the case file lays over the kernel's own tunable space, with its constraints. This loads the planner."""
        return checked_space(self, self.kernel, self.problem)


def resolve(listed: ListedCase, kernel: Kernel) -> Case:
    """Raises InvalidProblem for a fault of the case, and anything for one of the op."""
    op, spec, folder = kernel.op, listed.spec, (kernel.library.workspace / listed.file).parent
    if spec.dims:
        return _resolve_range(listed, kernel)
    _refuse_idle_keys(spec, op, listed.whole.spec.dims if listed.whole else ())
    problem = problem_of(spec, op, bool(listed.whole), None if listed.whole else folder)
    spec.refuse_strays(dict.fromkeys(problem.outputs, "the case's `outputs`"))
    _check_outputs(spec, problem)
    recipes = {name: recipe(name, item, folder, op.declared(name) in op.generate) for name, item in spec.inputs.items()}
    answers = {
        name: answer(name, item, problem.outputs[name], folder, problem.narrowed.get(name))
        for name, item in spec.outputs.items()
    }
    metric_bytes = _metric("bandwidth", spec, problem)
    return Case(
        **vars(listed),
        kernel=kernel,
        problem=problem,
        recipes=recipes,
        answers={name: given for name, given in answers.items() if given},
        metric_bytes=problem.nbytes if metric_bytes is None else metric_bytes,
        flops=_metric("flops", spec, problem),
    )


def problem_of(spec: CaseSpec, op: Op, is_general: bool, folder: Path | None = None) -> Problem:
    """`folder` holds the case file, for tensors in files."""
    wide = {name: extremes(tensor, folder) for name, tensor in spec.inputs.items() if tensor.dtype == "int64"}
    data = {name: values for name, values in wide.items() if values is not None}
    inputs = {name: TensorType(tensor.shape, tensor.dtype) for name, tensor in spec.inputs.items()}
    outputs = spec.outputs if "outputs" in spec.model_fields_set else None
    return replace(op.problem(inputs, spec.attrs | spec.args, outputs, data), is_general=is_general)


def resolve_at(whole: ListedCase, kernel: Kernel, sizes: Sizes) -> Case:
    return resolve(replace(whole, spec=whole.spec.at(sizes), whole=whole), kernel)


def _resolve_range(listed: ListedCase, kernel: Kernel) -> Case:
    """At the first of its corners that the op takes."""
    dims, faults = listed.spec.dims, []
    for corner in itertools.product(*((dim.sizes[0], dim.sizes[-1]) for dim in dims.values())):
        try:
            return resolve_at(listed, kernel, sizes := dict(zip(dims, corner, strict=True)))
        except InvalidProblem as fault:
            faults.append(InvalidProblem(f"at {describe_sizes(sizes)}", str(fault)))
    raise faults[0]


def _refuse_idle_keys(spec: CaseSpec, op: Op, dims: Collection[str]) -> None:
    homes = {"inputs": op.inputs, "attrs": op.attrs, "args": op.args}
    spec.refuse_strays({name: f"the case's `{home}`" for home, names in homes.items() for name in names})
    for name, value in spec.args.items():
        if spec.attrs.get(name, value) != value:
            raise InvalidProblem(f"args.{name}", f"{value!r} contradicts `attrs`, which gives {spec.attrs[name]!r}")
    for name, value in spec.vars.items():
        if name not in [*spec.attrs, *spec.args, *dims] and op.attrs.get(name, value) != value:
            raise InvalidProblem(f"vars.{name}", f"`vars` serve only formulas: give `{name}` in the case's `attrs`")


def _check_outputs(spec: CaseSpec, problem: Problem) -> None:
    for name, declared in spec.outputs.items():
        inferred = problem.outputs[name]
        if declared.shape is not None and declared.shape != inferred.shape:
            cause = f"declared {list(declared.shape)}, but the op gives {list(inferred.shape)}"
            raise InvalidProblem(f"outputs.{name}.shape", cause)
        if declared.dtype not in (None, inferred.dtype, problem.narrowed.get(name)):
            cause = f"declared {declared.dtype}, but the op gives {inferred.dtype}"
            raise InvalidProblem(f"outputs.{name}.dtype", cause)


def _metric(kind: str, spec: CaseSpec, problem: Problem) -> float | None:
    """The value of the first formula of this type."""
    scopes = scopes_of(problem) | {"args": problem.attrs | spec.vars | spec.args, "vars": spec.vars}
    for index, metric in enumerate(spec.bench.metrics):
        if metric.type == kind:
            try:
                result = Formula(str(metric.value), scopes)(**spec.vars)
                if not (isinstance(result, int | float) and 0 <= result < MAX_METRIC):
                    raise ValueError(f"bad formula: it gives {result!r}, which is no count")
            except ValueError as error:
                raise InvalidProblem(f"bench.metrics.{index}.value", str(error)) from error
            return float(result)
    return None
