from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Reach, Route, ceil_div

from ..common.halves import with_halves
from ..common.sizes import VECTOR_BYTES, choose_count, copy_vector, workgroup_size
from . import costs
from .axes import WORD_BYTES, Axes, choose_vector_bytes
from .channels import channel_axes, plan_channels, suits_channels
from .tile import plan_tile

# The estimates of cost are seldom further off than this.
MAX_PROMISING_RATIO = 2

TUNABLES = {
    "WORKGROUP_SIZE": (64, 128, 256),
    "INNER_VEC4_ITEMS_PER_THREAD": (1, 2, 4),
    "INNER_VEC4_MIN_THREADS": (65536,),
    "TILE_BYTES": (),
    "VECTOR_BYTES": (),
}


def plan_runs(problem: Problem, device: Capabilities, point: Point) -> Plan:
    vectors = _in_whole_vectors(Axes.of(problem))
    threads = workgroup_size(point, device, 256)
    items = choose_count(point, "INNER_VEC4_ITEMS_PER_THREAD", VECTOR_BYTES // vectors.itemsize, 64)
    least_threads = point.choose("INNER_VEC4_MIN_THREADS", 65536)
    while items > 1 and ceil_div(vectors.size, items) < least_threads:
        items //= 2
    constants = {"RANK": vectors.rank, "WORKGROUP_SIZE": threads, "ITEMS": items, "VECTOR_BYTES": vectors.itemsize}
    return _plan_along_y("runs.wgsl", constants, vectors, threads * items, problem, device)


def plan_gather(problem: Problem, device: Capabilities, point: Point) -> Plan:
    axes = Axes.of(problem)
    threads = workgroup_size(point, device, costs.GATHER_THREADS)
    width = axes.width(choose_vector_bytes(point, costs.best_gather(axes.nominal(), device.profile).vector_bytes))
    constants = axes.gather_constants(width) | {"WORKGROUP_SIZE": threads}
    return _plan_along_y("gather.wgsl", constants, axes, threads * width, problem, device)


def _plan_along_y(
    shader: str, constants: dict[str, int], axes: Axes, block: int, problem: Problem, device: Capabilities
) -> Plan:
    """Each workgroup stores `block` neighbouring elements of y."""
    step = block * axes.itemsize // problem.inputs["x"].itemsize
    reach = dict.fromkeys(["x", "y"] if axes.rank == 1 else ["y"], Reach({"block": step}, step))
    dispatch = Dispatch(shader, {"block": ceil_div(axes.size, block)}, constants, reach, sizes=axes.sizes)
    return Plan([with_halves(dispatch, problem.inputs, device)])


def _in_whole_vectors(axes: Axes) -> Axes:
    """A plain copy may also overwrite the rest of its last word."""
    if axes.rank == 1 and not axes.varying:
        return axes.in_vectors(copy_vector(axes.extents[0], axes.itemsize))
    return axes.in_vectors(max(axes.alignment([0], axes.width(VECTOR_BYTES)), axes.per_word))


def _moves_axes(problem: Problem, device: Capabilities) -> bool:
    return Axes.of(problem).rank > 1


def _moves_whole_words(problem: Problem, device: Capabilities) -> bool:
    axes = Axes.of(problem)
    return axes.rank == 1 or (axes.keeps_innermost and axes.itemsize == WORD_BYTES)


def _has_long_runs(problem: Problem, device: Capabilities) -> bool:
    """Runs that are aligned only to words are faster gathered, since that stores whole vectors."""
    axes = Axes.of(problem).nominal()
    is_long = axes.extents[0] * axes.itemsize >= device.profile.sector_bytes
    return axes.rank == 1 or (is_long and _in_whole_vectors(axes).itemsize > WORD_BYTES)


def _gather_over_tile(problem: Problem, device: Capabilities) -> float:
    """The ratio of their estimated costs."""
    axes = Axes.of(problem).nominal()
    return costs.best_gather(axes, device.profile).cost / costs.best_tile(axes, device.profile).cost


ROUTES = [
    Route("runs", plan_runs, eligible=_moves_whole_words, preferred=_has_long_runs),
    Route(
        "channels",
        plan_channels,
        eligible=lambda problem, device: channel_axes(Axes.of(problem)) is not None,
        preferred=suits_channels,
    ),
    Route(
        "gather",
        plan_gather,
        eligible=_moves_axes,
        preferred=lambda problem, device: _gather_over_tile(problem, device) <= 1,
        promising=lambda problem, device: _gather_over_tile(problem, device) <= MAX_PROMISING_RATIO,
    ),
    Route("tile", plan_tile, eligible=_moves_axes),
]
