"""The files of an export, format 2."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from wgslbench.commands.shipping.winners import (
    Winner,
    buffer_sizes,
    entry_point_of,
    features_of,
    is_portable,
    requirements,
)
from wgslbench.dawn.dispatches import to_dispatch
from wgslbench.dawn.session import SCRIPTS
from wgslbench.kernel import subgroups
from wgslbench.kernel.expressions import NUMBER, Piecewise
from wgslbench.kernel.op import TensorType
from wgslbench.kernel.program import Step
from wgslbench.spec.dims import names_in
from wgslbench.store.files import digest, slug

FORMAT_VERSION = 2
INDEX = "index.json"
MODULE_FILES = ("run.mjs", "run.d.mts")
RANGES_MODULE = "ranges.mjs"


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
            names = [RANGES_MODULE] * any("dims" in entry for entry in entries) + list(MODULE_FILES)
            self.files |= {name: (SCRIPTS / name).read_text(encoding="utf-8") for name in names}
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
        summary: tuple[str, ...] = ("device", "timeUs", "portable", "requiredFeatures", "requiredLimits")
        summary += ("greatestLimits", "bounds", "tunedAt") if first.served else ()
        return {
            "op": first.op,
            "case": first.case,
            "plan": f"{folder}/plan.json",
            **_call(first),
            "outputs": list(first.problem.outputs),
            "defaults": _plain(first.defaults),
            "variants": [
                {"plan": f"{folder}/{name}"} | {key: plan[key] for key in summary} for name, plan in plans.items()
            ],
        }

    def _plan(self, winner: Winner) -> dict[str, Any]:
        problem, program, sizes = winner.problem, winner.program, buffer_sizes(winner)
        roles = {"input": problem.inputs, "output": problem.outputs, "scratch": program.scratch}
        buffers = [
            {"name": name, "role": role, "dtype": tensor.dtype, "shape": tensor.shape}
            | {"byteLength": tensor.nbytes, "size": sizes[name]}
            | ({"startsAs": problem.in_place[name]} if name in problem.in_place else {})
            for role, tensors in roles.items()
            for name, tensor in tensors.items()
        ]
        shapes = {entry_point_of(step).workgroup_size for step in program.steps if "subgroups" in features_of(step)}
        probes = [subgroups.probe(x) for x, y, z in sorted(shapes) if y == z == 1]
        plan = {
            "op": winner.op,
            "case": winner.case,
            "attrs": _plain(problem.attrs),
            "device": winner.device.label,
            "point": _plain(winner.point),
            "timeUs": winner.time_us,
            "portable": is_portable(winner),
            **requirements(winner),
            "subgroupProbes": [self._dispatch(step, {"agreeing": 4}) | {"threads": count} for step, count in probes],
            "buffers": buffers,
            "dispatches": [self._dispatch(step, sizes) for step in program.steps],
        }
        return _with_range(plan, winner) if winner.served else plan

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
        self.files[path] = (
            json.dumps({"formatVersion": FORMAT_VERSION, **content}, indent=None if "range" in content else 2) + "\n"
        )


def _call(winner: Winner) -> dict[str, Any]:
    """In a range's, the names of its dims stand for numbers."""
    inputs = {name: {"shape": item.shape, "dtype": item.dtype} for name, item in winner.problem.inputs.items()}
    if not winner.served:
        return {"inputs": inputs, "attrs": _plain(winner.problem.attrs)}
    spec = winner.served.spec
    named = {name: value for name, value in (spec.attrs | spec.args).items() if spec.dims.keys() & set(names_in(value))}
    return {
        "dims": {name: dim.model_dump(exclude_none=True) for name, dim in spec.dims.items()},
        "inputs": {name: item | {"shape": spec.inputs[name].shape} for name, item in inputs.items()},
        "attrs": _plain(winner.problem.attrs | named),
    }


def _with_range(plan: dict[str, Any], winner: Winner) -> dict[str, Any]:
    """Add all that ranges.mjs needs to make the plan for the bucket's other sizes."""
    assert winner.served and winner.program.family
    region, least = winner.served.region, buffer_sizes(winner, with_data=False)
    for buffer in plan["buffers"]:
        buffer |= {"bits": TensorType((), buffer["dtype"]).bits, "minSize": least[buffer["name"]]}
    for step, dispatch in zip(winner.program.steps, plan["dispatches"], strict=True):
        measured = {(item.group, item.binding) for item in entry_point_of(step).resources if item.measures_length}
        for binding in dispatch["bindings"]:
            binding["measured"] = (binding["group"], binding["binding"]) in measured
    functions = {"region": _function(region.conditions), "numbers": _function(winner.program.family.numbers)}
    served = {"bucket": region.label, **_call(winner), **functions}
    return plan | {"bounds": region.bounds, "tunedAt": region.tuned_at, "range": served}


def _function(function: Piecewise) -> dict[str, Any]:
    """Numbers go as text, since JSON would not tell 1 from 1.0, and JavaScript would round a large integer."""

    def number(value: float) -> tuple[str, str]:
        return ("real", json.dumps(value)) if isinstance(value, float) else ("int", str(int(value)))

    nodes = [number(node[1]) if node[0] == NUMBER else node for node in function.nodes]
    return {"nodes": nodes, "pieces": list(map(vars, function.pieces))}


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no infinity and no NaN, so they become JavaScript's names for them."""
    return dict(json.loads(json.dumps(dict(values)), parse_constant=str))
