"""The planner's half of `keys.wgsl`."""

import numpy as np


def key_constants(dtype: str, smallest: bool = False) -> dict[str, int]:
    element = np.dtype(dtype)
    return {
        "KEY_BITS": 8 * element.itemsize,
        "FRACTION_BITS": np.finfo(element).nmant if element.kind == "f" else 0,
        "IS_SIGNED": element.kind != "u",
        "SMALLEST": bool(smallest),
    }
