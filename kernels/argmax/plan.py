from wgslbench.kernel import Capabilities, Problem, Route, padded

from ..common import best, best_layouts
from ..common.rows import Rows

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "CHUNKS": ()}

# The chunks of `atomic` take about this part of a dispatch's time to agree.
CONTEST_DISPATCHES = 0.8
# They are few, and the atomics of neighbouring rows queue for one sector. So it beats `split` only on so many rows,
# and while a single core would search them all in so many dispatches' time.
MAX_ATOMIC_ROWS, MAX_ATOMIC_DISPATCHES = 2, 4


def _search(problem: Problem) -> best.Search:
    return best.Search(Rows.of(problem), problem.inputs["x"].dtype, "y", last_wins=problem.flag("select_last_index"))


def _can_contend(problem: Problem, device: Capabilities) -> bool:
    """A chunk looks up elements anywhere in its row, so nothing may be bound in windows."""
    tensors = problem.inputs["x"], problem.outputs["y"]
    return Rows.of(problem).is_contiguous and all(padded(each.nbytes) <= device.max_binding_bytes for each in tensors)


def _prefers_atomic(problem: Problem, device: Capabilities) -> bool:
    rows = Rows.of(problem).nominal
    imbalance = best_layouts.imbalance(rows, device.profile)
    return (
        imbalance > CONTEST_DISPATCHES
        and rows.count <= MAX_ATOMIC_ROWS
        and rows.count * imbalance <= MAX_ATOMIC_DISPATCHES
    )


ROUTES = [
    Route(
        "atomic",
        lambda problem, device, point: _search(problem).atomic(device, point),
        eligible=_can_contend,
        preferred=_prefers_atomic,
        promising=_prefers_atomic,
    ),
    *best.routes(_search, lambda problem: True, split="split", whole="whole"),
]
