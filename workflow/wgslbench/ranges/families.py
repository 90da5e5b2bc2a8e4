"""Plan each point for a whole bucket, and choose the sizes at which it is checked."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from wgslbench import wgsl
from wgslbench.errors import Unsupported, UserError
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.expressions import NUMBER, Piece, Piecewise, Sizes, describe_sizes
from wgslbench.kernel.grid import Space
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import Point, Route, Value
from wgslbench.kernel.plugin import Kernel
from wgslbench.kernel.points import Planner
from wgslbench.kernel.program import Family, Program, Step
from wgslbench.kernel.sizes import with_literals
from wgslbench.ranges.buckets import Region
from wgslbench.ranges.explorer import Explorer
from wgslbench.ranges.samples import draws, volume
from wgslbench.ranges.tracing import MAX_PATHS, Trace, Tracing
from wgslbench.spec.schema import CaseSpec

# The elements of a vec4 of words, of halves and of bytes.
_VECTORS = (4, 8, 16)
# A bucket of no more sizes is checked at all of them.
_FEW = 16
_SEEDED = 4
# Beside its ends, a bucket is checked at this many sizes, or at fewer where they would hold more bytes than this.
_MOST_CHECKS, _LEAST_CHECKS, _CHECKED_BYTES = 48, 4, 64 * 2**20
# Between the ends, the winner is timed at each such factor of the sizes.
_CURVE_STEP = 4


class BucketPlanner(Planner):
    """Its programs are those of the size that is tuned, each with its family. It declines a point that has none."""

    def __init__(
        self, kernel: Kernel, problem: Problem, device: Capabilities, space: Space, spec: CaseSpec, region: Region
    ) -> None:
        super().__init__(kernel, problem, device, space)
        self._spec, self._region = spec, region
        self._samples: list[Sizes] = [dict(zip(region.bounds, values, strict=True)) for values in region.samples]
        self._made: dict[str, Program] = {}

    @cached_property
    def _tracing(self) -> Tracing:
        return Tracing(self._kernel, self._spec, self._device, self.overrides)

    @cached_property
    def routes(self) -> list[Route]:
        return self._tracing.routes(self._region.tuned_at)

    def build(self, route: Route, point: Point) -> Program:
        given = dict(point.values)
        tuned = self._tracing.point(route, given, self._region.tuned_at)
        # This fills in the point's defaults, and raises as for a fixed shape.
        route.plan(self._problem, self._capabilities, point)
        if not tuned.program:
            raise tuned.error or AssertionError
        if (key := tuned.program.digest) not in self._made:
            family = self._family(route, given, tuned)
            self._made[key] = replace(tuned.program, steps=_folded(tuned.program, family.numbers), family=family)
        return self._made[key]

    def _family(self, route: Route, given: Mapping[str, Value], tuned: Trace) -> Family:
        def trace(sizes: Sizes) -> Trace:
            found = self._tracing.point(route, given, sizes)
            if found.error:
                kind = Unsupported if isinstance(found.error, Unsupported) else UserError
                raise kind(f"at {describe_sizes(sizes)}: {found.error}")
            if found.kind != tuned.kind:
                raise Unsupported(f"at {describe_sizes(sizes)} it needs other shaders than in the rest of the bucket")
            return found

        explorer = Explorer(self._tracing.tracer, self._tracing.domain, trace, self._holds)
        if sum(1 for _ in itertools.islice(explorer.explore(self._samples), MAX_PATHS + 1)) > MAX_PATHS:
            raise Unsupported(self._tracing.blame(explorer.paths))
        pieces = (Piece(tuple(path.guards), path.result.numbers) for path in explorer.paths)
        numbers = Piecewise.of(self._tracing.tracer.nodes, pieces)
        assert tuned.program
        others = self._others(_units(tuned.program, numbers), [path.members[0] for path in explorer.paths])
        checks = [dict(each) for each in _distinct([*self._curve, *self._corners, *others])]
        for sizes in checks:
            if numbers.at(sizes) != list(trace(sizes).values):
                cause = "planning again gives another plan: a planner may depend on nothing but its arguments"
                raise UserError(f"at {describe_sizes(sizes)}: {cause}")
        return Family(numbers, tuple(checks), len(self._curve))

    def _holds(self, sizes: Sizes) -> bool:
        domain = self._tracing.domain
        return all(value in domain[name] for name, value in sizes.items()) and self._region.holds(sizes)

    @cached_property
    def _curve(self) -> list[Sizes]:
        """From the least sizes to the greatest."""
        low, high = self._samples[0], self._samples[-1]
        count = math.floor(math.log(volume(high) / volume(low), _CURVE_STEP))
        between = (
            {name: round((low[name] + 1) * ((high[name] + 1) / (low[name] + 1)) ** (step / count)) - 1 for name in low}
            for step in range(1, count)
        )
        return _distinct([low, *filter(self._holds, between), high])

    @cached_property
    def _corners(self) -> list[Sizes]:
        """Each dim at either end, with the others least and greatest."""
        if len(self._samples) <= _FEW or not any(isinstance(each, range) for each in self._tracing.domain.values()):
            return self._samples
        ends = ((name, end) for name, both in self._region.bounds.items() for end in both)
        faces = ([each for each in self._samples if each[name] == end] for name, end in ends)
        return [corner for face in faces for corner in (face[0], face[-1])]

    def _others(self, units: list[int], on_each_path: list[Sizes]) -> Iterator[Sizes]:
        """Around a multiple of each unit, at seeded sizes, at each listed value, and on each path."""
        bounds, middle = self._region.bounds, self._region.tuned_at
        listed = {name: values for name, values in self._tracing.domain.items() if not isinstance(values, range)}
        near = [
            {**middle, name: (low // unit + 1) * unit + step}
            for unit in units
            for name, (low, _) in bounds.items()
            for step in (-1, 0, 1)
        ]
        streams = [itertools.cycle(listed[name]) if name in listed else draws(*bounds[name]) for name in bounds]
        drawn = (dict(zip(bounds, values, strict=True)) for values in zip(*streams, strict=True))
        seeded = list(itertools.islice(filter(self._holds, itertools.islice(drawn, 64 * _SEEDED)), _SEEDED))
        multiples = list(filter(self._holds, near))
        each_value = filter(self._holds, ({**middle, name: value} for name in listed for value in listed[name]))
        wanted = _distinct([*seeded[:1], *multiples[:3], *seeded, *each_value, *multiples, *on_each_path])
        nbytes = 0.0
        for count, sizes in enumerate(wanted[:_MOST_CHECKS]):
            nbytes += self._problem.nbytes * volume(sizes) / volume(middle)
            if count < _LEAST_CHECKS or nbytes <= _CHECKED_BYTES:
                yield sizes


def _folded(program: Program, numbers: Piecewise) -> tuple[Step, ...]:
    """Its steps, with literals for the sizes that are the same throughout the bucket."""
    columns = zip(*(piece.numbers for piece in numbers.pieces), strict=True)
    marked = program.with_numbers(len(set(places)) == 1 and numbers.nodes[places[0]][0] == NUMBER for places in columns)

    def fixed(step: Step) -> dict[tuple[int, int], list[int]]:
        return {
            (item.group, item.index): list(itertools.compress(itertools.count(), item.words)) for item in step.uniforms
        }

    return tuple(map(with_literals, program.steps, map(fixed, marked.steps)))


def _units(program: Program, numbers: Piecewise) -> list[int]:
    """The sizes of its workgroups and of vectors, and what its planner divides by, such as a tile."""
    entries = (wgsl.parse(step.shader.code).entry_point(step.entry_point, step.overrides) for step in program.steps)
    threads = [count for entry in entries for count in (math.prod(entry.workgroup_size), *entry.workgroup_size)]
    divisors = [numbers.nodes[node[2]] for node in numbers.nodes if node[0] in ("/", "//", "%")]
    constants = [math.ceil(node[1]) for node in divisors if node[0] == NUMBER]
    return [
        unit for unit in dict.fromkeys([*threads, *_VECTORS, *constants, *(4 * each for each in threads)]) if unit > 1
    ]


def _distinct(sizes: list[Sizes]) -> list[Sizes]:
    return list({tuple(each.values()): each for each in sizes}.values())
