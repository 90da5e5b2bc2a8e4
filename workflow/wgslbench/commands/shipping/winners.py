"""What is exported of a case, and what it needs of a device."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from wgslbench import wgsl
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.expressions import Sizes
from wgslbench.kernel.link import entry_point
from wgslbench.kernel.op import Problem
from wgslbench.kernel.program import Program, Step
from wgslbench.kernel.windows import padded
from wgslbench.ranges import Region
from wgslbench.spec.dims import substituted
from wgslbench.spec.schema import CaseSpec
from wgslbench.store.devices import DeviceInfo


@dataclass(frozen=True)
class Served:
    """The range that a bucket is of, and its part of it."""

    spec: CaseSpec
    region: Region


@dataclass(frozen=True)
class Winner:
    """A point that passed on a device."""

    device: DeviceInfo
    op: str
    folder: str
    """The op's, in `kernels/`."""
    case: str
    problem: Problem
    point: Mapping[str, Any]
    time_us: float | None
    program: Program
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The op's default attributes, which an app may leave out."""
    served: Served | None = None

    @property
    def case_key(self) -> tuple[str, str]:
        return self.folder, self.case

    @property
    def title(self) -> str:
        return f"{self.case} [{self.served.region.label}]" if self.served else self.case

    def across_bucket(self) -> list["Winner"]:
        """At each size that was checked, or itself for a fixed shape."""
        return list(map(self._at, self.program.family.checks)) if self.program.family else [self]

    def _at(self, sizes: Sizes) -> "Winner":
        assert self.served and self.program.family
        extents = iter((self.program.family.numbers.at(sizes) or [])[len(self.program.numbers) :])
        shapes = {name: substituted(tensor.shape, sizes) for name, tensor in self.served.spec.inputs.items()}
        shapes |= {name: tuple(next(extents) for _ in tensor.shape) for name, tensor in self.problem.outputs.items()}
        inputs, outputs = (
            {name: replace(tensor, shape=shapes[name]) for name, tensor in tensors.items()}
            for tensors in (self.problem.inputs, self.problem.outputs)
        )
        return replace(
            self, problem=replace(self.problem, inputs=inputs, outputs=outputs), program=self.program.at(sizes)
        )


def is_portable(winner: Winner) -> bool:
    """Whether every WebGPU device can run it."""
    needs, defaults = requirements(winner), Capabilities().limits
    limits = needs.get("greatestLimits", needs["requiredLimits"])
    return not needs["requiredFeatures"] and all(limits[name] <= defaults[name] for name in defaults)


def buffer_sizes(winner: Winner, with_data: bool = True) -> dict[str, int]:
    """Enough for the data, and for a variable whose declared size is larger."""
    tensors = winner.problem.inputs | winner.problem.outputs | winner.program.scratch
    sizes = {name: padded(tensor.nbytes * with_data) for name, tensor in tensors.items()}
    for step in winner.program.steps:
        declared = {(item.group, item.binding): item.type.size for item in entry_point_of(step).resources}
        for item in step.bindings:
            sizes[item.buffer] = max(
                sizes[item.buffer], padded(item.offset * with_data + declared.get((item.group, item.index), 0))
            )
    for output, source in winner.problem.in_place.items():
        sizes[output] = sizes[source] = max(sizes[output], sizes[source])
    return sizes


def requirements(winner: Winner) -> dict[str, Any]:
    """A bucket's `requiredLimits` are the least that any of its sizes needs, and `greatestLimits` serve them all."""
    features = sorted({name for step in winner.program.steps for name in features_of(step)})
    each = list(map(_limits, winner.across_bucket()))
    least, greatest = ({name: pick(limits[name] for limits in each) for name in each[0]} for pick in (min, max))
    return {
        "requiredFeatures": features,
        "requiredLimits": least,
        **({"greatestLimits": greatest} if winner.served else {}),
    }


def _limits(winner: Winner) -> dict[str, int]:
    steps, sizes = winner.program.steps, buffer_sizes(winner)
    shapes = [entry_point_of(step).workgroup_size for step in steps]

    def most(values: Iterable[int]) -> int:
        return max(values, default=0)

    x, y, z = (most(shape[axis] for shape in shapes) for axis in range(3))
    bindings = [item for step in steps for item in step.bindings]
    uniforms = [item for step in steps for item in step.uniforms]
    needs = Capabilities(
        max_invocations=most(map(math.prod, shapes)),
        max_workgroup_bytes=most(entry_point_of(step).workgroup_bytes for step in steps),
        max_workgroups=most(max(step.workgroups) for step in steps),
        max_storage_buffers=most(len(step.bindings) for step in steps),
        max_binding_bytes=most(min(item.size, sizes[item.buffer] - item.offset) for item in bindings),
        max_buffer_bytes=most(sizes.values()),
        max_workgroup_size=(x, y, z),
        max_uniform_bytes=most(4 * len(item.words) for item in uniforms),
        max_uniform_buffers=most(len(step.uniforms) for step in steps),
        max_bind_groups=most([item.group + 1 for item in bindings] + [item.group + 1 for item in uniforms]),
    )
    return needs.limits


def features_of(step: Step) -> frozenset[str]:
    return wgsl.parse(step.shader.code).features


def entry_point_of(step: Step) -> wgsl.EntryPoint:
    return entry_point(wgsl.parse(step.shader.code), step.entry_point, tuple(step.overrides.items()))
