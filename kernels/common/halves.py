"""Bind a tensor as two halves where windows cannot serve, because one workgroup reaches across most of it.

WebGPU's default limits allow a buffer of two bindings' size. `buffers.wgsl` picks the half at each load and store.
"""

from collections.abc import Mapping
from dataclasses import replace

from wgslbench.kernel import WINDOW_SLACK_BYTES, Capabilities, Dispatch, Reach, TensorType, ceil_div, padded

from .sizes import VECTOR_BYTES

# A workgroup that reaches more than this part of a binding leaves room for too few others in each window.
MAX_WINDOW_SHARE = 0.5
_ALIGNMENT = WINDOW_SLACK_BYTES // 2


def fits_in_halves(tensor: TensorType, device: Capabilities) -> bool:
    return _middle(tensor) <= device.max_binding_bytes


def with_halves(dispatch: Dispatch, tensors: Mapping[str, TensorType], device: Capabilities) -> Dispatch:
    """Those of `tensors`, keyed by the shader's names, that need it and fit. Each takes one more storage binding."""
    for name, tensor in tensors.items():
        reached = dispatch.reach[name].extent * tensor.itemsize if name in dispatch.reach else tensor.nbytes
        is_too_wide = reached > MAX_WINDOW_SHARE * device.max_binding_bytes
        if padded(tensor.nbytes) > device.max_binding_bytes and is_too_wide and fits_in_halves(tensor, device):
            # A window begins a vector before what it reaches.
            lower, upper = _middle(tensor) // tensor.itemsize, (_middle(tensor) + VECTOR_BYTES) // tensor.itemsize
            reach = {**dispatch.reach, name: Reach({}, lower), f"{name}_upper": Reach({}, tensor.size, upper)}
            aliases = {**dispatch.aliases, f"{name}_upper": dispatch.aliases.get(name, name)}
            dispatch = replace(dispatch, reach=reach, aliases=aliases)
    return dispatch


def _middle(tensor: TensorType) -> int:
    return ceil_div(tensor.nbytes, 2 * _ALIGNMENT) * _ALIGNMENT
