"""Say where a tensor is wrong, and what kind of fault leaves such values."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from wgslbench.kernel.dtypes import Array, float_info, is_float
from wgslbench.kernel.mismatch import Mismatch

# An explanation must hold for this share of the elements that it is tried on.
MOST = 0.9
# Rounding seldom costs more than this part of a value, and a wrong index seldom less.
SMALL_ERROR = 0.05
SAMPLE, PROBES, CANDIDATES = 4096, 32, 2048
MAX_RUNS = 4
PRECISION = "a loss of precision"


def worst(mismatch: Mismatch) -> int | None:
    """The flat index of the written element that is furthest off."""
    indices = _miswritten(mismatch)
    with np.errstate(all="ignore"):
        error = np.abs(_at(mismatch.actual, indices) - _at(mismatch.expected, indices))
    return int(indices[np.nan_to_num(error, nan=np.inf).argmax()]) if indices.size else None


def pattern(mismatch: Mismatch) -> str:
    """Which elements are wrong."""
    flat, table = mismatch.wrong.reshape(-1), mismatch.wrong.reshape(mismatch.table_shape)
    rows, columns = (np.asarray(table.any(axis)) for axis in (1, 0))
    if flat.all():
        return "every element"
    if len(rows) == 1:
        return _listed(flat, "element")
    in_rows = "every row" if rows.all() else _listed(rows, "row")
    in_columns = "every column" if columns.all() else _listed(columns, "column")
    if np.count_nonzero(flat) == np.count_nonzero(rows) * np.count_nonzero(columns):
        return in_rows if columns.all() else f"{in_columns} of {in_rows}"
    return _listed(flat, "element") if _is_tail(flat) else f"some elements in {in_columns} of {in_rows}"


def causes(mismatch: Mismatch) -> Iterator[str]:
    """What the values suggest."""
    indices = _miswritten(mismatch)
    with np.errstate(all="ignore"):
        misplaced = _misplacement(mismatch) if indices.size > 1 else None
        miscalculated = _miscalculation(mismatch, _spread(indices, SAMPLE)) if indices.size else None
    if mismatch.unwritten is not None and not misplaced:
        are_others_far = bool(miscalculated and not miscalculated.startswith(PRECISION))
        yield _omission(mismatch.unwritten.reshape(mismatch.table_shape), are_others_far)
    if cause := misplaced or miscalculated:
        yield cause


def _omission(unwritten: Array, are_others_far: bool) -> str:
    """A stride that is wrong for loads and stores alike misplaces no value, but leaves gaps or a tail."""
    (rows, columns), flat = unwritten.shape, unwritten.reshape(-1)
    if flat.all():
        return "no dispatch stores to this output"
    gap = int(flat[columns:].argmin()) if rows > 1 else 0
    gaps = np.arange(flat.size) % (columns + gap) >= columns
    # Where the poison is the expected value, a gap looks right.
    if gap and not _is_tail(flat) and not flat[~gaps].any() and flat[gaps].mean() >= MOST:
        return f"a wrong stride: rows are stored {columns + gap:,} elements apart, not {columns:,}"
    overlap, rest = divmod(int(np.count_nonzero(flat)), max(rows - 1, 1))
    may_overlap = _is_tail(flat) and rows > 1 and not rest and overlap < columns
    apart = f"rows are stored {columns - overlap:,} elements apart, not {columns:,}"
    if may_overlap and are_others_far:
        return f"a wrong stride: {apart}"
    if _is_tail(flat) or ((unwritten == unwritten[0]).all() and _is_tail(unwritten[0])):
        usual = "an unwritten tail: too few workgroups, a count rounded down, or a bound that is too tight"
        return usual + f"; or {apart}" * may_overlap
    return f"{np.count_nonzero(flat):,} elements are skipped by every thread"


def _miscalculation(mismatch: Mismatch, indices: Array) -> str:
    got, want = _at(mismatch.actual, indices), _at(mismatch.expected, indices)
    if np.mean(~np.isfinite(got)) >= MOST:
        return "the values are NaN or infinite: an overflow, a division by zero, or a load outside a tensor"
    if np.mean(got == 0) >= MOST:
        return "the values are zero"
    factor = np.median(got / want)
    is_scaled = indices.size > 2 and np.mean(np.abs(got / want - factor) < abs(factor - 1) / 100) >= MOST
    scaled = f"the values are {factor:.6g} times the expected ones" if is_scaled else ""
    # A sum that cancels is small, but its error is that of its terms.
    typical = np.nanmedian(np.abs(_at(mismatch.expected, _spread(np.arange(mismatch.wrong.size), SAMPLE))))
    relative = np.nan_to_num(np.abs(got - want) / np.fmax(np.abs(want), typical), nan=np.inf)
    if is_float(mismatch.actual.dtype.name) and 0 < (error := np.quantile(relative, MOST)) <= SMALL_ERROR:
        kept = f"the values are near the expected ones, and agree in about {-math.log2(error):.0f} bits"
        return f"{PRECISION}: {kept}{scaled and '; '}{scaled}"
    if scaled:
        return scaled
    # Index 0 times any stride is right.
    for axis, extent in enumerate(mismatch.wrong.shape):
        first, rest = np.split(mismatch.wrong, [1], axis)
        if extent > 1 and first.mean() <= 1 - MOST and rest.mean() >= MOST / 2 and rest.take(0, axis).any():
            return f"probably a wrong stride: only index 0 of axis {axis} is right"
    return "the values are far from the expected ones"


def _misplacement(mismatch: Mismatch) -> str | None:
    """Whether the values are right, but were loaded or stored by other strides or at an offset."""
    shape = mismatch.wrong.shape
    dtype = mismatch.actual.dtype
    rtol = max(4 * float(float_info(dtype).eps), 2e-5) if is_float(dtype.name) else 0.0
    got, want = (array.astype(np.float64).reshape(-1) for array in (mismatch.actual, mismatch.expected))
    own = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    sample = _spread(np.flatnonzero(mismatch.wrong), SAMPLE)
    for verb, values, among in (("taken from", got, want), ("stored at", want, got)):
        layout = _Layout(values, among, rtol)
        offset = 0
        if mismatch.wrong.flat[0]:
            offset = layout.start(np.arange(min(mismatch.table_shape[1], PROBES)))
        strides = [layout.stride(step, extent, offset) for step, extent in zip(own, shape, strict=True)]
        places = offset + np.dot(strides, np.unravel_index(sample, shape))
        inside = (places >= 0) & (places < among.size)
        if inside.sum() > 1 and layout.agree(sample[inside], places[inside]).mean() >= MOST:
            if strides != own:
                shifted = f" plus {offset:,}" if offset else ""
                return f"a wrong stride: the right values are {verb} strides {strides}{shifted}, not {own}"
            if offset:
                return f"a wrong offset: the right values are {verb} their index plus {offset:,}"
    return None


class _Layout:
    """Finds where the flat `values` lie `among` others."""

    def __init__(self, values: Array, among: Array, rtol: float) -> None:
        self._values, self._among, self._rtol = values, among, rtol

    def agree(self, indices: Array, places: Array) -> Array:
        inside = (places >= 0) & (places < self._among.size)
        found = self._among[np.where(inside, places, 0)]
        return np.asarray(inside & np.isclose(self._values[indices], found, self._rtol, 0))

    def start(self, run: Array) -> int:
        """Where the first values begin."""
        return self._best(run, self._places_of(0), lambda starts: starts[:, None] + run, 0)

    def stride(self, own: int, extent: int, offset: int) -> int:
        """Of an axis whose stride should be `own`."""
        if extent == 1:
            return own
        steps = np.arange(1, min(extent, PROBES))
        return self._best(steps * own, self._places_of(own) - offset, lambda all_: offset + np.outer(all_, steps), own)

    def _places_of(self, index: int) -> Array:
        """Those with its value, the nearest first."""
        places = np.flatnonzero(np.isclose(self._among, self._values[index], self._rtol, 0))
        return places[np.abs(places - index).argsort()[:CANDIDATES]]

    def _best(self, indices: Array, candidates: Array, places: Callable[[Array], Array], right: int) -> int:
        """The candidate under which most values agree. The `right` one wins a tie."""
        candidates = np.append(right, candidates)
        return int(candidates[self.agree(indices, places(candidates)).sum(axis=1).argmax()])


def _miswritten(mismatch: Mismatch) -> Array:
    return np.flatnonzero(mismatch.wrong if mismatch.unwritten is None else mismatch.wrong & ~mismatch.unwritten)


def _at(array: Array, indices: Array) -> Array:
    return array.reshape(-1)[indices].astype(np.float64)


def _spread(indices: Array, count: int) -> Array:
    """At most `count`, without the rhythm that a fixed step would have."""
    return indices if indices.size <= count else np.random.default_rng(0).choice(indices, count)


def _is_tail(mask: Array) -> bool:
    return bool(mask.any() and not mask[0] and mask[mask.argmax() :].all())


def _listed(mask: Array, noun: str) -> str:
    indices = np.flatnonzero(mask)
    gaps = np.diff(indices)
    starts, ends = indices[np.append(True, gaps > 1)], indices[np.append(gaps > 1, True)]
    if len(starts) > MAX_RUNS and (gaps == gaps[0]).all():
        return f"one {noun} in {gaps[0]}, from {indices[0]} to {indices[-1]}"
    runs = [f"{a}..{b}" if a < b else f"{a}" for a, b in zip(starts[:MAX_RUNS], ends[:MAX_RUNS], strict=True)]
    listed = f"{noun}{'s' * (indices.size > 1)} {', '.join(runs)}"
    if len(starts) > MAX_RUNS:
        return f"{listed}, ... ({indices.size:,} of {mask.size:,})"
    return f"{listed} (the last {indices.size:,} of {mask.size:,})" if _is_tail(mask) else listed
