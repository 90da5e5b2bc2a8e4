"""Find a stage's result in the cache, or have a worker make it."""

import json
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from wgslbench.errors import UserError
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.program import Program
from wgslbench.spec.listing import Bucket, ListedCase
from wgslbench.spec.tensors import BY_THE_OP
from wgslbench.stages.values import Contract, Data, Failure, Plans, to_json
from wgslbench.store.cache import Traced
from wgslbench.store.files import digest, slug
from wgslbench.store.reads import THIS_RUN
from wgslbench.store.workspace import Workspace, harness_digest
from wgslbench.worker.parent import WorkerLost
from wgslbench.worker.pool import WorkerPool

T = TypeVar("T")
TASKS = "wgslbench.stages.tasks"
PLANNING_LIMIT_S = 20
RANGE_LIMIT_S = 120
# An op that nobody asked for must not hold up the run.
UNASKED_LIMIT_S = 5
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Effort(Enum):
    LOOK = auto()
    """Give None for what is not cached."""
    TRY = auto()
    """Make it if that is quick and lasts, else give None."""
    MAKE = auto()
    REMAKE = auto()


class Builder:
    def __init__(self, workspace: Workspace, workers: WorkerPool, timeout_s: float | None = None) -> None:
        self.workspace, self._workers, self._timeout_s = workspace, workers, timeout_s
        self.keys: set[str] = set()
        """All that were asked for."""
        self._latest: dict[tuple[str, ListedCase], Traced] = {}
        self._parsed: dict[str, tuple[Traced, Any]] = {}
        self._hopeless: dict[tuple[str, str, Effort], Failure] = {}
        self._read_programs = lru_cache(maxsize=4)(self._read_programs_uncached)

    def contract(self, case: ListedCase, effort: Effort) -> Contract | Failure | None:
        listed = case.file, case.spec.model_dump_json(exclude_unset=True), case.tunable_space, bool(case.bucket)
        return self._get(Contract, "contract", case, listed, (case,), effort, PLANNING_LIMIT_S)

    def nbytes(self, case: ListedCase) -> int:
        """Of its tensors. 0 if its contract fails, or is not made yet."""
        contract = self.contract(case, Effort.LOOK)
        return contract.problem.nbytes if isinstance(contract, Contract) else 0

    def buckets(
        self, case: ListedCase, given: Contract, device: Capabilities, effort: Effort
    ) -> list[Bucket] | Failure | None:
        def regions(buckets: list[Bucket]) -> list[str]:
            return [bucket.region for bucket in buckets]

        key, arguments = (_calls(case), given.space, device), (case.spec, given.space, device)
        return self._get(list[Bucket], "buckets", case, key, arguments, effort, RANGE_LIMIT_S, regions)

    def plans(
        self, case: ListedCase, given: Contract, device: Capabilities, chosen: list[Any] | None, effort: Effort
    ) -> Plans | Failure | None:
        arguments = (given.problem, given.space, device, chosen)
        key = (*arguments, case.bucket, case.whole and _calls(case.whole))
        limit_s = (RANGE_LIMIT_S if case.bucket else PLANNING_LIMIT_S) + len(chosen or ()) / 10
        return self._get(Plans, "plans", case, key, (case, *arguments), effort, limit_s, lambda plans: [plans.programs])

    def proposals(self, case: ListedCase, given: Contract, device: Capabilities, tried: list[Any]) -> list[Any]:
        """The points that the search wants next."""
        arguments = (case, given.problem, given.space, device, tried)
        traced = self._perform("proposals", case, arguments, Effort.MAKE, PLANNING_LIMIT_S * 10)
        if failure := traced.value.get("failure"):
            raise UserError(case.blame(f"the search failed: {failure['message']}"))
        return list(traced.value["done"])

    def inputs(self, case: ListedCase, given: Contract, effort: Effort) -> dict[str, str] | Failure | None:
        is_the_ops = any(recipe.dist == BY_THE_OP for recipe in given.recipes.values())
        key = given.recipes, given.problem if is_the_ops else given.problem.inputs
        arguments, limit_s = (case, given), _numpy_limit_s(given)
        return self._get(dict[str, str], "inputs", case, key, arguments, effort, limit_s, dict.values)

    def data(self, case: ListedCase, given: Contract, effort: Effort) -> Data | Failure | None:
        """The inputs and the reference."""
        inputs = self.inputs(case, given, Effort.MAKE if effort is Effort.REMAKE else effort)
        if not isinstance(inputs, dict):
            return inputs
        key, arguments = (given.problem, given.answers, inputs), (case, given, inputs)

        def blobs(data: Data) -> list[str]:
            return [data.own.reference, *(data.varied.blobs if data.varied else ())]

        return self._get(Data, "reference", case, key, arguments, effort, _numpy_limit_s(given), blobs)

    def sources(self, case: ListedCase, stage: str) -> list[str]:
        """The files that a stage is known to read."""
        traced, contract = self._latest.get((stage, case)), self.contract(case, Effort.LOOK)
        recipes = contract.recipes.values() if stage == "inputs" and isinstance(contract, Contract) else ()
        read = [name for kind, name in (traced.reads if traced else ()) if kind in ("file", "code")]
        return [*read, *(str(recipe.file) for recipe in recipes if recipe.file)]

    def programs(self, plans: Plans) -> dict[str, Program]:
        return self._read_programs(plans.programs)

    def _read_programs_uncached(self, blob: str) -> dict[str, Program]:
        stored = json.loads((self.workspace.artifacts / blob).read_bytes())
        return dict(_adapter(dict[str, Program]).validate_python(stored))

    def _get(
        self,
        kind: type[T],
        stage: str,
        case: ListedCase,
        identity: object,
        arguments: tuple[Any, ...],
        effort: Effort,
        limit_s: float,
        blobs: Callable[[T], Iterable[str]] = lambda value: (),
    ) -> T | Failure | None:
        key = f"{stage}/{slug(case.folder)}/{digest(harness_digest(), np.__version__, to_json(identity))}"
        self.keys.add(key)
        if effort is not Effort.REMAKE and (traced := self.workspace.cache.find(key)):
            self._latest[stage, case] = traced
            value: T | Failure = self._parse(kind, key, traced)
            if isinstance(value, Failure) or all(map(self.workspace.blobs.is_sound, blobs(value))):
                return value
        if effort is Effort.LOOK:
            return None
        traced = self._perform(stage, case, arguments, effort, limit_s)
        if effort is Effort.TRY and not traced.outlasts_the_run:
            return None
        self.workspace.cache.keep(key, traced)
        self._latest[stage, case] = traced
        return self._parse(kind, key, traced)

    def _parse(self, kind: type[T], key: str, traced: Traced) -> T | Failure:
        if key not in self._parsed or self._parsed[key][0] is not traced:
            failure = traced.value.get("failure")
            self._parsed[key] = (
                traced,
                Failure(**failure) if failure else _adapter(kind).validate_python(traced.value["done"]),
            )
        value: T | Failure = self._parsed[key][1]
        return value

    def _perform(
        self, stage: str, case: ListedCase, arguments: tuple[Any, ...], effort: Effort, limit_s: float
    ) -> Traced:
        context, scope = self.workspace.context, (stage, case.folder, effort)
        if not (failure := self._hopeless.get(scope)):
            limit_s = UNASKED_LIMIT_S if effort is Effort.TRY else self._timeout_s or limit_s
            try:
                traced: Traced = self._workers.call(
                    limit_s, f"{TASKS}:perform", context, case.folder, stage, *arguments
                )
            except WorkerLost as loss:
                place = loss.place(context.root) or f"kernels/{case.folder}, making the {stage}"
                failure = Failure(loss.status, f"{place}: {loss}")
                # The op's other cases would each wait as long.
                if effort is Effort.TRY or loss.was_importing(context.root):
                    self._hopeless[scope] = failure
            else:
                return traced
        return Traced({"failure": vars(failure)}, [THIS_RUN], self.workspace.snapshot.state([THIS_RUN]))


def _calls(case: ListedCase) -> object:
    """All that a range's problems follow from."""
    spec = case.spec
    types = {name: (tensor.shape, tensor.dtype) for name, tensor in spec.inputs.items()}
    return types, spec.model_dump(mode="json", include={"dims", "outputs", "attrs", "args"}, exclude_unset=True)


def _numpy_limit_s(given: Contract) -> int:
    """Many times what NumPy takes to sort as much."""
    return round(60 + given.problem.nbytes / 1e6)
