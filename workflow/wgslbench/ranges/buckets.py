"""Cut a range into buckets: the sizes for which the untuned plan has the same shaders."""

import math
import pathlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from wgslbench.errors import InvalidProblem, UserError
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.expressions import Piece, Piecewise, Sizes, describe_sizes
from wgslbench.kernel.grid import Space
from wgslbench.kernel.plugin import Kernel
from wgslbench.ranges.explorer import Explorer, Path
from wgslbench.ranges.samples import Domain, bounds_of, first_samples, volume
from wgslbench.ranges.tracing import MAX_PATHS, Trace, Tracing
from wgslbench.spec.schema import CaseSpec

MAX_BUCKETS = 128
# A bucket is tuned in the middle of its top octaves, where the time is spent.
_TUNED_OCTAVES = 4


@dataclass(frozen=True)
class Region:
    """The sizes of one bucket."""

    label: str
    bounds: dict[str, tuple[int, int]]
    """The least and greatest value of each dim. Not all that lies between need be in it."""
    tuned_at: dict[str, int]
    conditions: Piecewise
    samples: list[tuple[int, ...]]
    """The least first."""
    has_failed: bool
    """The planner raises here."""

    @staticmethod
    def read(file: pathlib.Path) -> "Region":
        return TypeAdapter(Region).validate_json(file.read_bytes())

    @property
    def greatest(self) -> dict[str, int]:
        return dict(zip(self.bounds, self.samples[-1], strict=True))

    def holds(self, sizes: Sizes) -> bool:
        return self.conditions.at(sizes) is not None


def cut(kernel: Kernel, spec: CaseSpec, device: Capabilities, space: Space) -> list[Region]:
    """The least sizes first. Raises InvalidProblem for a fault of the range, and UserError for one of the planner."""
    tracing = Tracing(kernel, spec, device, space)
    explorer = Explorer(tracing.tracer, tracing.domain, tracing.default, lambda sizes: True)
    kinds: dict[Hashable, list[Path[Trace]]] = defaultdict(list)
    for path in explorer.explore(first_samples(tracing.domain)):
        kinds[path.result.kind].append(path)
        if len(kinds) > MAX_BUCKETS or len(explorer.paths) > MAX_PATHS:
            limit = f"{MAX_BUCKETS} buckets" if len(kinds) > MAX_BUCKETS else f"{MAX_PATHS:,} paths of the planner"
            raise UserError(f"dims: the range needs more than {limit}: {tracing.blame(explorer.paths)}")
    # Combinations that the op does not take, such as k above n, are no part of the range.
    invalid = kinds.pop(InvalidProblem, [])
    _refuse_invalid_ends(
        tracing, [each for paths in kinds.values() for path in paths for each in path.members], invalid
    )
    groups = sorted(kinds.values(), key=lambda paths: min(volume(each) for path in paths for each in path.members))
    return list(_regions(tracing, groups))


def _refuse_invalid_ends(tracing: Tracing, valid: Sequence[Sizes], invalid: Sequence[Path[Trace]]) -> None:
    for name, values in tracing.domain.items():
        wanted = {values[0], values[-1]} if isinstance(values, range) else set(values)
        for value in sorted(wanted - {each[name] for each in valid}):
            sizes = next(each for path in invalid for each in path.members if each[name] == value)
            raise InvalidProblem(f"dims.{name}", f"at {describe_sizes(sizes)}: {tracing.default(sizes).error}")


def _regions(tracing: Tracing, groups: list[list[Path[Trace]]]) -> Iterator[Region]:
    labels: list[str] = []
    for paths in groups:
        samples = sorted((each for path in paths for each in path.members), key=volume)
        conditions = Piecewise.of(tracing.tracer.nodes, (Piece(tuple(path.guards)) for path in paths))
        bounds = bounds_of(samples)
        labels.append(", ".join(f"{name}={low}{f'..{high}' * (high > low)}" for name, (low, high) in bounds.items()))
        count = labels.count(labels[-1])
        tuned_at = samples[0] if paths[0].result.error else _middle(tracing.domain, samples, conditions)
        label = labels[-1] + f" #{count}" * (count > 1)
        values = [tuple(each.values()) for each in samples]
        yield Region(label, bounds, dict(tuned_at), conditions, values, paths[0].result.kind is UserError)


def _middle(domain: Domain, samples: Sequence[Sizes], conditions: Piecewise) -> Sizes:
    bounds = bounds_of(samples)
    centre = {name: round(math.sqrt(max(low, high / 2**_TUNED_OCTAVES) * high)) for name, (low, high) in bounds.items()}
    if all(value in domain[name] for name, value in centre.items()) and conditions.at(centre) is not None:
        return centre
    return min(samples, key=lambda each: sum(abs(math.log((each[name] + 1) / (centre[name] + 1))) for name in centre))
