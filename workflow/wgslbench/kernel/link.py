"""Make a plan concrete for one device."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

from wgslbench import wgsl
from wgslbench.errors import Unsupported, UserError, unknown
from wgslbench.kernel import values
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.limits import OverLimit, check_limits
from wgslbench.kernel.op import Problem, TensorType
from wgslbench.kernel.plan import Dispatch, Plan, ceil_div
from wgslbench.kernel.program import Binding, Program, Shader, Step, Uniform, buffer_bytes
from wgslbench.kernel.render import Renderer
from wgslbench.kernel.sizes import SIZES, declare, used_sizes
from wgslbench.kernel.symbolic import least, most, plain, whole
from wgslbench.kernel.templates import render
from wgslbench.kernel.windows import Span, Window, padded, too_large, whole_vectors, windows

_CLEAR = Path(__file__).with_name("clear.wgsl")
_CLEAR_THREADS, _CLEAR_BYTES_PER_THREAD = 256, 16


@dataclass(frozen=True)
class _Launch:
    workgroups: tuple[int, int, int]
    spans: Mapping[str, Span]
    """The bytes that are bound, for each variable whose buffer is bound in windows."""
    variables: Mapping[str, Any]
    """What templates know of it."""
    sizes: Mapping[str, int]
    """Its own members of `sizes`."""
    numbers: Callable[[], Any] | None = None
    """Makes the template variable `launch`. A shader that reads it serves one shape."""


def link(plan: Plan, problem: Problem, capabilities: Capabilities, renderer: Renderer, folder: str) -> Program:
    """Raises Unsupported if the device cannot hold the plan, and OverLimit if a shader asks too much."""
    tensors = problem.inputs | problem.outputs
    for name in tensors.keys() & plan.scratch.keys():
        raise UserError(f"scratch: the op has a tensor named {name!r}")
    scratch = {name: TensorType(tuple(map(whole, item.shape)), item.dtype) for name, item in plan.scratch.items()}
    for name, tensor in (buffers := tensors | scratch).items():
        if (needed := padded(tensor.nbytes)) > (limit := capabilities.max_buffer_bytes):
            raise Unsupported(f"needs {needed:,} bytes in {name}; maxBufferSize is {limit:,}")
    clearing = [_clearing(name, problem.outputs | scratch, capabilities) for name in plan.cleared]
    steps = [
        step
        for dispatch in (*clearing, *plan.dispatches)
        for step in _Linker(dispatch, buffers, capabilities, problem.is_general).steps(
            renderer, renderer.find(dispatch.shader, folder)
        )
    ]
    return Program(tuple(steps), scratch)


@contextmanager
def located(shader: Shader) -> Iterator[None]:
    """Turn a fault in a line of plain WGSL into one at the user's own file and line."""
    try:
        yield
    except wgsl.WgslError as error:
        place = shader.origins[min(error.line, len(shader.origins)) - 1] if error.line else shader.name
        raise UserError(f"{place}: {error}") from error


def refuse_textures(entry: wgsl.EntryPoint) -> None:
    for variable in entry.resources:
        if variable.space == "handle":
            cause = f"`{variable.name}` is a {variable.type}: textures and samplers are not supported"
            raise wgsl.WgslError(cause, variable.line)


def _clearing(name: str, writable: Mapping[str, TensorType], device: Capabilities) -> Dispatch:
    if name not in writable:
        raise UserError(f"cleared: {unknown('output or scratch', name, writable)}")
    count = least(ceil_div(writable[name].nbytes, _CLEAR_THREADS * _CLEAR_BYTES_PER_THREAD), device.max_workgroups)
    return Dispatch(_CLEAR, constants={"WORKGROUP_SIZE": _CLEAR_THREADS}, aliases={"words": name}, workgroups=count)


class _Linker:
    """Of one dispatch. Its faults are raised as WgslError, which `steps` turns into the user's file and line."""

    def __init__(
        self, dispatch: Dispatch, buffers: Mapping[str, TensorType], device: Capabilities, is_general: bool
    ) -> None:
        self._dispatch, self._buffers, self._device, self._is_general = dispatch, buffers, device, is_general
        # An alias for an optional tensor that is absent matters only if the shader uses it.
        aliased = {alias: buffers[name] for alias, name in dispatch.aliases.items() if name in buffers}
        self._tensors = {**buffers, **aliased}

    def steps(self, renderer: Renderer, file: str) -> Iterator[Step]:
        dispatch = self._dispatch
        try:
            for launch in self._launches():
                shader = render(renderer, file, dispatch, self._device, self._tensors, launch.variables, launch.numbers)
                with located(shader):
                    sizes = used_sizes(shader, dispatch.sizes, launch.sizes)
                    step = self._step(declare(shader, sizes, self._is_general), launch, sizes)
                yield step
        except wgsl.WgslError as error:
            raise UserError(f"{file}: {error}") from error
        except OverLimit as error:
            raise OverLimit(f"{file}: {error}") from error

    def _launches(self) -> Iterator[_Launch]:
        grid, literal = self._dispatch.grid, self._dispatch.workgroups
        if (grid is None) == (literal is None):
            raise wgsl.WgslError("a dispatch takes either `grid` or `workgroups`")
        if literal is not None:
            counts = list(literal) if isinstance(literal, Iterable) else [literal]
            if self._dispatch.reach or not 1 <= len(counts) <= 3:
                raise wgsl.WgslError("`workgroups` is one to three counts, and cannot be cut into windows by `reach`")
            x, y, z, *_ = *map(_count, counts), 1, 1
            if x and y and z:
                yield _Launch((x, y, z), {}, {"IS_WINDOWED": False}, self._offsets({}))
        elif not isinstance(grid, Mapping):
            raise wgsl.WgslError(f"`grid` names its axes; for a literal launch, write `workgroups={grid!r}`")
        elif all(map(_count, grid.values())):
            yield from self._folded()

    def _folded(self) -> Iterator[_Launch]:
        for window in windows(self._dispatch, self._tensors, self._device.max_binding_bytes):
            count = math.prod(cells.size for cells in window.grid.values())
            is_folded = count > self._device.max_workgroups
            height = ceil_div(count, self._device.max_workgroups) if is_folded else 1
            width = ceil_div(count, height)
            variables = {"grid_axes": tuple(window.grid), "IS_FOLDED": is_folded, "IS_WINDOWED": bool(window.spans)}
            sizes = {"grid_count": count, "grid_width": width, **self._offsets(window.spans)}
            for axis, cells in window.grid.items():
                sizes |= {f"grid_extent_{axis}": cells.size, f"grid_start_{axis}": cells.start}
            yield _Launch(
                (width, height, 1), window.spans, variables, sizes, partial(self._numbers, window, width, height)
            )

    def _numbers(self, window: Window, width: int, height: int) -> SimpleNamespace:
        cells = {axis: range(span.start, span.start + span.size) for axis, span in window.grid.items()}
        offsets = {name: window.spans[name].start if name in window.spans else 0 for name in self._tensors}
        count = math.prod(map(len, cells.values()))
        return SimpleNamespace(cells=cells, count=count, width=width, height=height, offsets=offsets)

    def _offsets(self, spans: Mapping[str, Span]) -> dict[str, int]:
        """In words, since the bytes may be more than a u32 holds."""
        return {f"word_offset_{name}": spans[name].start // 4 if name in spans else 0 for name in self._tensors}

    def _step(self, shader: Shader, launch: _Launch, sizes: Mapping[str, int]) -> Step:
        module = wgsl.parse(shader.code)
        overrides = self._overrides(module)
        entry = entry_point(module, self._dispatch.entry_point, tuple(overrides.items()))
        refuse_textures(entry)
        check_limits(entry, launch.workgroups, self._device)
        storage = [variable for variable in entry.resources if variable.space == "storage"]
        bindings = {variable: self._binding(variable, launch) for variable in storage}
        _refuse_shared_writes(bindings)
        return Step(
            shader,
            tuple(bindings.values()),
            launch.workgroups,
            entry.name if len(module.entry_points) > 1 else None,
            self._uniforms(entry, sizes),
            {item.key: overrides[item.key] for item in entry.overrides.values() if item.key in overrides},
            self._dispatch.label or PurePosixPath(shader.name).stem,
        )

    def _overrides(self, module: wgsl.Module) -> dict[str, float]:
        given = {}
        for name, value in self._dispatch.overrides.items():
            if name not in module.overrides:
                raise wgsl.WgslError(f"overrides: {unknown('override', name, module.overrides)}")
            given[module.overrides[name].key] = values.override(module.overrides[name], value)
        for name, item in entry_point(module, self._dispatch.entry_point, ()).overrides.items():
            if not item.has_default and item.key not in given:
                raise wgsl.WgslError(f"overrides: no value for {name}, which has no default", item.line)
        return given

    def _uniforms(self, entry: wgsl.EntryPoint, sizes: Mapping[str, int]) -> tuple[Uniform, ...]:
        used = {variable.name: variable for variable in entry.resources if variable.space == "uniform"}
        given = {**self._dispatch.uniforms, **({SIZES: sizes} if sizes and SIZES in used else {})}
        for name in given:
            # Another entry point's is fine.
            if name not in used and (name in entry.used or name not in entry.module.named):
                raise wgsl.WgslError(f"uniforms: {unknown('uniform variable', name, used)}")
        for name, variable in used.items():
            if name not in given:
                raise wgsl.WgslError(f"uniforms: no value for {name}", variable.line)
        return tuple(
            Uniform(item.binding, values.uniform(item, given[name]), item.group) for name, item in used.items()
        )

    def _binding(self, variable: wgsl.Resource, launch: _Launch) -> Binding:
        buffer = self._dispatch.aliases.get(variable.name, variable.name)
        if buffer not in self._buffers:
            cause = (
                f"{unknown('buffer', buffer, self._buffers)}. `aliases` binds a variable to a buffer of another name"
            )
            raise wgsl.WgslError(cause, variable.line)
        span = launch.spans.get(variable.name) or self._whole(variable, self._buffers[buffer])
        if span.size < variable.type.size:
            sizes = f"{variable.type.size:,} bytes, and {buffer} has {self._buffers[buffer].nbytes:,}"
            raise wgsl.WgslError(f"`{variable.name}` takes {sizes}", variable.line)
        return Binding(variable.binding, buffer, span.start, span.size, variable.writable, variable.group)

    def _whole(self, variable: wgsl.Resource, tensor: TensorType) -> Span:
        limit = self._device.max_binding_bytes
        if padded(tensor.nbytes) > limit:
            raise too_large(variable.name, tensor.nbytes, limit)
        if variable.measures_length:
            # A binding holds whole words, and at least one element.
            return Span(0, ceil_div(most(tensor.nbytes, least(variable.type.size, padded(tensor.nbytes))), 4) * 4)
        return Span(0, least(buffer_bytes(tensor, self._device), whole_vectors(limit)))


@lru_cache(maxsize=512)
def entry_point(module: wgsl.Module, name: str | None, overrides: tuple[tuple[str, float], ...]) -> wgsl.EntryPoint:
    """It keeps what it has worked out, which the next shape then need not."""
    return module.entry_point(name, dict(overrides))


def _count(given: Any) -> int:
    if not isinstance(plain(given), int) or given < 0:
        raise wgsl.WgslError(f"{given!r} is no count of workgroups")
    return whole(given)


def _refuse_shared_writes(bindings: Mapping[wgsl.Resource, Binding]) -> None:
    """wgpu would run it, and browsers do not."""
    for (one, first), (other, second) in itertools.combinations(bindings.items(), 2):
        if first.buffer != second.buffer:
            continue
        overlap = first.offset < second.offset + second.size and second.offset < first.offset + first.size
        if first.writable != second.writable or (first.writable and overlap):
            cause = f"`{one.name}` and `{other.name}` both bind {first.buffer}, which WebGPU allows only for reading"
            raise wgsl.WgslError(cause, other.line)
