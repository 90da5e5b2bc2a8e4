"""The kernels' speed: on the main suite, on real models' shapes, on drawn shapes, and on unfriendly data."""

import os
from itertools import islice
from pathlib import Path

from wgslbench.commands.figures import table

from benchmarks.shapes import SAMPLERS, Dice, unfriendly
from benchmarks.workspace import Workspace

PEERS = "peers=torch,ort"
SHAPES_PER_OP = 20
DEFAULT_PLANS = "budget=1"
# Each case of the suite `models` is tagged `tuned` or `untuned`.
HALVES = """
    WITH models AS (
        SELECT comparison.*, if(json_contains(spec -> 'tags', '"untuned"'), 'Untuned', 'Tuned') AS half
        FROM comparison JOIN cases USING (op, case_name)
        WHERE comparison.suite = 'models'
    )
"""
# Enough to show what tuning gains over the default plans.
ONE_POINT = {"WORKGROUP_SIZE": [256]}


def main_suite(folder: Path) -> str:
    workspace = Workspace(folder)
    workspace.run("all", "suite=main", f"{PEERS},flashinfer")
    return workspace.figures("main")


def models(folder: Path) -> str:
    """Only the untuned half shows what the planners do on shapes that they were not fitted to."""
    workspace = Workspace(folder)
    workspace.run("all", "suite=models", PEERS, DEFAULT_PLANS)
    means = workspace.rows(f"""{HALVES}
        SELECT half, coalesce(op, 'All'), count(time_us), geomean(over_copy), max(over_copy), geomean(speedup)
        FROM models GROUP BY half, ROLLUP (op) ORDER BY half DESC, grouping(op), op
    """)
    worst = workspace.rows(f"""{HALVES}
        SELECT op, case_name, half, route, time_us, copy_us, over_copy FROM models
        QUALIFY row_number() OVER (PARTITION BY op ORDER BY over_copy DESC) <= 3 ORDER BY op, over_copy DESC
    """)
    return "\n\n".join(
        [
            f"Default plans on {workspace.device()}.",
            table(["Half", "Op", "Cases", "Default / copy", "Worst", "Best peer / default"], means),
            "### Furthest from the copy",
            table(["Op", "Case", "Half", "Route", "Time, µs", "Copy, µs", "Ratio"], worst),
        ]
    )


def new_shapes(folder: Path) -> str:
    """After tuning a planner on these shapes, set SEED to draw others."""
    workspace, seed = Workspace(folder), int(os.environ.get("SEED", 2029))
    for op, sampler in SAMPLERS.items():
        workspace.write_cases(f"drawn/{op}.json", islice(sampler(Dice(seed)), SHAPES_PER_OP), tunableSpace=ONE_POINT)
    workspace.run("all", "suite=drawn", PEERS)
    return f"Seed {seed}. {workspace.figures('drawn').partition('### Cases where a peer wins')[0]}"


def unfriendly_data(folder: Path) -> str:
    workspace = Workspace(folder)
    for op in ("topk", "scatter_elements"):
        cases = list(islice(SAMPLERS[op](Dice(0)), 12))
        variants = [variant for case in cases for variant in (case, *unfriendly(op, case))]
        workspace.write_cases(f"unfriendly/{op}.json", variants)
    workspace.run("all", "suite=unfriendly", DEFAULT_PLANS)
    rows = workspace.rows("""
        SELECT hard.op, split_part(hard.case_name, '/', 2), count(*),
            geomean(hard.default_us / easy.default_us), max(hard.default_us / easy.default_us)
        FROM comparison hard JOIN comparison easy ON hard.case_name LIKE easy.case_name || '/%'
        GROUP BY ALL ORDER BY ALL
    """)
    return f"On {workspace.device()}.\n\n" + table(["Op", "Data", "Shapes", "Time / random data's", "Worst"], rows)
