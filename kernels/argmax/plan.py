from wgslbench.kernel import Problem, Route

from ..common import best
from ..common.lines import Lines

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256), **dict.fromkeys(best.TUNABLES, ())}


def _search(problem: Problem) -> best.Search:
    return best.Search(
        Lines.of(problem), problem.inputs["x"].dtype, "y", last_wins=problem.flag("select_last_index")
    )


ROUTES = [
    Route(
        "split",
        lambda problem, device, point: _search(problem).split(device, point),
        eligible=lambda problem, device: best.can_split(Lines.of(problem)),
        preferred=lambda problem, device: best.should_split(Lines.of(problem)),
    ),
    Route("whole", lambda problem, device, point: _search(problem).whole(device, point)),
]
