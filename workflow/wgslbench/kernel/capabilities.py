"""What a planner may know about the device."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from wgslbench.kernel.profile import Profile

_LIMITS = {
    "max_invocations": "maxComputeInvocationsPerWorkgroup",
    "max_workgroup_bytes": "maxComputeWorkgroupStorageSize",
    "max_workgroups": "maxComputeWorkgroupsPerDimension",
    "max_storage_buffers": "maxStorageBuffersPerShaderStage",
    "max_binding_bytes": "maxStorageBufferBindingSize",
    "max_buffer_bytes": "maxBufferSize",
    "max_uniform_bytes": "maxUniformBufferBindingSize",
    "max_uniform_buffers": "maxUniformBuffersPerShaderStage",
    "max_bind_groups": "maxBindGroups",
}
_WORKGROUP_SIZE_LIMITS = [f"maxComputeWorkgroupSize{axis}" for axis in "XYZ"]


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
    max_workgroup_size: tuple[int, int, int] = (256, 256, 64)
    max_uniform_bytes: int = 64 * 2**10
    max_uniform_buffers: int = 12
    max_bind_groups: int = 4
    profile: Profile = field(default_factory=Profile)
    """Loaded for planners, and never stored with a device."""

    @staticmethod
    def of(features: Collection[str], limits: Mapping[str, int]) -> "Capabilities":
        """From features and limits under WebGPU's names."""
        x, y, z = (limits[name] for name in _WORKGROUP_SIZE_LIMITS)
        values: dict[str, Any] = {key: limits[name] for key, name in _LIMITS.items()}
        return Capabilities("subgroups" in features, "shader-f16" in features, **values, max_workgroup_size=(x, y, z))

    @property
    def limits(self) -> dict[str, int]:
        """Under WebGPU's names."""
        sizes = dict(zip(_WORKGROUP_SIZE_LIMITS, self.max_workgroup_size, strict=True))
        return {name: getattr(self, key) for key, name in _LIMITS.items()} | sizes
