"""A case as a worker process gets it: a problem, and the files that hold its data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wgslbench.errors import UserError, describe
from wgslbench.kernel.check import Verdict
from wgslbench.kernel.op import Array, Problem, Tensors
from wgslbench.kernel.plugin import Kernel, Library
from wgslbench.store.tensors import read_tensors

_library = cache(Library)


@dataclass(frozen=True)
class StoredCase:
    workspace: Path
    folder: str
    problem: Problem
    inputs: dict[str, Path]
    reference: Path

    @property
    def kernel(self) -> Kernel:
        return _library(self.workspace).kernels[self.folder]

    def read_inputs(self) -> dict[str, Array]:
        return {name: read_tensors(path)[name] for name, path in self.inputs.items()}

    def judge(self) -> Callable[[Tensors], Verdict]:
        """The op's check against the stored reference. Raises UserError if there is no reference."""
        expected = read_tensors(self.reference)

        def judge(actual: Tensors) -> Verdict:
            try:
                return self.kernel.check(self.problem, actual, expected)
            except Exception as error:
                raise UserError(describe(error, self.workspace)) from error

        return judge
