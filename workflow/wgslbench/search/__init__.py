"""Choose which points of a tunable space to measure next, from the times of those tried so far.

After a random start, two models take turns: one follows trends, and the other cliffs.
One point of each batch is a neighbour of the best, since times are too rugged for any model to be exact.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from wgslbench.kernel.dtypes import Array
from wgslbench.kernel.grid import Grid
from wgslbench.kernel.plan import Value
from wgslbench.search import surrogates

Trial = tuple[Mapping[str, Value], float | None]
"""A point and its time, or None where it failed or was declined."""

BATCH = 4
RANDOM_START = 16
# These bound the cost of one proposal, whatever the space and the budget.
MAX_RANDOM_CANDIDATES = 4096
MAX_TRAINING_POINTS = 256
MAX_PAIRED_AXES = 12
LEADERS = 4


def propose(grid: Grid, tried: Sequence[Trial], count: int = BATCH, seed: int = 0) -> list[dict[str, Value]]:
    """Up to `count` legal points that have not been tried. The same arguments give the same points."""
    random = np.random.default_rng([seed, len(tried)])
    numbers, times = _on_grid(grid, tried)
    untried = np.setdiff1d(grid.legal, numbers, assume_unique=True)
    candidates = random.choice(untried, min(len(untried), max(MAX_RANDOM_CANDIDATES, count)), replace=False)
    if len(untried) <= count or np.isfinite(times).sum() < RANDOM_START:
        return list(grid.points(candidates[:count]))

    order = np.argsort(times, kind="stable")
    near = [
        np.intersect1d(_neighbours(grid, leader), untried, assume_unique=True) for leader in numbers[order[:LEADERS]]
    ]
    candidates = np.unique(np.concatenate([candidates, *near]))
    best, rest = order[: MAX_TRAINING_POINTS // 2], order[MAX_TRAINING_POINTS // 2 :]
    training = np.concatenate([best, random.permutation(rest)[: MAX_TRAINING_POINTS // 2]])
    # Speed rather than time, so that the models attend to the fast points, and a failure is just the slowest.
    speeds = times.min() / times[training]
    smooth = surrogates.smooth(_places(grid, numbers[training]), speeds, _places(grid, candidates))
    rugged = surrogates.rugged(_features(grid, numbers[training]), speeds, _features(grid, candidates))
    nearest = next((points for points in near if points.size), candidates)
    local = np.where(np.isin(candidates, nearest), smooth + rugged, -np.inf)

    chosen: list[int] = []
    for promise in itertools.islice(itertools.cycle([smooth, rugged, local, smooth + rugged]), count):
        promise[chosen] = np.nan
        chosen.append(int(np.nanargmax(promise)))
    return list(grid.points(candidates[chosen]))


def _on_grid(grid: Grid, tried: Sequence[Trial]) -> tuple[Array, Array]:
    """The numbers and times of the trials, but for those off the grid, as a route's default may be."""
    places = {name: {repr(value): place for place, value in enumerate(axis)} for name, axis in grid.axes.items()}
    times = {}
    for values, time in tried:
        point = [places[name].get(repr(values.get(name)), -1) for name in places]
        if min(point) >= 0:
            times[int(np.ravel_multi_index(point, grid.shape))] = np.inf if time is None else max(time, 1e-9)
    return np.array(list(times), np.int64), np.array(list(times.values()))


def _neighbours(grid: Grid, number: int) -> Array:
    """The points that differ in one tunable."""
    found, stride = [], 1
    for extent in reversed(grid.shape):
        found.append(number + (np.arange(extent) - number // stride % extent) * stride)
        stride *= extent
    return np.unique(np.concatenate(found))


def _columns(grid: Grid, numbers: Array) -> tuple[list[Array], list[Array]]:
    """The values of each tunable that is a number, and a 0 or 1 for each value of the others."""
    sizes, flags = [], []
    for axis, places in zip(grid.axes.values(), np.unravel_index(numbers, grid.shape), strict=True):
        if len(axis) > 2 and all(type(value) in (int, float) for value in axis):
            values = np.array(axis, float)
            # Sizes act by their ratios.
            scale = np.log2(values) if values.min() > 0 else values.argsort().argsort().astype(float)
            sizes.append((scale - scale.min())[places])
        else:
            flags += [(places == place) * 1.0 for place in range(len(axis) <= 2, len(axis))]
    return sizes, flags


def _places(grid: Grid, numbers: Array) -> Array:
    sizes, flags = _columns(grid, numbers)
    return np.column_stack([*sizes, *(2 * flag for flag in flags)])


def _features(grid: Grid, numbers: Array) -> Array:
    """With the sizes' products and ratios, such as a tile's area, along which the cliffs often lie."""
    sizes, flags = _columns(grid, numbers)
    pairs = list(itertools.combinations(sizes[:MAX_PAIRED_AXES], 2))
    return np.column_stack([*sizes, *flags, *(a + b for a, b in pairs), *(a - b for a, b in pairs)])
