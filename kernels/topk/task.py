"""What all of TopK's planners share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from wgslbench.kernel import Capabilities, Dispatch, Plan, Problem, Reach, TensorType, varies

from ..common.halves import with_halves
from ..common.rows import Layout, Rows, bucket_end

OUTPUTS = ("values", "indices")
# A narrow entry has this many bits for its key and index together, and a wide one this many for its index.
NARROW_BITS, INDEX_BITS = 31, 30
# A block of a list, in blocks.wgsl.
BLOCK = 8
BLOCK_GAP_BYTES = 16


@dataclass(frozen=True)
class Task:
    rows: Rows
    k: int
    dtype: str
    smallest: bool

    @staticmethod
    def of(problem: Problem) -> "Task":
        return Task(Rows.of(problem), problem.attrs["k"], problem.inputs["x"].dtype, not problem.flag("largest"))

    @property
    def nominal_k(self) -> int:
        """What to choose constants by."""
        return bucket_end(self.k) if varies(self.k) else self.k

    def is_narrow(self, indices: int) -> bool:
        """Whether an entry that has room for so many indices is one word."""
        return bool(indices <= 2 ** (NARROW_BITS - 8 * self.rows.itemsize))

    def list_bytes(self, blocks: int, indices: int) -> int:
        return blocks * (BLOCK * (4 if self.is_narrow(indices) else 8) + BLOCK_GAP_BYTES)

    def dispatch(self, shader: str, layout: Layout, constants: Mapping[str, Any], **sizes: int) -> Dispatch:
        """One that writes the outputs."""
        constants = layout.constants(self.dtype, self.smallest) | {"HAS_ORIGINS": False, **constants}
        dispatch = layout.dispatch(shader, constants, dict.fromkeys(OUTPUTS, layout.reach(self.k, self.k)))
        return replace(dispatch, sizes={**dispatch.sizes, "k": self.k, "results": self.k, **sizes})

    def tensor(self, length: int) -> TensorType:
        """Like the input, with rows of another length."""
        return TensorType((self.rows.count * length,), self.dtype)

    def scratch_reach(self, words_per_row: int, columns: int = 1) -> Reach:
        """Into `rows.scratch`, for a workgroup that has `columns` rows."""
        strides = {"tile": columns * words_per_row, "block": self.rows.inner * words_per_row}
        return Reach(strides, columns * words_per_row)


def in_halves(plan: Plan, problem: Problem, device: Capabilities) -> Plan:
    """With two bindings for each tensor that needs them."""
    tensors = {**problem.inputs, **problem.outputs, **plan.scratch}
    dispatches = [
        with_halves(dispatch, {name: tensors[dispatch.aliases.get(name, name)] for name in dispatch.reach}, device)
        for dispatch in plan.dispatches
    ]
    return replace(plan, dispatches=dispatches)
