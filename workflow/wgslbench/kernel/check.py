"""Compare a kernel's outputs with the reference."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wgslbench.kernel.op import Array, Problem, Tensors

# Small enough that the temporaries stay in the CPU's cache.
BLOCK = 2**16


@dataclass(frozen=True)
class Verdict:
    max_error: float = 0.0
    """The largest absolute difference; infinite where only one side is NaN."""
    fault: str | None = None

    @staticmethod
    def worst(verdicts: Iterable["Verdict"]) -> "Verdict":
        verdicts = list(verdicts)
        faults = "; ".join(verdict.fault for verdict in verdicts if verdict.fault)
        return Verdict(max((verdict.max_error for verdict in verdicts), default=0.0), faults or None)


def compare(
    name: str,
    actual: Array,
    expected: Array,
    *,
    rtol: float = 0,
    atol: float | Array | None = None,
    ulps: float | Array = 0,
) -> Verdict:
    """With no tolerance the bits must match.

    Otherwise an element may be off by `atol`, plus `rtol` of the expected value, plus `ulps` units in the
    last place of the output's type. `atol` and `ulps` may give a number for each element.
    Any NaN then matches any other, and -0 matches +0.
    """
    exact = atol is None and not rtol and not np.any(ulps)
    ours, theirs = actual.reshape(-1), expected.reshape(-1)
    slack, units = (np.broadcast_to(np.reshape(part, -1), ours.shape) for part in (0 if atol is None else atol, ulps))
    max_error, count, first = 0.0, 0, 0
    with np.errstate(all="ignore"):
        for start in range(0, ours.size, BLOCK):
            block = slice(start, start + BLOCK)
            got, want = ours[block], theirs[block]
            if exact:
                bits = f"u{got.itemsize}"
                wrong = got.view(bits) != want.astype(got.dtype, copy=False).view(bits)
                error = _distance(got[wrong], want[wrong])
            else:
                error = _distance(got, want)
                allowed = slack[block] + rtol * np.abs(want)
                if units[block].any():
                    allowed = allowed + units[block] * _last_place(want, got)
                wrong = (error > allowed) | np.isinf(error)
            max_error = max(max_error, float(error.max(initial=0)))
            if wrong.any():
                first = first if count else start + int(wrong.argmax())
                count += int(wrong.sum())
    if not count:
        return Verdict(max_error)
    position = [int(index) for index in np.unravel_index(first, actual.shape)]
    fault = f"{name}{position} is {ours[first]!s}, expected {theirs[first]!s} ({count:,} of {ours.size:,} wrong)"
    return Verdict(max_error, fault)


def compare_all(problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    """The check of an op that has no `check.py`: every output, bit for bit."""
    return Verdict.worst(compare(name, actual[name], expected[name]) for name in problem.outputs)


def _distance(got: Array, want: Array) -> Array:
    error: Array = np.abs(np.subtract(got, want, dtype=np.result_type(got, want, np.float32)))
    if not np.isfinite(error.max(initial=0)):
        # An expected value beyond the output type's range is met by that type's infinity.
        same = (got == want.astype(got.dtype)) | (np.isnan(got) & np.isnan(want))
        error = np.where(np.isfinite(error), error, np.where(same, 0, np.inf))
    return error


def _last_place(want: Array, got: Array) -> Array:
    """One unit in the last place of `got`'s type, at the size of `want`."""
    info = np.finfo(got.dtype)
    exponent = np.frexp(np.maximum(np.abs(want), info.smallest_normal))[1]
    unit: Array = np.ldexp(np.float32(info.eps / 2), exponent)
    return unit
