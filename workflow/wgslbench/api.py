"""What is behind `wgslbench.run`."""

import os
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wgslbench.errors import UserError, describe
from wgslbench.gpu.device import CompileError, open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Array, Problem, TensorType, to_device_type
from wgslbench.kernel.plugin import Kernel, Library
from wgslbench.kernel.points import default_program
from wgslbench.kernel.program import Program
from wgslbench.locations import SHIPPED, find_workspace

MAX_PROGRAMS = 512
_ONE_AT_A_TIME = threading.Lock()
_OPEN: dict[Path, "_Kernels"] = {}


def run(op: str, inputs: Mapping[str, ArrayLike], attrs: Mapping[str, Any]) -> dict[str, Array]:
    with _ONE_AT_A_TIME:
        kernels = _current_kernels(find_workspace() or SHIPPED)
        kernel = kernels.library.find(op)
        given = {name: np.asarray(value) for name, value in inputs.items()}
        types = {name: TensorType(array.shape, array.dtype.name) for name, array in given.items()}
        # So that a new size seldom needs a new shader.
        problem = replace(kernel.op.problem(types, attrs, data=given), is_general=True)
        # Naming the dtype also brings an array of the other byte order into this machine's.
        arrays = {
            name: to_device_type(name, array.astype(array.dtype.name, copy=False), problem.inputs[name].dtype)
            for name, array in given.items()
        }
        kernel.op.validate(problem, arrays)
        device = open_device(os.environ.get("WGSLBENCH_ADAPTER", ""))
        program = kernels.program(kernel, problem, device.info.for_planners())
        try:
            outputs = execute(device, program, problem, arrays)
        except CompileError as error:
            raise UserError(f"{program.origin(error.step, error.line)}: {error}") from None
        return {
            name: array.astype(problem.narrowed.get(name, array.dtype), copy=False) for name, array in outputs.items()
        }


class _Kernels:
    """A workspace's ops and their programs, until one of the files behind them changes."""

    def __init__(self, workspace: Path) -> None:
        self._marks = {workspace / "kernels": _mark(workspace / "kernels")}
        self.library = Library(workspace, self._read)
        self._programs: dict[str, Program] = {}

    @property
    def is_current(self) -> bool:
        return all(_mark(path) == mark for path, mark in self._marks.items())

    def program(self, kernel: Kernel, problem: Problem, capabilities: Capabilities) -> Program:
        key = repr((kernel.folder, problem, capabilities))
        if key not in self._programs:
            if len(self._programs) >= MAX_PROGRAMS:
                del self._programs[next(iter(self._programs))]
            try:
                self._programs[key] = default_program(kernel, problem, capabilities)
            except UserError:
                raise
            except Exception as error:
                raise UserError(describe(error, self.library.workspace)) from error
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
