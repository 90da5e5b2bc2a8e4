"""A case as a worker that checks outputs gets it: a problem, and the files that hold its data."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wgslbench.kernel.check import Verdict, judge
from wgslbench.kernel.expressions import Sizes
from wgslbench.kernel.op import Array, Problem, Tensors
from wgslbench.spec.cases import problem_of, resolve_at
from wgslbench.spec.data import expected_outputs, input_arrays
from wgslbench.spec.listing import Bucket, ListedCase
from wgslbench.spec.varied import varied
from wgslbench.store.reads import Context
from wgslbench.store.tensors import read_tensors
from wgslbench.store.watch import Scope, scope_for

Judge = Callable[[Tensors], Verdict]


@dataclass(frozen=True)
class Sample:
    """A case's data in memory. Of a range's sizes there are too many to store."""

    problem: Problem
    inputs: Tensors
    expected: Tensors
    judge: Judge

    def read_input(self, name: str) -> list[Array]:
        return [self.inputs[name]]


@dataclass(frozen=True)
class StoredCase:
    context: Context
    folder: str
    problem: Problem
    inputs: dict[str, Path]
    reference: Path
    bucket: Bucket | None = None
    whole: ListedCase | None = None
    """The range that the bucket is of."""

    def scope(self) -> Scope:
        """The op's code. A range also runs its reference there, which other cases' checks must not depend on."""
        return scope_for(self.context, self.folder, "range" if self.whole else "check")

    def read_inputs(self) -> dict[str, Array]:
        return {name: read_tensors(path)[name] for name, path in self.inputs.items()}

    def judge(self) -> Judge:
        """The op's check against the stored reference. Both raise UserError for a fault in that check."""
        return self._judge(self.problem, read_tensors(self.reference))

    def sample(self) -> Sample:
        return self._sample(self.problem, self.read_inputs(), read_tensors(self.reference))

    def problem_at(self, sizes: Sizes) -> Problem:
        assert self.whole
        with self.scope().running() as kernel:
            return problem_of(self.whole.spec.at(sizes), kernel.op, is_general=True)

    def samples_at(self, sizes: Sizes) -> list[Sample]:
        """On the case's own data, and on varied data if it has constant inputs."""
        assert self.whole
        with self.scope().running() as kernel:
            case = resolve_at(self.whole, kernel, sizes)
            inputs = input_arrays(case)
            datasets = [(inputs, expected_outputs(case, inputs))]
            if other := varied(kernel, case.problem, *datasets[0]):
                datasets.append((inputs | other[0], other[1]))
        return [self._sample(case.problem, given, expected) for given, expected in datasets]

    def _sample(self, problem: Problem, inputs: Tensors, expected: Tensors) -> Sample:
        return Sample(problem, inputs, expected, self._judge(problem, expected))

    def _judge(self, problem: Problem, expected: Tensors) -> Judge:
        with self.scope().running() as kernel:
            check = kernel.check

        def verdict_on(actual: Tensors) -> Verdict:
            with self.scope().running():
                return judge(check, problem, actual, expected)

        return verdict_on
