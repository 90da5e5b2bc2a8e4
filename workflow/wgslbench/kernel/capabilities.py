"""What a planner may know about the device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    """A device's features and limits. The defaults are what every WebGPU device offers."""

    subgroups: bool = False
    shader_f16: bool = False
    max_invocations: int = 256
    max_workgroup_bytes: int = 16 * 2**10
    max_workgroups: int = 65535
    max_storage_buffers: int = 8
    max_binding_bytes: int = 128 * 2**20
    max_buffer_bytes: int = 256 * 2**20
