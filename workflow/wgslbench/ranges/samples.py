"""The sizes that stand for a range when it is planned. Their number does not grow with its width."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence

from wgslbench.kernel.expressions import Sizes

Domain = Mapping[str, Sequence[int]]
"""The values of each dim, in order: a `range`, or a list."""
# Up to here, every combination is a sample.
MAX_SAMPLES = 2**13


def first_samples(domain: Domain) -> list[Sizes]:
    """A grid, the least sizes first."""
    chosen, room = {}, float(MAX_SAMPLES)
    for left, name in zip(range(len(domain), 0, -1), sorted(domain, key=lambda name: len(domain[name])), strict=True):
        chosen[name] = _values(domain[name], max(math.floor(room ** (1 / left)), 2))
        room /= len(chosen[name])
    return [dict(zip(domain, values, strict=True)) for values in itertools.product(*(chosen[name] for name in domain))]


def _values(values: Sequence[int], count: int) -> list[int]:
    if len(values) <= count or not isinstance(values, range):
        return list(values)
    # Planners mostly change their minds at powers of two.
    edges = [2**power + step for step in (0, 1, -1) for power in range(32)]
    drawn = itertools.islice(draws(values[0], values[-1]), count)
    wanted = dict.fromkeys(value for value in (values[0], values[-1], *edges, *drawn) if value in values)
    return sorted(itertools.islice(wanted, count))


def draws(low: int, high: int) -> Iterator[int]:
    """Seeded, and as dense in each octave as in any other."""
    generator = random.Random(f"{low} {high}")
    while True:
        yield min(math.floor((low + 1) * ((high + 2) / (low + 1)) ** generator.random()) - 1, high)


def volume(sizes: Sizes) -> int:
    """It grows with each dim, also where another is 0."""
    return math.prod(value + 1 for value in sizes.values())


def bounds_of(samples: Sequence[Sizes]) -> dict[str, tuple[int, int]]:
    return {name: (min(each[name] for each in samples), max(each[name] for each in samples)) for name in samples[0]}
