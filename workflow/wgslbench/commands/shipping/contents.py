"""The files of an export, format 2."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from wgslbench import wgsl
from wgslbench.dawn.dispatches import to_dispatch
from wgslbench.dawn.session import SCRIPTS
from wgslbench.kernel import subgroups
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Problem
from wgslbench.kernel.program import Program, Step
from wgslbench.kernel.windows import padded
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import digest, slug

FORMAT_VERSION = 2
INDEX = "index.json"
MODULE_FILES = ("run.mjs", "run.d.mts")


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

    @property
    def case_key(self) -> tuple[str, str]:
        return self.folder, self.case


def is_portable(winner: Winner) -> bool:
    """Whether every WebGPU device can run it."""
    needs, defaults = _requirements(winner), Capabilities().limits
    return not needs["requiredFeatures"] and all(needs["requiredLimits"][name] <= defaults[name] for name in defaults)


class Contents:
    def __init__(self, winners: Iterable[Winner]) -> None:
        self.files: dict[str, str] = {}
        """The text at each path, in an order in which each file refers only to those before it."""
        self._shaders: dict[str, str] = {}
        cases: dict[tuple[str, str], list[Winner]] = defaultdict(list)
        # A case's first plan is its plan.json.
        for winner in sorted(
            winners, key=lambda item: (item.device.software, item.device.restrictions, item.device.label)
        ):
            cases[winner.case_key].append(winner)
        if entries := [self._add_case(cases[key]) for key in sorted(cases)]:
            self.files |= {name: (SCRIPTS / name).read_text(encoding="utf-8") for name in MODULE_FILES}
            devices = list(dict.fromkeys(item.device.label for plans in cases.values() for item in plans))
            self._add_json(INDEX, {"device": devices[0], "devices": devices, "plans": entries})

    def _add_case(self, winners: list[Winner]) -> dict[str, Any]:
        first = winners[0]
        folder = f"{first.folder}/{slug(first.case)}"
        names = ["plan.json", *(f"plan-{number}.json" for number in range(2, len(winners) + 1))]
        plans = {name: self._plan(winner) for name, winner in zip(names, winners, strict=True)}
        plans["plan.json"]["alternatives"] = names[1:]
        for name in reversed(names):
            self._add_json(f"{folder}/{name}", plans[name])
        summary = ("device", "timeUs", "portable", "requiredFeatures", "requiredLimits")
        return {
            "op": first.op,
            "case": first.case,
            "plan": f"{folder}/plan.json",
            "inputs": {name: {"shape": item.shape, "dtype": item.dtype} for name, item in first.problem.inputs.items()},
            "outputs": list(first.problem.outputs),
            "attrs": _plain(first.problem.attrs),
            "defaults": _plain(first.defaults),
            "variants": [
                {"plan": f"{folder}/{name}"} | {key: plan[key] for key in summary} for name, plan in plans.items()
            ],
        }

    def _plan(self, winner: Winner) -> dict[str, Any]:
        problem, program, sizes = winner.problem, winner.program, _buffer_sizes(winner)
        roles = {"input": problem.inputs, "output": problem.outputs, "scratch": program.scratch}
        buffers = [
            {"name": name, "role": role, "dtype": tensor.dtype, "shape": tensor.shape}
            | {"byteLength": tensor.nbytes, "size": sizes[name]}
            | ({"startsAs": problem.in_place[name]} if name in problem.in_place else {})
            for role, tensors in roles.items()
            for name, tensor in tensors.items()
        ]
        shapes = {_entry_point(step).workgroup_size for step in program.steps if "subgroups" in _features(step)}
        probes = [subgroups.probe(x) for x, y, z in sorted(shapes) if y == z == 1]
        return {
            "op": winner.op,
            "case": winner.case,
            "attrs": _plain(problem.attrs),
            "device": winner.device.label,
            "point": _plain(winner.point),
            "timeUs": winner.time_us,
            "portable": is_portable(winner),
            **_requirements(winner),
            "subgroupProbes": [self._dispatch(step, {"agreeing": 4}) | {"threads": count} for step, count in probes],
            "buffers": buffers,
            "dispatches": [self._dispatch(step, sizes) for step in program.steps],
        }

    def _dispatch(self, step: Step, sizes: Mapping[str, int]) -> dict[str, Any]:
        dispatch = to_dispatch(step)
        code = dispatch.pop("code")
        name = slug(PurePosixPath(step.shader.name).stem)
        path = self._shaders.setdefault(code, f"shaders/{name}-{digest(code)}.wgsl")
        self.files[path] = code
        for item in dispatch["bindings"]:
            # Without the guard that the checker binds.
            item["size"] = min(item["size"], sizes[item["buffer"]] - item["offset"])
        return {"shader": f"../../{path}", **dispatch}

    def _add_json(self, path: str, content: dict[str, Any]) -> None:
        self.files[path] = json.dumps({"formatVersion": FORMAT_VERSION, **content}, indent=2) + "\n"


def _buffer_sizes(winner: Winner) -> dict[str, int]:
    """Enough for the data, and for a variable whose declared size is larger."""
    tensors = winner.problem.inputs | winner.problem.outputs | winner.program.scratch
    sizes = {name: padded(tensor.nbytes) for name, tensor in tensors.items()}
    for step in winner.program.steps:
        declared = {(item.group, item.binding): item.type.size for item in _entry_point(step).resources}
        for item in step.bindings:
            sizes[item.buffer] = max(
                sizes[item.buffer], padded(item.offset + declared.get((item.group, item.index), 0))
            )
    for output, source in winner.problem.in_place.items():
        sizes[output] = sizes[source] = max(sizes[output], sizes[source])
    return sizes


def _requirements(winner: Winner) -> dict[str, Any]:
    steps, sizes = winner.program.steps, _buffer_sizes(winner)
    shapes = [_entry_point(step).workgroup_size for step in steps]

    def most(values: Iterable[int]) -> int:
        return max(values, default=0)

    x, y, z = (most(shape[axis] for shape in shapes) for axis in range(3))
    bindings = [item for step in steps for item in step.bindings]
    uniforms = [item for step in steps for item in step.uniforms]
    needs = Capabilities(
        max_invocations=most(map(math.prod, shapes)),
        max_workgroup_bytes=most(_entry_point(step).workgroup_bytes for step in steps),
        max_workgroups=most(max(step.workgroups) for step in steps),
        max_storage_buffers=most(len(step.bindings) for step in steps),
        max_binding_bytes=most(min(item.size, sizes[item.buffer] - item.offset) for item in bindings),
        max_buffer_bytes=most(sizes.values()),
        max_workgroup_size=(x, y, z),
        max_uniform_bytes=most(4 * len(item.words) for item in uniforms),
        max_uniform_buffers=most(len(step.uniforms) for step in steps),
        max_bind_groups=most([item.group + 1 for item in bindings] + [item.group + 1 for item in uniforms]),
    )
    features = sorted({name for step in steps for name in _features(step)})
    return {"requiredFeatures": features, "requiredLimits": needs.limits}


def _features(step: Step) -> frozenset[str]:
    return wgsl.parse(step.shader.code).features


def _entry_point(step: Step) -> wgsl.EntryPoint:
    return wgsl.parse(step.shader.code).entry_point(step.entry_point, step.overrides)


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no infinity and no NaN, so they become JavaScript's names for them."""
    return dict(json.loads(json.dumps(dict(values)), parse_constant=str))
