import math
from dataclasses import replace

from wgslbench.kernel import Capabilities, Problem, Route, ceil_div, padded

from ..common import best, best_layouts
from ..common.rows import Rows

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "CHUNKS": ()}

# In dispatches: what each doubling of the chunks of `atomic` adds to their contest, and the second pass of `split`.
CONTEST_COST, MERGE_COST = 0.3, 1.2


def _search(problem: Problem) -> best.Search:
    return best.Search(Rows.of(problem), problem.inputs["x"].dtype, "y", last_wins=problem.flag("select_last_index"))


def _can_contend(problem: Problem, device: Capabilities) -> bool:
    """A chunk looks up elements anywhere in its row, so nothing may be bound in windows."""
    tensors = problem.inputs["x"], problem.outputs["y"]
    return Rows.of(problem).is_contiguous and all(padded(each.nbytes) <= device.max_binding_bytes for each in tensors)


def _prefers_atomic(problem: Problem, device: Capabilities) -> bool:
    rows, profile = Rows.of(problem).nominal, device.profile
    contenders = best_layouts.contenders(rows, profile)
    chunks = replace(rows, outer=rows.outer * contenders, length=ceil_div(rows.length, contenders))
    cost = CONTEST_COST * math.log2(contenders) + best_layouts.imbalance(chunks, profile)
    return chunks.count <= profile.cores and cost < min(best_layouts.imbalance(rows, profile), MERGE_COST)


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
