"""Find the paths that a traced function takes over a range of sizes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, pairwise
from typing import Generic, TypeVar

from wgslbench.kernel.expressions import NUMBER, Columns, Sizes
from wgslbench.kernel.symbolic import Pin, Tracer
from wgslbench.ranges.samples import MAX_SAMPLES, Domain

T = TypeVar("T")
# A test such as `n % 4` parts nearly all neighbours, and halving each gap would never end.
MAX_ADDED_SAMPLES = 2 * MAX_SAMPLES


@dataclass(eq=False)
class Path(Generic[T]):
    guards: dict[int, Pin | None]
    result: T
    members: list[Sizes] = field(default_factory=list)
    """The samples that take it."""
    forks: dict[int, "Path[T]"] = field(default_factory=dict)
    """For a guard, the path to try where that one fails."""


class Explorer(Generic[T]):
    def __init__(
        self, tracer: Tracer, domain: Domain, trace: Callable[[Sizes], T], admits: Callable[[Sizes], bool]
    ) -> None:
        """`trace` leaves its guards in `tracer`."""
        self._tracer, self._domain, self._trace, self._admits = tracer, domain, trace, admits
        self.paths: list[Path[T]] = []
        self._tried: set[tuple[int, ...]] = set()

    def explore(self, samples: list[Sizes]) -> Iterator[Path[T]]:
        """Each path as it is found. It adds samples where one may hide, until each border lies between neighbours."""
        limit = len(samples) + MAX_ADDED_SAMPLES
        self._untried(samples)
        while samples and len(self._tried) < limit:
            yield from self._sort(samples)
            samples = list(filter(self._admits, self._untried([*self._midpoints(), *self._named_sizes()])))

    def _untried(self, samples: Iterable[Sizes]) -> list[Sizes]:
        new = {key: each for each in samples if (key := tuple(each.values())) not in self._tried}
        self._tried.update(new)
        return list(new.values())

    def _sort(self, samples: list[Sizes]) -> Iterator[Path[T]]:
        """Send each sample down its path, tracing one of those that leave all known ones."""
        if not self.paths:
            yield self._new_path(samples[0])
        pending = [(self.paths[0], samples, set[int]())]
        while pending:
            path, group, held = pending.pop()
            columns = Columns(self._tracer.nodes, group)
            for guard in (guard for guard in path.guards if guard not in held):
                if not all(holds := columns[guard]):
                    others = [each for each, is_held in zip(group, holds, strict=True) if not is_held]
                    if guard not in path.forks:
                        path.forks[guard] = self._new_path(others[0])
                        yield path.forks[guard]
                    pending.append((path.forks[guard], others, set(held)))
                    if not (group := list(compress(group, holds))):
                        break
                    columns = Columns(self._tracer.nodes, group)
                held.add(guard)
            path.members += group

    def _new_path(self, sizes: Sizes) -> Path[T]:
        result = self._trace(sizes)
        self.paths.append(Path(self._tracer.guards, result))
        return self.paths[-1]

    def _midpoints(self) -> Iterator[Sizes]:
        for name in (name for name, values in self._domain.items() if isinstance(values, range)):
            lines = defaultdict(list)
            for number, path in enumerate(self.paths):
                for each in path.members:
                    lines[tuple(value for other, value in each.items() if other != name)].append(
                        (each[name], number, each)
                    )
            for line in lines.values():
                for (low, one, each), (high, other, _) in pairwise(sorted(line, key=lambda item: item[0])):
                    if one != other and high - low > 1:
                        yield {**each, name: (low + high) // 2}

    def _named_sizes(self) -> Iterator[Sizes]:
        """A planner that asks for `n == 1000` or `n % 1000` may treat that one size apart."""
        nodes = self._tracer.nodes
        tests = (operands for kind, *operands in nodes if kind in ("!=", "%"))
        named = {nodes[place][1] for operands in tests for place in operands if nodes[place][0] == NUMBER}
        for name, values in self._domain.items():
            for number in sorted(int(number) for number in named if 1 < number <= values[-1]):
                for value in (number, -(-values[0] // number) * number):
                    if value in values:
                        yield from ({**path.members[0], name: value} for path in self.paths[:8] if path.members)
