from wgslbench.kernel import Dispatch, Plan, Route, ceil_div

TUNABLES = {
    "THREADS_X": (4, 8, 16, 32),
    "THREADS_Y": (4, 8, 16, 32),
    "ROWS": (1, 2, 4, 8, 16),
    "VECTORS": (1, 2, 4),
    "TILE_K": (8, 16, 32, 64),
    "ROW_ORDER": ("blocked", "interleaved"),
    "PADDED": (False, True),
}
DEFAULTS = {"THREADS_X": 16, "THREADS_Y": 16, "ROWS": 4, "VECTORS": 1, "TILE_K": 16}


def tiles_fit(THREADS_X, THREADS_Y, ROWS, VECTORS, TILE_K, PADDED, device):
    floats = THREADS_Y * ROWS * (TILE_K + 4 * PADDED) + TILE_K * THREADS_X * VECTORS * 4
    return 4 * floats <= device.max_workgroup_bytes


CONSTRAINTS = [
    "32 <= THREADS_X * THREADS_Y <= min(device.max_invocations, 512)",
    # More sums than this do not fit in a thread's registers.
    "ROWS * VECTORS <= 16",
    tiles_fit,
]


def plan(problem, device, point):
    (m, k), n = problem.inputs["a"].shape, problem.inputs["b"].shape[1]
    sizes = {name: point.choose(name, default) for name, default in DEFAULTS.items()}
    variants = {
        "INTERLEAVED": point.choose("ROW_ORDER", "blocked") == "interleaved",
        "PADDED": point.choose("PADDED", False),
    }
    dispatch = Dispatch(
        "matmul.wgsl",
        constants=sizes | variants,
        workgroups=(
            ceil_div(n // 4, sizes["THREADS_X"] * sizes["VECTORS"]),
            ceil_div(m, sizes["THREADS_Y"] * sizes["ROWS"]),
        ),
        uniforms={"shape": {"rows": m, "depth": k // 4, "columns": n // 4}},
    )
    return Plan([dispatch])


ROUTES = [Route("tiled", plan)]
