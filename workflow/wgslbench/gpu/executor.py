"""The one executor: it binds a program to buffers and runs it."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from wgslbench.gpu.device import Device
from wgslbench.kernel.op import Array, Problem, Tensors, TensorType
from wgslbench.kernel.program import Program, buffer_bytes


def allocate(device: Device, types: Mapping[str, TensorType], owner: ExitStack) -> dict[str, Any]:
    """Buffers that are freed as soon as `owner` closes."""
    buffers = {}
    for name, tensor in types.items():
        buffers[name] = device.buffer(buffer_bytes(tensor, device.info.capabilities))
        owner.callback(buffers[name].destroy)
    return buffers


class Runnable:
    """A compiled program on its buffers, scratch included."""

    def __init__(self, device: Device, program: Program, buffers: Mapping[str, Any]) -> None:
        self.device = device
        self._steps = []
        for number, step in enumerate(program.steps):
            pipeline, layout = device.pipeline(step, number)
            entries = [
                {
                    "binding": item.index,
                    "resource": {"buffer": buffers[item.buffer], "offset": item.offset, "size": item.size},
                }
                for item in step.bindings
            ]
            self._steps.append(
                (pipeline, device.wgpu.create_bind_group(layout=layout, entries=entries), step.workgroups)
            )

    def encode(self, encoder: Any, repeats: int = 1, timestamp_writes: Any = None) -> None:
        """One pass that runs the whole program `repeats` times, each dispatch waiting for the one before."""
        compute = encoder.begin_compute_pass(timestamp_writes=timestamp_writes)
        for pipeline, bind_group, workgroups in self._steps * repeats:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, bind_group)
            compute.dispatch_workgroups(*workgroups)
        compute.end()

    def submit(self) -> None:
        encoder = self.device.wgpu.create_command_encoder()
        self.encode(encoder)
        self.device.submit(encoder)


def as_tensor(data: Array, tensor: TensorType) -> Array:
    return data[: tensor.nbytes].view(tensor.dtype).reshape(tensor.shape)


def execute(device: Device, program: Program, problem: Problem, inputs: Tensors) -> dict[str, Array]:
    """Run a program once, from host arrays to host arrays."""
    with ExitStack() as owner:
        buffers = allocate(device, problem.inputs | problem.outputs | program.scratch, owner)
        runnable = Runnable(device, program, buffers)
        for name, array in inputs.items():
            device.write(buffers[name], [array])
        runnable.submit()
        return {
            name: as_tensor(device.read_all(buffers[name], tensor.nbytes), tensor)
            for name, tensor in problem.outputs.items()
        }
