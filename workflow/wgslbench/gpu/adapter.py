"""Choose one of wgpu's adapters, and say what it can do."""

import re
import sys
from functools import cache
from typing import Any

import wgpu
from wgpu.backends.wgpu_native import _helpers, extras

from wgslbench.errors import UserError
from wgslbench.gpu import lavapipe
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.store.devices import DeviceInfo

_BEST_FIRST = ["DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU"]


@cache
def _adapters() -> list[Any]:
    adapters = _enumerate()
    if not adapters and sys.platform == "linux":
        lavapipe.activate()
        # An instance looks for drivers once, so the new one needs a new instance.
        _helpers._the_instance = None
        adapters = _enumerate()
    return sorted(adapters, key=lambda adapter: _BEST_FIRST.index(adapter.info["adapter_type"]))


def _enumerate() -> list[Any]:
    # Left to itself, wgpu silently falls back to OpenGL.
    # Its default flags make it allocate a few bytes for itself, which would misalign every later buffer.
    extras.set_instance_extras(backends=["Primary"], flags=["DiscardHalLabels"])
    return list(wgpu.gpu.enumerate_adapters_sync())


def find_adapter(text: str) -> Any:
    """The best adapter whose description contains `text`."""
    described = {_description(adapter): adapter for adapter in reversed(_adapters())}
    for description, adapter in reversed(described.items()):
        if text.lower() in description.lower():
            return adapter
    raise UserError(f"no adapter matches {text!r}. Found: {'; '.join(described) or 'none'}")


def _description(adapter: Any) -> str:
    info = adapter.info
    kind = "CPU, software, lavapipe" if "llvmpipe" in info["device"] else info["adapter_type"]
    return f"{info['device']} ({info['description']}, {info['backend_type']}, {kind})"


def identify(adapter: Any) -> DeviceInfo:
    features = ["subgroups" if name == "subgroup" else name for name in adapter.features]
    limits = {re.sub(r"-(\w)", lambda part: part[1].upper(), name): value for name, value in adapter.limits.items()}
    return DeviceInfo(
        adapter=adapter.info["device"],
        backend=adapter.info["backend_type"],
        driver=adapter.info["description"],
        runtime="wgpu",
        runtime_version=wgpu.__version__,
        software=adapter.info["adapter_type"] == "CPU",
        timestamps="timestamp-query" in features,
        capabilities=Capabilities.of(features, limits),
    )
