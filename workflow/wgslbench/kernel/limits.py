"""Hold a shader and its launch to the limits that the planner was told, which wgpu alone would not."""

import math

from wgslbench import wgsl
from wgslbench.errors import Unsupported
from wgslbench.kernel.capabilities import Capabilities


class OverLimit(Unsupported):
    """A point that breaks such a limit. It is skipped if others run, and an error if none does."""


def check_limits(entry: wgsl.EntryPoint, workgroups: tuple[int, int, int], device: Capabilities) -> None:
    offered = {"subgroups": device.subgroups, "shader-f16": device.shader_f16}
    for feature in sorted(entry.module.features):
        if not offered[feature]:
            raise OverLimit(f"the device lacks the feature {feature}")
    size = entry.workgroup_size
    uniforms = [variable for variable in entry.resources if variable.space == "uniform"]
    largest_uniform = max((variable.type.size for variable in uniforms), default=0)
    groups = max((variable.group + 1 for variable in entry.resources), default=0)
    needs = [
        (math.prod(size), "invocations", "maxComputeInvocationsPerWorkgroup", device.max_invocations),
        *(
            (extent, f"invocations along {axis}", f"maxComputeWorkgroupSize{axis.upper()}", limit)
            for axis, extent, limit in zip("xyz", size, device.max_workgroup_size, strict=True)
        ),
        *(
            (count, f"workgroups along {axis}", "maxComputeWorkgroupsPerDimension", device.max_workgroups)
            for axis, count in zip("xyz", workgroups, strict=True)
        ),
        (
            entry.workgroup_bytes,
            "bytes of workgroup memory",
            "maxComputeWorkgroupStorageSize",
            device.max_workgroup_bytes,
        ),
        (
            len(entry.resources) - len(uniforms),
            "storage buffers",
            "maxStorageBuffersPerShaderStage",
            device.max_storage_buffers,
        ),
        (len(uniforms), "uniform buffers", "maxUniformBuffersPerShaderStage", device.max_uniform_buffers),
        (largest_uniform, "bytes in a uniform", "maxUniformBufferBindingSize", device.max_uniform_bytes),
        (groups, "bind groups", "maxBindGroups", device.max_bind_groups),
    ]
    for needed, what, name, limit in needs:
        if needed > limit:
            raise OverLimit(f"needs {needed:,} {what}; {name} is {limit:,}")
