from wgslbench.kernel import Dispatch, Plan, Route, ceil_div

TUNABLES = {"WORKGROUP_SIZE": (64, 128, 256)}


def plan(problem, device, point):
    threads, count = point.choose("WORKGROUP_SIZE", 256), problem.inputs["x"].size
    constants = {"WORKGROUP_SIZE": threads, "COUNT": count}
    return Plan([Dispatch("double.wgsl", {"block": ceil_div(count, threads)}, constants)])


ROUTES = [Route("elementwise", plan)]
