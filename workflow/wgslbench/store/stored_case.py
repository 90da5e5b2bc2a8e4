"""A case as a worker that checks outputs gets it: a problem, and the files that hold its data."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wgslbench.kernel.check import Verdict, judge
from wgslbench.kernel.op import Array, Problem, Tensors
from wgslbench.store.reads import Context
from wgslbench.store.tensors import read_tensors
from wgslbench.store.watch import Scope, scope_for


@dataclass(frozen=True)
class StoredCase:
    context: Context
    folder: str
    problem: Problem
    inputs: dict[str, Path]
    reference: Path

    def scope(self) -> Scope:
        """The op's code."""
        return scope_for(self.context, self.folder, "check")

    def read_inputs(self) -> dict[str, Array]:
        return {name: read_tensors(path)[name] for name, path in self.inputs.items()}

    def judge(self) -> Callable[[Tensors], Verdict]:
        """The op's check against the stored reference. Both raise UserError for a fault in that check."""
        expected = read_tensors(self.reference)
        with self.scope().running() as kernel:
            check = kernel.check

        def verdict_on(actual: Tensors) -> Verdict:
            with self.scope().running():
                return judge(check, self.problem, actual, expected)

        return verdict_on
