"""Follow If, Loop and Scan into their subgraphs, and count how often each node there runs."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx

from wgslbench.kernel.dtypes import TensorType
from wgslbench.kernel.onnx_ops.signature import attribute_value
from wgslbench.onnx_cases.inference import Misfit
from wgslbench.onnx_cases.values import Value

if TYPE_CHECKING:
    from wgslbench.onnx_cases.walk import Frame, Walk

OPS = ("If", "Loop", "Scan")
# Exporters write a `while` as a loop with the greatest count that there is.
ENDLESS = 2**31 - 1


def follow(walk: "Walk", node: Any, name: str, frame: "Frame", inputs: list[Value | None]) -> list[Value]:
    """The node's outputs, whose types may leave something open."""
    attrs = {attribute.name: attribute_value(attribute) for attribute in node.attribute}
    schema, given = onnx.defs.get_schema(node.op_type), [value for value in inputs if value]
    if len(inputs) < schema.min_input or any(
        each.required and key not in attrs for key, each in schema.attributes.items()
    ):
        raise Misfit("it lacks an input or a subgraph")
    if node.op_type == "If":
        return _branches(walk, name, frame, attrs, given[0])
    if node.op_type == "Loop":
        return _loop(walk, name, frame, attrs["body"], inputs[0], inputs[1], [value for value in inputs[2:] if value])
    return _scan(walk, frame, attrs, given)


def _branches(walk: "Walk", name: str, frame: "Frame", attrs: dict[str, Any], condition: Value) -> list[Value]:
    if condition.is_known:
        branch = "then_branch" if condition.read().all() else "else_branch"
        return walk.graph(attrs[branch], frame, [], (branch,))
    results, faults = [], []
    for branch in ("then_branch", "else_branch"):
        before = len(walk.visits)
        try:
            results.append(walk.graph(attrs[branch], frame, [], (branch,)))
        except Misfit as fault:
            # The model cannot take this branch at these sizes.
            faults.append(fault)
            while len(walk.visits) > before:
                walk.visits.popitem()
    if not results:
        raise faults[0]
    walk.notes.append(f"The data picks the branch of {name!r}, so each that fits these sizes counts once.")
    return [_either(first, last) for first, last in zip(results[0], results[-1], strict=False)]


def _loop(
    walk: "Walk", name: str, frame: "Frame", body: Any, count: Value | None, go: Value | None, carried: list[Value]
) -> list[Value]:
    """Turn by turn, until one changes no shape and none depends on its number. The rest are then like it."""
    limit = int(count.read().item()) if count and count.is_known else ENDLESS
    heeds_condition, is_exact = go is not None, not count or count.is_known
    go, scanned, turns = go or Value.constant(np.array(True)), [], 0
    while turns < limit and not (heeds_condition and go.is_known and not go.read().all()):
        is_exact &= go.is_known or not heeds_condition
        number, first = Value.constant(np.array(turns, np.int64)), len(walk.visits)
        # Copies, so that it shows whether this turn reads them.
        state = [number, *(Value(each.type, each.compute and (lambda x: x), [each], each.gap) for each in carried)]
        go, *results = walk.graph(body, frame, [number, go, *state[1:]], (turns,))
        before, carried, scanned, turns = carried, results[: len(carried)], results[len(carried) :], turns + 1
        goes_on = not (heeds_condition and go.is_known) or go.read().all()
        is_steady = all(each.array is None for each in state) and [x.type for x in before] == [x.type for x in carried]
        is_endless = limit >= ENDLESS and not (is_exact and heeds_condition and go.is_known)
        if goes_on and turns < limit and (is_steady or is_endless):
            is_exact &= limit < ENDLESS and (go.is_known or not heeds_condition)
            if limit < ENDLESS:
                _repeat(walk, first, limit - turns + 1)
                turns = limit
            carried = [_either(old, new) for old, new in zip(before, carried, strict=True)]
            break
    if not is_exact:
        walk.notes.append(
            f"The data decides how often {name!r} loops, so it counts as {turns:,} turn{'s' * (turns != 1)}."
        )
        carried = [Value(each.type, gap=each.gap) for each in carried]
    stacked = [_stacked(each, 0, turns if is_exact else None) for each in scanned]
    return [*carried, *stacked, *(Value(onnx.TypeProto()) for _ in body.output)]


def _scan(walk: "Walk", frame: "Frame", attrs: dict[str, Any], inputs: list[Value]) -> list[Value]:
    states = len(inputs) - attrs["num_scan_inputs"]
    if frame.opsets[""] < 9 or not all(value.tensor for value in inputs):
        return [Value(onnx.TypeProto()) for _ in attrs["body"].output]
    slices, turns = [], 0
    for value, axis in zip(inputs[states:], attrs.get("scan_input_axes", itertools.repeat(0)), strict=False):
        assert value.tensor
        if not -len(shape := list(value.tensor.shape)) <= axis < len(shape):
            raise Misfit(f"it has no axis {axis} to scan")
        turns = shape.pop(axis)
        slices.append(Value.of(TensorType(tuple(shape), value.tensor.dtype)))
    first = len(walk.visits)
    results = walk.graph(attrs["body"], frame, [*(Value(each.type) for each in inputs[:states]), *slices], ("body",))
    _repeat(walk, first, turns)
    axes = attrs.get("scan_output_axes", itertools.repeat(0))
    stacked = (_stacked(value, axis, turns) for value, axis in zip(results[states:], axes, strict=False))
    return [*(Value(each.type, gap=each.gap) for each in results[:states]), *stacked]


def _repeat(walk: "Walk", first: int, times: int) -> None:
    """The visits from number `first` on."""
    for place in list(itertools.islice(reversed(walk.visits), len(walk.visits) - first)):
        walk.visits[place] = replace(walk.visits[place], count=walk.visits[place].count * times)


def _either(one: Value, other: Value) -> Value:
    """A value that leaves open what differs between two."""
    if one.type == other.type or not (one.tensor and other.tensor):
        return Value(one.type if one.type == other.type else onnx.TypeProto(), gap=one.gap or other.gap)
    pairs = zip(one.tensor.shape, other.tensor.shape, strict=False)
    shape = [ours if ours == theirs else None for ours, theirs in pairs]
    return _like(one, shape if len(one.tensor.shape) == len(other.tensor.shape) else None)


def _stacked(value: Value, axis: int, length: int | None) -> Value:
    if not value.tensor:
        return Value(onnx.TypeProto(), gap=value.gap)
    place = axis % (len(shape := value.tensor.shape) + 1)
    return _like(value, [*shape[:place], length, *shape[place:]])


def _like(value: Value, shape: Sequence[int | None] | None) -> Value:
    return Value(onnx.helper.make_tensor_type_proto(value.type.tensor_type.elem_type, shape))
