"""The stages that run users' Python, as a worker does them."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from wgslbench import search
from wgslbench.errors import InvalidProblem, WriteError, describe
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Array, Problem, Tensors
from wgslbench.kernel.points import Planned, Planner, Space, every_point, settled
from wgslbench.ranges import BucketPlanner, Region, cut
from wgslbench.spec.cases import Case, resolve
from wgslbench.spec.data import expected_outputs, input_blocks
from wgslbench.spec.listing import Bucket, ListedCase
from wgslbench.spec.schema import CaseSpec
from wgslbench.spec.tensors import BY_THE_OP, Recipe
from wgslbench.spec.varied import varied
from wgslbench.stages.values import EXCLUDED, Contract, Data, Dataset, Failure, Plans, PointSummary, to_json
from wgslbench.store import blobs, tensors
from wgslbench.store.cache import Traced
from wgslbench.store.files import checksum, digest
from wgslbench.store.reads import Context
from wgslbench.store.watch import Scope, scope_for

Values = dict[str, Any]


def perform(context: Context, folder: str, stage: str, *arguments: Any) -> Traced:
    """Do one stage for a case of the op in `folder`. The value is `{"done": ...}` or `{"failure": ...}`."""
    task = _Task(context, scope_for(context, folder, _SCOPES.get(stage, stage)))
    try:
        value = to_json({"done": getattr(task, stage)(*arguments)})
    except WriteError:
        raise
    except Exception as error:
        is_the_cases = isinstance(error, InvalidProblem)
        value = to_json({"failure": Failure("error", describe(error, context.root), is_the_cases)})
        task.is_repeatable = is_the_cases and task.is_repeatable
    return Traced(json.loads(value), *task.scope.trace(task.files, task.is_repeatable))


# These all load the planner, so they may as well share it.
_SCOPES = {"contract": "plans", "buckets": "plans", "proposals": "plans"}


class _Task:
    def __init__(self, context: Context, scope: Scope) -> None:
        self.scope, self._context, self._root = scope, context, context.root
        self.files: list[Path] = []
        """Those of the user's that the harness reads for this task."""
        self.is_repeatable = True
        """False after an exception, whose cause may lie outside all that was read, and whose line may move."""

    def contract(self, listed: ListedCase) -> Contract:
        with self.scope.running() as kernel:
            case = resolve(listed, kernel)
            space = {name: list(values) for name, values in case.space.items()}

        def movable(recipes: Mapping[str, Recipe]) -> dict[str, Recipe]:
            return {
                name: replace(recipe, file=Path(self._context.relative(recipe.file))) if recipe.file else recipe
                for name, recipe in recipes.items()
            }

        recipes, answers = movable(case.recipes), movable(case.answers)
        return Contract(
            case.op, dict(kernel.op.attrs), case.problem, recipes, answers, space, case.metric_bytes, case.flops
        )

    def buckets(self, spec: CaseSpec, space: Space, device: Capabilities) -> list[Bucket]:
        with self.scope.running() as kernel:
            regions = cut(kernel, spec, device, space)
        self.files += kernel.library.renderer.take_dependencies()
        self.is_repeatable = not any(region.has_failed for region in regions)
        return [Bucket(region.label, self._put_json(region), region.tuned_at, region.greatest) for region in regions]

    def plans(
        self, case: ListedCase, problem: Problem, space: Space, device: Capabilities, chosen: list[Values] | None
    ) -> Plans:
        """At every point, or at the routes' defaults and the `chosen` ones."""
        grid, planner = None, self._planner(case, problem, space, device)
        with self.scope.running() as kernel:
            if chosen is None:
                points = every_point(planner)
            else:
                tried = (planner.plan_if_legal(values) or Planned(values, status=EXCLUDED) for values in chosen)
                points = settled([*planner.defaults(), *tried])
                if points[0].values:
                    grid = digest(to_json(planner.grid.axes), checksum(planner.grid.legal.tobytes()))
        self.files += kernel.library.renderer.take_dependencies()
        self.is_repeatable = all(point.status != "error" for point in points)
        summaries = list(map(_summary, points))
        programs = {
            summary.plan: point.program for summary, point in zip(summaries, points, strict=True) if summary.plan
        }
        return Plans(summaries, self._put_json(programs), grid)

    def proposals(
        self,
        case: ListedCase,
        problem: Problem,
        space: Space,
        device: Capabilities,
        tried: list[tuple[Values, float | None]],
    ) -> list[Values]:
        planner = self._planner(case, problem, space, device)
        with self.scope.running():
            grid = planner.grid
            grid.legal  # noqa: B018 - the constraints are the user's code, and the search is not.
        return search.propose(grid, tried, search.BATCH)

    def inputs(self, listed: ListedCase, contract: Contract) -> dict[str, str]:
        self._note(contract.recipes.values())
        case, made = self._case(listed, contract), {}
        for name, recipe in contract.recipes.items():
            blocks: Iterable[Array] = input_blocks(case, name)
            if recipe.dist == BY_THE_OP:
                with self.scope.running():
                    blocks = list(blocks)
            columns = ({name: block} for block in blocks)
            with chdir(self._root):
                write = partial(tensors.write_blocks, types={name: case.problem.inputs[name]}, blocks=columns)
                made[name] = self._put("inputs", write)
        return made

    def reference(self, listed: ListedCase, contract: Contract, files: dict[str, str]) -> Data:
        self._note(contract.answers.values())
        inputs = {name: tensors.read_tensors(self._root / "artifacts" / file)[name] for name, file in files.items()}
        with self.scope.running() as kernel:
            expected = expected_outputs(self._case(listed, contract), inputs)
            other = varied(kernel, contract.problem, inputs, expected)
        own = Dataset(files, self._put_tensors("references", expected))
        if not other:
            return Data(own, None)
        changed = {name: self._put_tensors("inputs", {name: array}) for name, array in other[0].items()}
        return Data(own, Dataset(files | changed, self._put_tensors("references", other[1])))

    def _planner(self, case: ListedCase, problem: Problem, space: Space, device: Capabilities) -> Planner:
        if not (case.bucket and case.whole):
            return Planner(self.scope.kernel, problem, device, space)
        region = Region.read(self._root / "artifacts" / case.bucket.region)
        return BucketPlanner(self.scope.kernel, problem, device, space, case.whole.spec, region)

    def _note(self, recipes: Iterable[Recipe]) -> None:
        for path in [self._root / recipe.file for recipe in recipes if recipe.file]:
            self.scope.note(path)
            self.files.append(path)

    def _case(self, listed: ListedCase, contract: Contract) -> Case:
        """Resolving it again would make this stage depend on all that the contract's did."""
        known = {name: getattr(contract, name) for name in ("problem", "recipes", "answers", "metric_bytes", "flops")}
        return Case(**vars(listed), kernel=self.scope.kernel, **known)

    def _put(self, folder: str, write: Callable[[Path], object]) -> str:
        return blobs.put(self._root / "artifacts", folder, write)

    def _put_json(self, value: object) -> str:
        return self._put("plans", lambda path: path.write_text(to_json(value)))

    def _put_tensors(self, folder: str, arrays: Tensors) -> str:
        return self._put(folder, partial(tensors.write_tensors, tensors=arrays))


def _summary(point: Planned) -> PointSummary:
    plan, files = (point.program.digest, point.program.files) if point.program else (None, [])
    return PointSummary(point.values, point.is_default, plan, files, point.status, point.message)
