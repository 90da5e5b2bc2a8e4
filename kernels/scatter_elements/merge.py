"""Plan merge.wgsl."""

from wgslbench.kernel import Capabilities, Dispatch, Reach, ceil_div

from ..common.sizes import clamp, power_below
from .geometry import Scatter

THREADS = 256
# The first of the threads that share a vector adds up all their subtotals in turn.
MAX_DOWN = 16
# With fewer chunks for each thread, its barrier costs more than the loads that it spares.
MIN_ITEMS = 4


def dispatch(scatter: Scatter, device: Capabilities, chunks: int) -> Dispatch:
    """It reads the scratch `partials`. A small output needs several threads for each element to fill the GPU."""
    idle = device.profile.threads_to_fill / scatter.nominal.data.size
    down = clamp(power_below(min(idle, chunks / MIN_ITEMS)), 1, MAX_DOWN)
    # No less than a word of the output, if that divides it.
    vector = scatter.aligned_vector(4 if down == 1 else 4 // scatter.itemsize, scatter.data.size)
    across, vectors = THREADS // down, scatter.data.size // vector
    constants = {"DATA_VECTOR": vector, "ACROSS": across, "DOWN": down, "ITEMS": ceil_div(chunks, down)}
    return Dispatch(
        "merge.wgsl",
        {"block": ceil_div(vectors, across)},
        scatter.constants() | constants,
        dict.fromkeys(("data", "output"), Reach({"block": across * vector}, across * vector)),
        sizes={"vectors": vectors, "chunks": chunks},
    )
