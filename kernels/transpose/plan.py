from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Reach, Route, ceil_div

from ..common.sizes import SECTOR_BYTES, VECTOR_BYTES, choose_count, copy_vector, workgroup_size
from .axes import merged_axes
from .tile import plan_tile

TUNABLES = {
    "WORKGROUP_SIZE": (64, 128, 256),
    "INNER_VEC4_ITEMS_PER_THREAD": (1, 2, 4),
    "INNER_VEC4_MIN_THREADS": (65536,),
    "TILE_BYTES": (),
}


def plan_runs(problem: Problem, device: Capabilities, point: Point) -> Plan:
    x, (run, *others) = problem.inputs["x"], merged_axes(problem)
    # Only a plain copy has a run that ends inside a word.
    vector = copy_vector(run.extent, x.itemsize)
    count = ceil_div(x.size, vector)
    threads = workgroup_size(point, device, 256)
    items = choose_count(point, "INNER_VEC4_ITEMS_PER_THREAD", VECTOR_BYTES // (vector * x.itemsize), 64)
    least_threads = point.choose("INNER_VEC4_MIN_THREADS", 65536)
    while items > 1 and ceil_div(count, items) < least_threads:
        items //= 2
    axes = [(ceil_div(run.extent, vector), 1), *((axis.extent, axis.source_stride // vector) for axis in others)]
    constants = {"WORKGROUP_SIZE": threads, "ITEMS": items, "VECTOR": vector, "COUNT": count, "axes": axes}
    block = Reach({"block": threads * items * vector}, threads * items * vector)
    reach = {"y": block} if others else {"x": block, "y": block}
    return Plan([Dispatch("runs.wgsl", {"block": ceil_div(count, threads * items)}, constants, reach)])


def _moves_whole_words(problem: Problem, device: Capabilities) -> bool:
    x, (run, *others) = problem.inputs["x"], merged_axes(problem)
    return not others or (
        run.source_stride == 1 and run.extent * x.itemsize % 4 == 0 and x.nbytes <= device.max_binding_bytes
    )


def _has_long_runs(problem: Problem, device: Capabilities) -> bool:
    run, *others = merged_axes(problem)
    return not others or run.extent * problem.inputs["x"].itemsize >= SECTOR_BYTES


ROUTES = [
    Route("runs", plan_runs, eligible=_moves_whole_words, preferred=_has_long_runs),
    Route("tile", plan_tile, eligible=lambda problem, device: len(merged_axes(problem)) > 1),
]
