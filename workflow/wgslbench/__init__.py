"""Check, time and tune WGSL kernels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wgslbench.errors import InvalidProblem, Unsupported, UserError
from wgslbench.locations import RULES

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import ArrayLike, NDArray

__all__ = ["RULES", "InvalidProblem", "Unsupported", "UserError", "bench", "run"]


def run(
    op: str, inputs: Mapping[str, "ArrayLike"], /, *, point: str | Mapping[str, Any] | None = None, **attrs: Any
) -> dict[str, "NDArray[Any]"]:
    """Run one op through its default plan: `run("TopK", {"x": x}, k=8, axis=-1)["indices"]`.

    `point` picks another plan by its route and tunables, as a mapping or as the JSON that `bench` gives.
    Raises InvalidProblem for what the op does not accept, and Unsupported for what the device cannot hold.
    """
    # Importing the package must not import wgpu: a cluster's submit host has no use for it.
    from wgslbench import api

    return api.run(op, inputs, attrs, point)


def bench(op: str, inputs: Mapping[str, "ArrayLike"], /, **attrs: Any) -> "pa.Table":
    """Check and time every point of an op on these inputs. Gives a row for each, the winner first, and stores nothing.

    Raises as `run` does. A point that fails is a row that says so.
    """
    from wgslbench import api

    return api.bench(op, inputs, attrs)
