from wgslbench.kernel import Capabilities, Problem, Route

from ..common import best
from ..common.rows import Rows
from . import count, rounds, sort, threshold

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), "CHUNKS": (), "GROUPS": ()}


def _search(problem: Problem) -> best.Search:
    dtype = problem.inputs["x"].dtype
    return best.Search(Rows.of(problem), dtype, "indices", with_values=True, smallest=not problem.flag("largest"))


def _is_worth_sorting(problem: Problem, device: Capabilities) -> bool:
    k = problem.attrs["k"]
    return bool(k > 32 or (k > 1 and Rows.of(problem).length > threshold.MAX_LENGTH))


ROUTES = [
    *best.routes(_search, lambda problem: problem.attrs["k"] == 1, split="top1_split", whole="top1"),
    Route("rounds", rounds.plan, rounds.is_eligible, rounds.is_preferred),
    Route("count", count.plan, count.is_eligible, count.is_preferred),
    Route("threshold", threshold.plan, threshold.is_eligible, threshold.is_preferred),
    Route("sort", sort.plan, _is_worth_sorting),
]
