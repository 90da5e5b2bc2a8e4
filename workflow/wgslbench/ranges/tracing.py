"""Run an op's contract and planner on symbolic sizes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from wgslbench.errors import InvalidProblem, Unsupported, UserError, describe, locate
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.expressions import Sizes
from wgslbench.kernel.grid import ROUTE, Space
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import Plan, Point, Route, Value
from wgslbench.kernel.plugin import Kernel
from wgslbench.kernel.points import Planner
from wgslbench.kernel.program import Program
from wgslbench.kernel.symbolic import Tracer, plain
from wgslbench.ranges.explorer import Path
from wgslbench.ranges.stand_ins import stand_ins
from wgslbench.spec.cases import problem_of
from wgslbench.spec.schema import CaseSpec

# Each costs a trace of every point, and room in an export.
MAX_PATHS = 4096


@dataclass(frozen=True)
class Trace:
    """What came of planning at some sizes."""

    kind: Hashable
    """Equal for sizes that may share a bucket."""
    program: Program | None = None
    numbers: tuple[int, ...] = ()
    """The nodes of what `Family.numbers` gives."""
    values: tuple[int, ...] = ()
    error: UserError | None = None


class _SymbolicPlanner(Planner):
    tracer: Tracer

    def build(self, route: Route, point: Point) -> Program:
        with self.tracer.attempt():
            return super().build(route, point)

    def link(self, plan: Plan) -> Program:
        """Comparing it with earlier plans would pin every size."""
        return self._link_afresh(plan)


class Tracing:
    """Of one case on one device."""

    def __init__(self, kernel: Kernel, spec: CaseSpec, device: Capabilities, space: Space) -> None:
        self._kernel, self._spec, self._device, self._space = kernel, spec, device, space
        self.tracer, self.domain = Tracer(), {name: dim.sizes for name, dim in spec.dims.items()}
        # So that their modules are loaded before they get stand-ins.
        kernel.op, kernel.routes  # noqa: B018

    def routes(self, sizes: Sizes) -> list[Route]:
        with self._planner(sizes) as (_, planner):
            return planner.routes

    def default(self, sizes: Sizes) -> Trace:
        """The untuned plan."""

        def plan(problem: Problem, planner: Planner) -> tuple[Hashable, Program]:
            route, start, program = planner.default()
            return (route.name, repr(start)), program

        return self._trace(sizes, plan)

    def point(self, route: Route, values: Mapping[str, Value], sizes: Sizes) -> Trace:
        def plan(problem: Problem, planner: Planner) -> tuple[Hashable, Program]:
            if not route.eligible(problem, self._kernel.profiled(self._device)):
                raise Unsupported(f"the route {route.name} is not eligible")
            program = planner.build(route, point := Point({**values, ROUTE: route.name}))
            return not planner.constraints or planner.grid.allows(point.values), program

        return self._trace(sizes, plan)

    def _trace(self, sizes: Sizes, plan: Callable[[Problem, Planner], tuple[Hashable, Program]]) -> Trace:
        try:
            with self._planner(sizes) as (problem, planner):
                kind, program = plan(problem, planner)
        except Exception as error:
            failure = (
                error if isinstance(error, UserError) else UserError(describe(error, self._kernel.library.workspace))
            )
            return Trace(
                next(kind for kind in (InvalidProblem, Unsupported, UserError) if isinstance(failure, kind)),
                error=failure,
            )
        numbers = [*program.numbers, *(extent for tensor in problem.outputs.values() for extent in tensor.shape)]
        outputs = [(name, tensor.dtype, len(tensor.shape)) for name, tensor in problem.outputs.items()]
        values = tuple(map(plain, numbers))
        form = program.with_numbers([0] * len(numbers)).digest
        return Trace(
            (kind, form, *outputs), program.with_numbers(values), tuple(map(self.tracer.place, numbers)), values
        )

    @contextmanager
    def _planner(self, sizes: Sizes) -> Iterator[tuple[Problem, Planner]]:
        self.tracer.guards = {}
        dims = {name: self.tracer.dim(name, value) for name, value in sizes.items()}
        with self.tracer.attempt(), stand_ins(self._kernel.library.package):
            problem = problem_of(self._spec.at(dims), self._kernel.op, is_general=True)
            planner = _SymbolicPlanner(self._kernel, problem, self._device, self._space)
            planner.tracer = self.tracer
            yield problem, planner

    def blame(self, paths: Sequence[Path[Any]]) -> str:
        """What parts these paths most."""
        seen = defaultdict(set)
        for pin in (pin for path in paths for pin in path.guards.values() if pin):
            seen[pin.cause if isinstance(pin.cause, str) else tuple(pin.cause)].add(pin.value)
        cause = max(seen, key=lambda cause: len(seen[cause]), default=None)
        if cause is None or len(seen[cause]) ** len(self.domain) < len(paths) // 4:
            return "the planner branches on the sizes too often"
        if isinstance(cause, str):
            return f"{cause} changes with the size. Pass it in `sizes`, or round it up to a power of two"
        place = locate(cause, self._kernel.library.workspace) or "a template or a constant"
        return f"{place} needs a size's very value, as text, a key, an index or a NumPy number. Pass it on in `sizes`"
