"""What outputs hold before a run, and which of their elements the run then left alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wgslbench.kernel.check import Verdict
from wgslbench.kernel.dtypes import Array, TensorType, from_bytes
from wgslbench.kernel.mismatch import Mismatch
from wgslbench.kernel.op import Tensors

# No value is wrong under both: one reads as large and negative, the other as small and positive.
FIRST_POISON, SECOND_POISON = 0xCD, 0x32


def with_unwritten(verdict: Verdict, actual: Tensors, poison: int, rerun: Callable[[int], Tensors]) -> Verdict:
    """Have a fault say "never written" in place of the poison's value. `rerun` gives the outputs on another poison.

    One run cannot tell: a byte may be the poison by chance, and adding a small float to the poison leaves it as it is.
    """
    if not (fault := verdict.fault):
        return verdict
    held = {name: same for name, array in actual.items() if (same := _holds(array, poison)).any()}
    if not held:
        return verdict
    other = FIRST_POISON + SECOND_POISON - poison
    again = rerun(other)
    unwritten = {name: mask & _holds(again[name], other) for name, mask in held.items()}
    mismatches = []
    for mismatch in verdict.mismatches:
        mask, marked = unwritten.get(mismatch.name), mismatch
        # A check may compare a reshaped output.
        if mask is not None and mask.size == mismatch.wrong.size:
            del unwritten[mismatch.name]
            mask = np.asarray(mask.reshape(mismatch.wrong.shape) & mismatch.wrong)
            marked = replace(mismatch, unwritten=mask) if mask.any() else mismatch
        fault = fault.replace(str(mismatch), str(marked))
        mismatches.append(marked)
    for name, mask in unwritten.items():
        if mask.any():
            first = Mismatch(name, actual[name], actual[name], mask).position(int(mask.argmax()))
            fault += f"; {first} was never written ({np.count_nonzero(mask):,} of {mask.size:,} were not)"
    return replace(verdict, fault=fault, mismatches=tuple(mismatches))


def _holds(array: Array, poison: int) -> Array:
    tensor, bits = TensorType(array.shape, array.dtype.name), f"u{array.itemsize}"
    return np.asarray(array.view(bits) == from_bytes(np.full(tensor.nbytes, poison, np.uint8), tensor).view(bits))
