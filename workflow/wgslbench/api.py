"""What is behind `wgslbench.run`."""

import os
import threading
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wgslbench.errors import UserError, describe
from wgslbench.gpu.device import CompileError, open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel.op import Array, TensorType, to_device_type
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import default_program
from wgslbench.kernel.program import Program
from wgslbench.locations import SHIPPED, find_workspace

MAX_PROGRAMS = 512
_ONE_AT_A_TIME = threading.Lock()


def run(op: str, inputs: Mapping[str, ArrayLike], attrs: Mapping[str, Any]) -> dict[str, Array]:
    with _ONE_AT_A_TIME:
        workspace = find_workspace() or SHIPPED
        library, programs = _open(workspace, _edits(str(workspace / "kernels")))
        kernel = library.find(op)
        given = {name: np.asarray(value) for name, value in inputs.items()}
        problem = kernel.op.problem(
            {name: TensorType(array.shape, array.dtype.name) for name, array in given.items()}, attrs
        )
        # Naming the dtype also brings an array of the other byte order into this machine's.
        arrays = {
            name: to_device_type(name, array.astype(array.dtype.name, copy=False)) for name, array in given.items()
        }
        kernel.op.validate(problem, arrays)
        device = open_device(os.environ.get("WGSLBENCH_ADAPTER", ""))
        key = repr((kernel.folder, problem, device.info.label))
        if key not in programs:
            if len(programs) >= MAX_PROGRAMS:
                del programs[next(iter(programs))]
            try:
                programs[key] = default_program(kernel, problem, device.info.capabilities)
            except UserError:
                raise
            except Exception as error:
                raise UserError(describe(error, workspace)) from error
        try:
            return execute(device, programs[key], problem, arrays)
        except CompileError as error:
            raise UserError(f"{programs[key].origin(error.step, error.line)}: {error}") from None


@lru_cache(maxsize=4)
def _open(workspace: Path, edits: tuple[object, ...]) -> tuple[Library, dict[str, Program]]:
    return Library(workspace), {}


def _edits(folder: str) -> tuple[object, ...]:
    """Changes with any edit below `folder`, at a fraction of the cost of reading the files."""
    with os.scandir(folder) as entries:
        return tuple(
            _edits(entry.path) if entry.is_dir() else (entry.name, entry.stat().st_ctime_ns) for entry in entries
        )
