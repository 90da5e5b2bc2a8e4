"""The harness's own kernels: the copy and multiply-adds that set the limits, and the spin that holds the clock."""

import math
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from wgslbench.gpu.device import Device
from wgslbench.gpu.executor import Runnable
from wgslbench.kernel.plan import ceil_div
from wgslbench.kernel.program import Binding, Program, Shader, Step
from wgslbench.kernel.render import Renderer
from wgslbench.kernel.windows import OFFSET_ALIGNMENT, VECTOR_BYTES, padded

# Workgroup size and vectors per thread. Which is fastest depends on the size.
COPY_VARIANTS = ((256, 1), (256, 2), (256, 16), (128, 8))
# A CPU gains nothing from many loads in flight.
SOFTWARE_COPY_VARIANTS = COPY_VARIANTS[:2]
# Enough chains to hide an instruction's latency, and enough unrolling to hide the loop's.
_FMA = {"WORKGROUP_SIZE": 256, "CHAINS": 4, "UNROLLED": 16, "TURNS": 32}
# Two operations on each of a vector's four lanes.
FLOPS_PER_WORKGROUP = 2 * 4 * math.prod(_FMA.values())


@cache
def _shader(name: str, **constants: int | str) -> Shader:
    return Renderer(Path(__file__).parent / "shaders").shader(f"shaders/{name}", constants)


def copies(device: Device, moved_bytes: int, owner: ExitStack) -> list[Runnable]:
    """Each variant of a copy that reads half of `moved_bytes` and writes the other half."""
    limits = device.info.capabilities
    total = padded(moved_bytes // 2)
    piece = min(limits.max_binding_bytes, limits.max_buffer_bytes) // OFFSET_ALIGNMENT * OFFSET_ALIGNMENT
    sizes = [min(piece, total - start) for start in range(0, total, piece)]
    buffers: dict[str, Any] = {}
    for index, size in enumerate(sizes):
        for role in ("source", "destination"):
            buffer = buffers[f"{role}{index}"] = device.buffer(size)
            owner.callback(buffer.destroy)
            device.fill(buffer, 0xCD)

    def step(index: int, threads: int, items: int) -> Step:
        count = ceil_div(sizes[index], VECTOR_BYTES * threads * items)
        height = ceil_div(count, limits.max_workgroups)
        bindings = (
            Binding(0, f"source{index}", 0, sizes[index], False),
            Binding(1, f"destination{index}", 0, sizes[index], True),
        )
        return Step(
            _shader("copy.wgsl", WORKGROUP_SIZE=threads, ITEMS=items), bindings, (ceil_div(count, height), height, 1)
        )

    variants = SOFTWARE_COPY_VARIANTS if device.info.software else COPY_VARIANTS
    programs = [Program(tuple(step(index, *variant) for index in range(len(sizes))), {}) for variant in variants]
    return [Runnable(device, program, buffers) for program in programs]


def spin(device: Device, workgroups: int) -> Runnable:
    height = ceil_div(workgroups, device.info.capabilities.max_workgroups)
    return _arithmetic(device, _shader("spin.wgsl"), (workgroups // height, height, 1))


def multiply_adds(device: Device, scalar: str, workgroups: int) -> Runnable:
    return _arithmetic(device, _shader("fma.wgsl", SCALAR=scalar, **_FMA), (workgroups, 1, 1))


def _arithmetic(device: Device, shader: Shader, workgroups: tuple[int, int, int]) -> Runnable:
    step = Step(shader, (Binding(0, "destination", 0, 16, True),), workgroups)
    return Runnable(device, Program((step,), {}), {"destination": device.buffer(16)})
