"""What every runtime must do alike."""

import numpy as np
import pytest
from wgslbench.errors import UserError
from wgslbench.gpu.backend import TRANSFER_BYTES
from wgslbench.gpu.device import CompileError, open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel.program import Program

from tests.runtimes.programs import IN_PLACE, PROBLEM, elementwise, every_field

X = np.arange(64, dtype=np.uint32)


def test_runs_every_field_of_a_program(device):
    device.warm_up()
    assert (execute(device, every_field(), IN_PLACE, {"x": X})["y"] == X + (~(3 * X + 5) << 2)).all()


def test_overrides_are_part_of_a_pipelines_identity(device):
    for factor in (2, 3):
        program = elementwise(
            "y[i] = FACTOR * x[i];", declarations="override FACTOR: u32;", overrides={"FACTOR": factor}
        )
        assert (execute(device, program, PROBLEM, {"x": X})["y"] == factor * X).all()


def test_a_compile_error_has_its_step_and_line(device):
    program = Program(elementwise("y[i] = x[i];").steps + elementwise("y[i] = missing;").steps, {})
    with pytest.raises(CompileError, match="missing") as raised:
        execute(device, program, PROBLEM, {"x": X})
    assert (raised.value.step, raised.value.line) == (1, 5)


def test_data_longer_than_a_transfer_comes_back_with_the_fill_behind_it(device):
    data = np.random.default_rng(0).integers(256, size=2 * TRANSFER_BYTES + 6, dtype=np.uint8)
    buffer = device.buffer(data.size + 5 * 2**20)
    device.fill(buffer, 0x7B, start=8)
    device.write(buffer, [data[:12], data[12:]])
    back = device.read_all(buffer, buffer.size)
    buffer.destroy()
    assert (back[: data.size] == data).all()
    assert (back[data.size + 2 :] == 0x7B).all()


def test_an_unknown_runtime_is_refused():
    with pytest.raises(UserError, match="did you mean 'wgpu'"):
        open_device(runtime="wgpu-py")
