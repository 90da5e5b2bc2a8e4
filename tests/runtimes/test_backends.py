"""What every runtime must do alike."""

import numpy as np
import pytest
from wgslbench.dawn.session import RuntimeFailure
from wgslbench.errors import UserError
from wgslbench.gpu import browser, dawn_backend
from wgslbench.gpu.backend import TRANSFER_BYTES
from wgslbench.gpu.device import CompileError, Device, open_device
from wgslbench.gpu.executor import execute
from wgslbench.gpu.measure import measure
from wgslbench.kernel.points import default_program
from wgslbench.kernel.program import Program
from wgslbench.spec.data import input_arrays

from tests.runtimes.programs import IN_PLACE, PROBLEM, elementwise, every_field
from tests.support import require, shipped_cases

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


SMOKE = [
    "argmax-vocab-unaligned-f32-1x50257",
    "softmax-f32-256x1024",
    "topk-axis1-f16-512x128-k8",
    "axis1_reduction_add_f16_tall_axis_few_columns_single_lane",
    "transpose-f32-rank1-1m",
]


@pytest.mark.parametrize("name", SMOKE)
def test_a_smoke_case_passes_and_is_timed(device, name):
    [case] = [case for case in shipped_cases() if case.name == name]
    kernel, problem, inputs = case.kernel, case.problem, input_arrays(case)
    expected = kernel.reference(problem, inputs)
    outcome = measure(
        device,
        problem,
        {"default": default_program(kernel, problem, device.info.capabilities)},
        lambda name: [inputs[name]],
        lambda actual: kernel.check(problem, actual, expected),
        timed=True,
    )["default"]
    assert (outcome.status, outcome.message, outcome.method) == ("pass", None, "timestamps")
    assert min(outcome.time_us, outcome.copy_us) > 0


def test_an_adapter_that_is_not_there_is_refused(device):
    with pytest.raises(UserError, match="matches 'no such card'"):
        open_device("no such card", runtime=device.info.runtime)


@pytest.mark.parametrize("runtime", ["dawn", "browser"])
def test_a_lost_device_gives_no_answer(runtime):
    if runtime == "browser":
        require("chromium")
    device = Device({"dawn": dawn_backend, "browser": browser}[runtime].open_backend(""))
    program = elementwise("y[i] = x[i];")
    execute(device, program, PROBLEM, {"x": X})
    with pytest.raises(RuntimeFailure, match="device was lost"):
        device.backend._session.call("close")
        execute(device, program, PROBLEM, {"x": X})
    device.backend.close()
    with pytest.raises(RuntimeFailure, match=r"Node ended|tab was closed"):
        device.wait()
