"""Plan atomic.wgsl, which keeps the states in device memory, and the copy that it works on."""

from wgslbench.kernel import (
    WINDOW_SLACK_BYTES,
    Capabilities,
    Dispatch,
    Plan,
    Point,
    Reach,
    TensorType,
    ceil_div,
    padded,
)

from ..common.sizes import VECTOR_BYTES, clamp, copy_vector, power_below, workgroup_size
from . import merge
from .geometry import Scatter, gathering, renumbering

THREADS = 256
# Successive updates that a thread may combine, and states that it clears.
MAX_ITEMS, CLEARED_ITEMS = 8, 4
# A scattered access moves a sector, and two passes make them. So from this many elements for each update on, they
# cost less than two passes over all states.
SPARSE_ELEMENTS = 16
SPARSE_PASSES = ("clear_states", "apply_updates", "finish_output")


def copy(scatter: Scatter) -> Dispatch:
    size, itemsize = scatter.data.size, scatter.itemsize
    vector = copy_vector(size, itemsize) if not scatter.is_general else 4 // itemsize
    vector = max(vector, scatter.aligned_vector(VECTOR_BYTES // itemsize, size))
    vectors = ceil_div(size, vector)
    reach = dict.fromkeys(("data", "output"), Reach({"block": THREADS * vector}, THREADS * vector))
    constants = {"WORKGROUP_SIZE": THREADS, "VECTOR": vector}
    return Dispatch("copy.wgsl", {"block": ceil_div(vectors, THREADS)}, constants, reach, sizes={"vectors": vectors})


def slice_length(scatter: Scatter, device: Capabilities) -> int:
    """The output is done in slices whose states fit a binding."""
    return min((device.max_binding_bytes - WINDOW_SLACK_BYTES) // (4 * scatter.words), scatter.data.size)


def _fits_binding(words: int, device: Capabilities) -> bool:
    return padded(4 * words) <= device.max_binding_bytes


def works_in_place(scatter: Scatter, device: Capabilities) -> bool:
    """Whether an output element can be its own state."""
    return scatter.itemsize == 4 and scatter.reduction in ("add", "mul") and _fits_binding(scatter.data.size, device)


def is_dense(scatter: Scatter, device: Capabilities) -> bool:
    """Whether to clear and finish all states, which needs them and the updates bound whole."""
    is_many = SPARSE_ELEMENTS * scatter.nominal.updates.size >= scatter.nominal.data.size
    return is_many and _fits_binding(max(scatter.words * scatter.data.size, scatter.updates.size), device)


def plan(scatter: Scatter, device: Capabilities, point: Point) -> Plan:
    data, updates, nominal = scatter.data, scatter.updates, scatter.nominal.updates
    in_place, threads = works_in_place(scatter, device), workgroup_size(point, device, THREADS)
    items = min(clamp(power_below(nominal.size / device.profile.threads_to_fill), 1, MAX_ITEMS), nominal.length)
    if not _fits_binding(updates.size, device):
        # Then a workgroup's updates lie together, and can be bound in windows.
        items = 1
    batches = ceil_div(updates.length, items)
    constants = scatter.constants() | gathering(device, nominal.inner, ceil_div(nominal.length, items), threads)
    constants |= {
        "WORKGROUP_SIZE": threads,
        "ITEMS": items,
        "CLEARED_ITEMS": CLEARED_ITEMS,
        "IS_MOSTLY_EMPTY": not in_place and nominal.size <= 2 * scatter.nominal.data.size,
        "data_row_rank": len(scatter.outer_axes),
        "data_column_rank": len(scatter.inner_axes),
    }
    sizes = scatter.sizes() | {"rows": updates.outer, "batches": batches}
    sizes |= renumbering("data_row", list(scatter.outer_axes)) | renumbering("data_column", list(scatter.inner_axes))

    def dispatch(entry_point: str, start: int, length: int) -> Dispatch:
        all_threads = updates.outer * updates.inner * batches
        if entry_point == "clear_all_states":
            all_threads = ceil_div(length, CLEARED_ITEMS)
        reach = dict.fromkeys(("indices", "updates"), Reach({"block": threads}, threads))
        return Dispatch(
            "atomic.wgsl",
            {"block": ceil_div(all_threads, threads)},
            constants,
            reach | dict.fromkeys(("data", "output"), Reach({}, length, start)),
            {"states": "output" if in_place else "partials"},
            entry_point=entry_point,
            label=entry_point,
            sizes=sizes | {"slice_start": start, "slice_length": length},
        )

    if in_place:
        return Plan([copy(scatter), dispatch("apply_updates", 0, data.size)])
    if is_dense(scatter, device):
        length = data.size
        dispatches = [dispatch(name, 0, length) for name in ("clear_all_states", "apply_updates")]
        dispatches.append(merge.dispatch(scatter, device, chunks=1))
    else:
        length, dispatches, start = slice_length(scatter, device), [copy(scatter)], 0
        while start < data.size:
            dispatches += [dispatch(name, start, min(length, data.size - start)) for name in SPARSE_PASSES]
            start += length
    return Plan(dispatches, {"partials": TensorType((scatter.words, length), "uint32")})
