"""Compare a kernel's outputs with the reference."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from wgslbench.errors import UserError
from wgslbench.kernel.dtypes import NIBBLES, Array, float_info, is_float
from wgslbench.kernel.mismatch import Mismatch
from wgslbench.kernel.op import Problem, Tensors

# Small enough that the temporaries stay in the CPU's cache.
BLOCK = 2**16
# Among the expected tensors, this before an output's name marks the answer that the case file gives for it.
ANSWER = "answer:"


@dataclass(frozen=True)
class Verdict:
    max_error: float = 0.0
    """The largest absolute difference; infinite where only one side is NaN."""
    fault: str | None = None
    compared: frozenset[int] = field(default=frozenset(), compare=False, repr=False)
    """The `id` of each array that went into it through `compare`."""
    mismatches: tuple[Mismatch, ...] = field(default=(), compare=False, repr=False)
    picture: str | None = field(default=None, compare=False, repr=False)
    """Of the first mismatch, once the checker has drawn it."""

    @staticmethod
    def worst(verdicts: Iterable["Verdict"]) -> "Verdict":
        verdicts = list(verdicts)
        faults = "; ".join(verdict.fault for verdict in verdicts if verdict.fault)
        compared = frozenset[int]().union(*(verdict.compared for verdict in verdicts))
        max_error = max((verdict.max_error for verdict in verdicts), default=0.0)
        mismatches = tuple(mismatch for verdict in verdicts for mismatch in verdict.mismatches)
        picture = next(filter(None, (verdict.picture for verdict in verdicts)), None)
        return Verdict(max_error, faults or None, compared, mismatches, picture)


Check = Callable[[Problem, Tensors, Tensors], Verdict]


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
    ours = _unpacked(actual).reshape(-1)
    theirs = np.broadcast_to(_unpacked(expected).reshape(-1), ours.shape)
    slack, units = (np.broadcast_to(np.reshape(part, -1), ours.shape) for part in (0 if atol is None else atol, ulps))
    max_error, mask = 0.0, None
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
                mask = np.zeros(ours.size, bool) if mask is None else mask
                mask[block] = wrong
    if mask is None:
        return Verdict(max_error, compared=frozenset([] if np.may_share_memory(actual, expected) else [id(actual)]))
    mismatch = Mismatch(name, *(array.reshape(actual.shape) for array in (ours, theirs, mask)))
    return Verdict(max_error, str(mismatch), mismatches=(mismatch,))


def compare_all(problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    """The check of an op that has no `check.py`: every output, bit for bit."""
    return Verdict.worst(compare(name, actual[name], expected[name]) for name in problem.outputs)


def judge(check: Check, problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    """Hold `actual` to the reference and the case's own answers. Outputs that `check` ignores must match exactly."""
    reference = {name: array for name, array in expected.items() if not name.startswith(ANSWER)}
    answers = {name.removeprefix(ANSWER): array for name, array in expected.items() if name.startswith(ANSWER)}
    verdict = _check_all(check, problem, actual, reference)
    if answers and not verdict.fault and (other := _check_all(check, problem, actual, reference | answers)).fault:
        return replace(other, max_error=verdict.max_error, fault=f"against the case's own answer, {other.fault}")
    return verdict


def _check_all(check: Check, problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    verdict = check(problem, dict(actual), dict(expected))
    if not isinstance(verdict, Verdict):
        raise UserError(f"check.py must return a Verdict, as `compare` does, not {type(verdict).__name__}")
    verdicts = [verdict]
    for name in problem.outputs:
        if verdict.fault or id(actual[name]) in verdict.compared:
            continue
        exact = compare(name, actual[name], expected[name])
        if exact.fault and _ignores(check, problem, actual, expected, name):
            verdicts.append(replace(exact, fault=f"{exact.fault}; check.py ignores {name}, so its bits must match"))
    return Verdict.worst(verdicts)


def _ignores(check: Check, problem: Problem, actual: Tensors, expected: Tensors, name: str) -> bool:
    """Whether the check also passes nonsense for this output. That it fetches the output proves nothing."""
    output = actual[name]
    if is_float(output.dtype.name):
        # Finite, since a careless comparison with NaN passes.
        far = float(float_info(output.dtype).max) / 4
        nonsense = np.where(output > 0, -far, far).astype(output.dtype)
    else:
        nonsense = np.asarray(~_unpacked(output)).astype(output.dtype)
    try:
        with np.errstate(all="ignore"):
            return not check(problem, {**actual, name: nonsense}, dict(expected)).fault
    except Exception:
        # It used the nonsense, say as an index.
        return False


def _unpacked(array: Array) -> Array:
    """NumPy does little arithmetic on the 4-bit types."""
    return array.astype(np.int8) if array.dtype.name in NIBBLES else array


def _distance(got: Array, want: Array) -> Array:
    if got.itemsize == 8 and got.dtype.kind in "iu" and want.dtype == got.dtype:
        # As floats, large neighbours would be equal.
        return np.asarray((np.maximum(got, want) - np.minimum(got, want)).view(np.uint64), np.float64)
    error: Array = np.abs(np.subtract(got, want, dtype=np.result_type(got, want, np.float32)))
    if not np.isfinite(error.max(initial=0)):
        # An expected value beyond the output type's range is met by that type's infinity.
        same = (got == want.astype(got.dtype)) | (np.isnan(got) & np.isnan(want))
        error = np.where(np.isfinite(error), error, np.where(same, 0, np.inf))
    return error


def _last_place(want: Array, got: Array) -> Array:
    """One unit in the last place of `got`'s type, at the size of `want`."""
    info = float_info(got.dtype)
    exponent = np.frexp(np.maximum(np.abs(want), info.smallest_normal))[1]
    unit: Array = np.ldexp(np.float32(info.eps) / 2, exponent)
    return unit
