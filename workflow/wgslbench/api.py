"""What is behind `wgslbench.run` and `wgslbench.bench`."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from wgslbench.errors import InvalidProblem, Unsupported, UserError, describe
from wgslbench.gpu.device import CompileError, Device, open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Array, Problem, Tensors, TensorType, to_device_type
from wgslbench.kernel.plan import Point
from wgslbench.kernel.plugin import Kernel, Library
from wgslbench.kernel.points import ROUTE, Planner
from wgslbench.kernel.program import Program
from wgslbench.locations import SHIPPED, find_workspace
from wgslbench.spec.tunables import checked_point, parse_point

if TYPE_CHECKING:
    import pyarrow as pa

Values = Mapping[str, Any]
MAX_PROGRAMS = 512
_ONE_AT_A_TIME = threading.Lock()
_OPEN: dict[Path, "_Kernels"] = {}


def run(
    op: str, inputs: Mapping[str, ArrayLike], attrs: Mapping[str, Any], point: Values | str | None
) -> dict[str, Array]:
    with _ONE_AT_A_TIME:
        kernels = _current_kernels(find_workspace() or SHIPPED)
        kernel = kernels.library.find(op)
        problem, arrays = _call(kernel, inputs, attrs)
        # So that a new size seldom needs a new shader.
        problem, device = replace(problem, is_general=True), _device()
        values = {} if point is None else checked_point(parse_point(point), kernel)
        program = kernels.program(kernel, problem, device.info.for_planners(), values)
        try:
            outputs = execute(device, program, problem, arrays)
        except CompileError as error:
            raise UserError(f"{program.origin(error.step, error.line)}: {error}") from None
        return {
            name: array.astype(problem.narrowed.get(name, array.dtype), copy=False) for name, array in outputs.items()
        }


def bench(op: str, inputs: Mapping[str, ArrayLike], attrs: Mapping[str, Any]) -> "pa.Table":
    # `run` must start quickly, and needs none of this.
    from wgslbench.gpu.bench import bench_points

    with _ONE_AT_A_TIME:
        kernel = _current_kernels(find_workspace() or SHIPPED).library.find(op)
        problem, arrays = _call(kernel, inputs, attrs)
        with _users_code(kernel):
            return bench_points(_device(), kernel, problem, arrays)


def _call(kernel: Kernel, inputs: Mapping[str, ArrayLike], attrs: Mapping[str, Any]) -> tuple[Problem, Tensors]:
    """The problem, and its inputs as the device gets them."""
    given = {name: np.asarray(value) for name, value in inputs.items()}
    types = {name: TensorType(array.shape, array.dtype.name) for name, array in given.items()}
    problem = kernel.op.problem(types, attrs, data=given)
    # Naming the dtype also brings an array of the other byte order into this machine's.
    arrays = {
        name: to_device_type(name, array.astype(array.dtype.name, copy=False), problem.inputs[name].dtype)
        for name, array in given.items()
    }
    kernel.op.validate(problem, arrays)
    return problem, arrays


def _device() -> Device:
    return open_device(os.environ.get("WGSLBENCH_ADAPTER", ""))


@contextmanager
def _users_code(kernel: Kernel) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(describe(error, kernel.library.workspace)) from error


def _program_at(planner: Planner, values: Values) -> Program:
    """The planner chooses what `values` leave out."""
    if not values:
        return planner.default()[2]
    name = values.get(ROUTE) or planner.default()[0].name
    if not (route := next((route for route in planner.routes if route.name == name), None)):
        raise Unsupported(f"the route {name} is not eligible for this problem on this device")
    program = planner.build(route, point := Point({**values, ROUTE: name}))
    if planner.constraints and not planner.grid.allows(point.values):
        raise InvalidProblem("point", "the constraints exclude it")
    return program


class _Kernels:
    """A workspace's ops and their programs, until one of the files behind them changes."""

    def __init__(self, workspace: Path) -> None:
        self._marks = {workspace / "kernels": _mark(workspace / "kernels")}
        self.library = Library(workspace, self._read)
        self._programs: dict[str, Program] = {}

    @property
    def is_current(self) -> bool:
        return all(_mark(path) == mark for path, mark in self._marks.items())

    def program(self, kernel: Kernel, problem: Problem, capabilities: Capabilities, values: Values) -> Program:
        key = repr((kernel.folder, problem, capabilities, values))
        if key not in self._programs:
            if len(self._programs) >= MAX_PROGRAMS:
                del self._programs[next(iter(self._programs))]
            with _users_code(kernel):
                self._programs[key] = _program_at(Planner(kernel, problem, capabilities, {}), values)
        return self._programs[key]

    def _read(self, path: Path) -> bytes:
        """A shader may lie outside `kernels/`, or behind a link."""
        if not path.resolve().is_relative_to(self.library.path):
            self._marks[path] = _mark(path)
        return path.read_bytes()


def _current_kernels(workspace: Path) -> _Kernels:
    if workspace not in _OPEN or not _OPEN[workspace].is_current:
        _OPEN[workspace] = _Kernels(workspace)
    return _OPEN[workspace]


def _mark(path: "os.PathLike[str]") -> object:
    """Changes with any edit at or below `path`, at a fraction of the cost of reading the files."""
    try:
        with os.scandir(path) as entries:
            return [(entry.name, _mark(entry) if entry.is_dir() else entry.stat().st_ctime_ns) for entry in entries]
    except NotADirectoryError:
        return Path(path).stat().st_ctime_ns
    except FileNotFoundError:
        return None
