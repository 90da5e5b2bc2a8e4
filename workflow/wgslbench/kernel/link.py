"""Make a plan concrete for one device."""

import math
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from wgslbench.errors import Unsupported, UserError, unknown
from wgslbench.kernel import reflect
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Problem, TensorType
from wgslbench.kernel.plan import Dispatch, Plan, ceil_div
from wgslbench.kernel.program import Binding, Program, Step, buffer_bytes
from wgslbench.kernel.render import Renderer
from wgslbench.kernel.windows import padded, too_large, whole_vectors, windows


def link(plan: Plan, problem: Problem, capabilities: Capabilities, renderer: Renderer, folder: str) -> Program:
    """Raises Unsupported if the plan is over the device's limits."""
    buffers = problem.inputs | problem.outputs | dict(plan.scratch)
    for name, tensor in buffers.items():
        _require(f"bytes in {name}", padded(tensor.nbytes), "maxBufferSize", capabilities.max_buffer_bytes)
    steps = [
        step
        for dispatch in plan.dispatches
        if all(dispatch.grid.values())
        for step in _steps(dispatch, buffers, capabilities, renderer, folder)
    ]
    return Program(tuple(steps), dict(plan.scratch))


def _steps(
    dispatch: Dispatch, buffers: Mapping[str, TensorType], device: Capabilities, renderer: Renderer, folder: str
) -> Iterator[Step]:
    tensors = dict(buffers) | {alias: buffers[name] for alias, name in dispatch.aliases.items()}
    path = renderer.join_path(dispatch.shader, f"{folder}/")
    for window in windows(dispatch, tensors, device.max_binding_bytes):
        count = math.prod(len(cells) for cells in window.grid.values())
        height = ceil_div(count, device.max_workgroups)
        width = ceil_div(count, height)
        offsets = {name: window.spans[name].start if name in window.spans else 0 for name in tensors}
        launch = {"cells": window.grid, "count": count, "width": width, "height": height, "offsets": offsets}
        shader = renderer.shader(path, {"device": device, "tensors": tensors, "launch": launch, **dispatch.constants})
        _check_limits(shader.code, height, device)
        bindings = []
        for variable in reflect.storage_variables(shader.code):
            if variable.name not in tensors:
                raise UserError(f"kernels/{path}: {unknown('buffer', variable.name, tensors)}")
            span = window.spans.get(variable.name) or _whole(variable, tensors[variable.name], device)
            buffer = dispatch.aliases.get(variable.name, variable.name)
            bindings.append(Binding(variable.binding, buffer, span.start, len(span), variable.writable))
        _require("storage buffers", len(bindings), "maxStorageBuffersPerShaderStage", device.max_storage_buffers)
        yield Step(shader, tuple(bindings), (width, height, 1), label=PurePosixPath(path).stem)


def _whole(variable: reflect.Variable, tensor: TensorType, device: Capabilities) -> range:
    if padded(tensor.nbytes) > device.max_binding_bytes:
        raise too_large(variable.name, tensor.nbytes, device.max_binding_bytes)
    if variable.measures_length:
        return range(max(ceil_div(tensor.nbytes, 4), 1) * 4)
    return range(min(buffer_bytes(tensor, device), whole_vectors(device.max_binding_bytes)))


def _check_limits(code: str, height: int, device: Capabilities) -> None:
    offered = {"subgroups": device.subgroups, "shader-f16": device.shader_f16}
    for feature in sorted(reflect.features(code)):
        if not offered[feature]:
            raise Unsupported(f"the device lacks the feature {feature}")
    _require("rows of workgroups", height, "maxComputeWorkgroupsPerDimension", device.max_workgroups)
    declared = reflect.Declarations(code)
    invocations, shared = math.prod(declared.workgroup_shape), declared.workgroup_bytes
    _require("invocations", invocations, "maxComputeInvocationsPerWorkgroup", device.max_invocations)
    _require("bytes of workgroup memory", shared, "maxComputeWorkgroupStorageSize", device.max_workgroup_bytes)


def _require(what: str, needed: int, limit_name: str, limit: int) -> None:
    if needed > limit:
        raise Unsupported(f"needs {needed:,} {what}; {limit_name} is {limit:,}")
