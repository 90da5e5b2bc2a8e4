from wgslbench.kernel import Problem

from ..common import best
from ..common.rows import Rows

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "CHUNKS": ()}


def _search(problem: Problem) -> best.Search:
    return best.Search(Rows.of(problem), problem.inputs["x"].dtype, "y", last_wins=problem.flag("select_last_index"))


ROUTES = best.routes(_search, lambda problem: True, split="split", whole="whole")
