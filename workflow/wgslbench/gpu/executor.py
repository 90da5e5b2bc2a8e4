"""The one executor: it binds a program to buffers and runs it."""

from collections.abc import Mapping
from contextlib import ExitStack

from wgslbench.gpu.backend import Buffer, Pass
from wgslbench.gpu.device import Device
from wgslbench.kernel.dtypes import from_bytes
from wgslbench.kernel.op import Array, Problem, Tensors, TensorType
from wgslbench.kernel.program import Program, buffer_bytes


def allocate(device: Device, types: Mapping[str, TensorType], owner: ExitStack) -> dict[str, Buffer]:
    """Buffers that are freed as soon as `owner` closes."""
    buffers = {}
    for name, tensor in types.items():
        buffers[name] = device.buffer(buffer_bytes(tensor, device.info.capabilities))
        owner.callback(buffers[name].destroy)
    return buffers


class Runnable:
    """A compiled program on its buffers, scratch included."""

    def __init__(self, device: Device, program: Program, buffers: Mapping[str, Buffer]) -> None:
        self.device = device
        for number, step in enumerate(program.steps):
            device.pipeline(step, number)
        self.dispatches = len(program.steps)
        self.bound = device.backend.bind(program.steps, buffers)

    def submit(self) -> None:
        backend = self.device.backend
        backend.submit(backend.encode([Pass(self.bound)]))


def as_tensor(data: Array, tensor: TensorType) -> Array:
    return from_bytes(data, tensor)


def execute(device: Device, program: Program, problem: Problem, inputs: Tensors) -> dict[str, Array]:
    """Run a program once, from host arrays to host arrays."""
    with ExitStack() as owner:
        buffers = allocate(device, problem.inputs | problem.outputs | program.scratch, owner)
        runnable = Runnable(device, program, buffers)
        for name, array in inputs.items():
            device.write(buffers[name], [array])
        for name, source in problem.in_place.items():
            device.write(buffers[name], [inputs[source]])
        runnable.submit()
        return {
            name: as_tensor(device.read_all(buffers[name], tensor.nbytes), tensor)
            for name, tensor in problem.outputs.items()
        }
