"""Check, time and tune WGSL kernels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wgslbench.errors import InvalidProblem, Unsupported, UserError
from wgslbench.locations import RULES

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["RULES", "InvalidProblem", "Unsupported", "UserError", "run"]


def run(op: str, inputs: Mapping[str, "ArrayLike"], /, **attrs: Any) -> dict[str, "NDArray[Any]"]:
    """Run one op through its default plan: `run("TopK", {"x": x}, k=8, axis=-1)["indices"]`.

    Raises InvalidProblem for what the op does not accept, and Unsupported for what the device cannot hold.
    """
    # Importing the package must not import wgpu: a cluster's submit host has no use for it.
    from wgslbench import api

    return api.run(op, inputs, attrs)
