"""How near does a search of 100 points come to the best of all? One exhaustive run, with the searches replayed on it.

To replay a table of times again, which needs no GPU: python -m benchmarks.search times.json
"""

import json
import shutil
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from wgslbench import search
from wgslbench.commands.figures import table
from wgslbench.gpu.device import Device, open_device
from wgslbench.gpu.executor import Runnable, allocate
from wgslbench.gpu.timing import timer_for
from wgslbench.kernel import Capabilities
from wgslbench.kernel.check import judge
from wgslbench.kernel.dtypes import from_bytes
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import Planner
from wgslbench.spec.cases import Case, resolve
from wgslbench.spec.data import expected_outputs
from wgslbench.spec.listing import list_cases

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples" / "matmul"
BUDGET, SEEDS, NEAR = 100, 5, 1.05
RANDOM_SEARCHES = 1000
# Points that are compiled together and then timed in turn.
CHUNK = 48


def matmul(folder: Path) -> str:
    """Leaves the table in `times.json`."""
    shutil.copytree(EXAMPLES, folder)
    device, case = open_device(), _case(folder)
    record = {"device": device.info.label, "capabilities": json.loads(device.info.row["capabilities"])}
    (folder / "times.json").write_text(json.dumps(record | {"times_us": _time_every_point(device, case)}))
    return replay(folder / "times.json")


def _case(workspace: Path) -> Case:
    (listed,) = list_cases(workspace).cases
    return resolve(listed, Library(workspace).kernels[listed.folder])


def _time_every_point(device: Device, case: Case) -> dict[str, float]:
    """Each is checked first, and a wrong one ends the run."""
    planner, timer = Planner(case.kernel, case.problem, device.info.capabilities, case.space), timer_for(device)
    inputs = {name: recipe.array() for name, recipe in case.recipes.items()}
    expected, product = expected_outputs(case, inputs), case.problem.outputs["c"]
    points, start = list(planner.grid.points(planner.grid.legal)), time.monotonic()
    times: dict[str, float] = {}
    right: set[bytes] = set()
    with ExitStack() as owner:
        buffers = allocate(device, case.problem.inputs | case.problem.outputs, owner)
        for name, array in inputs.items():
            device.write(buffers[name], [array])
        for first in range(0, len(points), CHUNK):
            planned = [planner.plan(values) for values in points[first : first + CHUNK]]
            programs = {json.dumps(point.values): point.program or sys.exit(point.message) for point in planned}
            device.compile_ahead([step for program in programs.values() for step in program.steps])
            runnables = {point: Runnable(device, program, buffers) for point, program in programs.items()}
            estimates = {}
            for point, runnable in runnables.items():
                device.fill(buffers["c"], 0xFF)
                estimates[runnable] = timer.once(runnable)
                data = device.read_all(buffers["c"], product.nbytes)
                if (digest := xxhash.xxh3_128_digest(data.data)) not in right:
                    if fault := judge(
                        case.kernel.check, case.problem, {"c": from_bytes(data, product)}, expected
                    ).fault:
                        sys.exit(f"{point}: {fault}")
                    right.add(digest)
            series = timer.sample(estimates)
            times |= {point: series[runnable].median for point, runnable in runnables.items()}
            print(f"{len(times)} of {len(points)} points in {time.monotonic() - start:.0f} s", file=sys.stderr)
    return times


def replay(file: Path) -> str:
    record, case = json.loads(file.read_text()), _case(EXAMPLES)
    times: dict[str, float] = record["times_us"]
    planner = Planner(case.kernel, case.problem, Capabilities(**record["capabilities"]), case.space)
    every, (default,) = np.array(list(times.values())), planner.defaults()
    best, default_us = every.min(), times[json.dumps(default.values)]

    def searched(seed: int) -> float:
        tried: list[tuple[Any, float]] = [(default.values, default_us)]
        while len(tried) < BUDGET:
            points = search.propose(planner.grid, tried, min(search.BATCH, BUDGET - len(tried)), seed)
            tried += [(values, times[json.dumps(values)]) for values in points]
        return min(time_us for _, time_us in tried)

    def at_random(seed: int) -> float:
        return float(min(default_us, np.random.default_rng(seed).choice(every, BUDGET - 1, replace=False).min()))

    def row(title: str, found: list[float]) -> tuple[str, ...]:
        ratios = [time_us / best for time_us in found]
        near = f"{sum(ratio <= NEAR for ratio in ratios):,} of {len(ratios):,}"
        return title, f"{statistics.median(ratios):.3f}", f"{max(ratios):.3f}", near

    rows = [
        row(f"`budget={BUDGET}`", [searched(seed) for seed in range(SEEDS)]),
        row(f"{BUDGET} points at random", [at_random(seed) for seed in range(RANDOM_SEARCHES)]),
    ]
    summary = (
        f"On {record['device']}, `{case.name}` has {len(times):,} legal points, {(every <= NEAR * best).sum()} of them"
        f" within {NEAR - 1:.0%} of the best. That takes {best:,.1f} µs, which is {(case.flops or 0) / best / 1e3:,.0f}"
        f" GFLOP/s. The default point takes {default_us / best:.2f} times as long, and the median point"
        f" {np.median(every) / best:.2f} times."
    )
    header = ["Search", "Time over the best: median", "Worst", f"Seeds within {NEAR - 1:.0%}"]
    return f"{summary}\n\n{table(header, rows)}"


if __name__ == "__main__":
    print(replay(Path(sys.argv[1])))
