"""A model's distinct problems, and what it needs that no kernel serves."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wgslbench.errors import UserError, describe, unknown
from wgslbench.kernel.onnx_ops.data import INDICES
from wgslbench.kernel.onnx_ops.signature import SUCCESSORS, attribute_value, op_names
from wgslbench.kernel.op import Op
from wgslbench.kernel.plugin import Kernel, Library, find_folder
from wgslbench.onnx_cases.calls import Call, call_of
from wgslbench.onnx_cases.cases import Json, first_shape, fit, listed
from wgslbench.onnx_cases.inference import Misfit
from wgslbench.onnx_cases.model import load
from wgslbench.onnx_cases.sizes import Spans, samples
from wgslbench.onnx_cases.spans import spanning
from wgslbench.onnx_cases.values import Gap
from wgslbench.onnx_cases.walk import MALFORMED, OpenSizes, Visit, Walk

# Constant integers and lists up to this size are arithmetic on shapes, which an engine does on the host.
MAX_SHAPE_ELEMENTS = 64
# These give their input another shape or name, and move nothing.
_VIEWS = ("Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
# These read only as much of their first input as they write.
_PICKERS = ("Gather", "GatherElements", "GatherND", "Slice")
# Inputs that are settings rather than data, so a case keeps the model's value.
_SETTINGS = {"Clip": ("min", "max"), "Pad": ("constant_value",), "Pow": ("Y",), "Trilu": ("k",)}


@dataclass
class Demand:
    """Nodes that share something: a problem, an op without a kernel, or a cause."""

    occurrences: int = 0
    nbytes: int = 0
    nodes: dict[str, None] = field(default_factory=dict)

    def add(self, visit: Visit) -> None:
        self.occurrences += visit.count
        self.nbytes += visit.count * _moved(visit)
        self.nodes[visit.name] = None


class Inventory:
    """At a range's greatest sizes, where a figure needs just one. Raises UserError."""

    def __init__(self, path: Path, spans: Spans, library: Library) -> None:
        self.problems: dict[str, dict[str, tuple[Json, Demand]]] = defaultdict(dict)
        """By the kernel's folder."""
        self.missing: dict[str, Demand] = defaultdict(Demand)
        self.declined: dict[tuple[str, str], Demand] = defaultdict(Demand)
        """By op and cause."""
        self.unsized: dict[Gap, Counter[str]] = defaultdict(Counter)
        self._library = library
        walks = _walks(load(path), path.parent, spans)
        self.notes = list(dict.fromkeys(walks[0].notes))
        for place in {place: None for walk in walks for place in walk.visits}:
            visits = [(walk.visits[place], walk.sizes.given) for walk in walks if place in walk.visits]
            if visits[0][0].count and not all(_is_about_shapes(visit) for visit, _ in visits):
                self._add(*zip(*visits, strict=True))

    def _add(self, visits: Sequence[Visit], sizes: Sequence[Mapping[str, int]]) -> None:
        visit, node = visits[0], visits[0].node
        op = f"{node.domain}.{node.op_type}" if node.domain else SUCCESSORS.get(node.op_type, node.op_type)
        is_namesake = node.domain and node.op_type in op_names()
        folder = None if is_namesake else find_folder(op, self._library.kernels)
        if not folder:
            self.missing[op].add(visit)
        if gap := next((each.gap for each in visits if each.gap), None):
            self.unsized[gap][op] += visit.count
        elif folder:
            kernel = self._library.kernels[folder]
            try:
                for case, key in self._cases(kernel, visits, sizes):
                    self.problems[folder].setdefault(key, (case, Demand()))[1].add(visit)
            except Exception as error:
                # The op's code is the user's, and may raise anything.
                self.declined[op, describe(error, self._library.workspace)].add(visit)

    def _cases(
        self, kernel: Kernel, visits: Sequence[Visit], sizes: Sequence[Mapping[str, int]]
    ) -> list[tuple[Json, str]]:
        """Each with what tells it from other problems. A node that no range can describe gives its two ends."""
        cases, keys = zip(*(_case(_call(visit), kernel.op) for visit in visits), strict=True)
        if spanned := spanning(cases, sizes, kernel.op):
            return [(spanned, "".join(keys))]
        return [(case, key * len(keys)) for key, case in dict(zip(keys[:2], cases, strict=False)).items()]


def _walks(model: Any, folder: Path, spans: Spans) -> list[Walk]:
    walks: list[Walk] = []
    for number, sizes in enumerate(samples(spans)):
        try:
            walks.append(Walk(model, folder, sizes))
        except OpenSizes as error:
            typos = [unknown("--dim", name, sorted(error.known)) for name in sorted(spans.keys() - error.known)]
            wanted = f"{', '.join(error.names)} must be given: add {dim_options(error.names)}, or a range as LOW:HIGH"
            raise UserError(". ".join([f"the size{'s' * (len(error.names) > 1)} {wanted}", *typos])) from error
        except Misfit as error:
            # Between its ends, a range may have sizes that the model does not take.
            if number < 2:
                at = ", ".join(f"{name}={size}" for name, size in sizes.items())
                raise UserError(f"at {at}: {error}" if at else str(error)) from error
        except MALFORMED as error:
            raise UserError(f"it is damaged: {error}") from error
    known = {name for walk in walks for name in walk.sizes.met}
    for name in sorted(spans.keys() - known):
        raise UserError(f"--dim: {unknown('size', name, sorted(known)[:40])}")
    return walks


def dim_options(names: Sequence[str]) -> str:
    return " ".join(f"--dim {shlex.quote(f'{name}=N')}" for name in names)


def _call(visit: Visit) -> Call:
    if visit.version and not visit.node.domain:
        return call_of(visit.node, visit.version, visit.inputs, visit.outputs)
    return Call(
        visit.node.op_type,
        {str(place): value for place, value in enumerate(visit.inputs) if value},
        {attribute.name: attribute_value(attribute) for attribute in visit.node.attribute},
        {f"{place} out": value for place, value in enumerate(visit.outputs) if value},
    )


def _case(call: Call, op: Op) -> tuple[Json, str]:
    fitted = fit(call, op)
    case, problem = fitted.case, fitted.problem
    index, bound = INDICES.get(call.op, ("", None))
    if bound and index in call.inputs and fitted.names[index] not in op.generate:
        # An op that was written by hand may not know how to make its indices.
        length = bound(call.problem)
        case["inputs"][fitted.names[index]] |= {"dist": "randint", "min": 0, "max": max(int(np.min(length)), 1)}
    for name in call.inputs.keys() & _SETTINGS.get(call.op, ()):
        value = call.inputs[name]
        if value.tensor and value.tensor.size == 1 and value.is_known and not value.reads_weights():
            case["inputs"][fitted.names[name]]["values"] = listed(value.read())
    if call.op in _PICKERS:
        picked, indices = list(problem.outputs), list(problem.inputs)[1:]
        sizes = (f"numel(shapes.{name}) * dtypeBytes(dtypes.{name})" for name in picked * 2 + indices)
        case["bench"] = {"metrics": [{"type": "bandwidth", "value": " + ".join(sizes)}]}
    # Nodes that spell an axis or a permutation differently have the same problem.
    attrs, rank = dict(problem.attrs), len(first_shape(case))
    if isinstance(attrs.get("axis"), int) and attrs["axis"] < 0 and call.op != "OneHot":
        attrs["axis"] += rank
    if attrs.get("perm", ()) is None:
        attrs["perm"] = list(reversed(range(rank)))
    return case, json.dumps([case["inputs"], attrs, list(problem.outputs)])


def _is_about_shapes(visit: Visit) -> bool:
    values = [value for value in (*visit.inputs, *visit.outputs) if value]
    return visit.node.op_type in ("Shape", "Size") or all(
        value.is_known
        and value.tensor
        and value.tensor.size <= MAX_SHAPE_ELEMENTS
        and (len(value.tensor.shape) <= 1 or value.tensor.dtype in ("int64", "bool"))
        for value in values
    )


def _moved(visit: Visit) -> int:
    """In bytes, at the least."""
    inputs, outputs = (
        [value.tensor.nbytes if value and value.tensor else 0 for value in values]
        for values in (visit.inputs, visit.outputs)
    )
    if visit.node.op_type in _PICKERS:
        inputs[:1] = [min(sum(inputs[:1]), sum(outputs))]
    return 0 if visit.node.op_type in _VIEWS else sum(inputs) + sum(outputs)
