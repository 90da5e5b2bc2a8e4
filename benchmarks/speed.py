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


def main_suite(folder: Path) -> str:
    workspace = Workspace(folder)
    workspace.run("all", "suite=main", f"{PEERS},flashinfer")
    return workspace.figures("main")


def models(folder: Path) -> str:
    """Only the untuned half shows what the planners do on shapes that they were not fitted to."""
    workspace = Workspace(folder)
    workspace.run("all", "suite=models", DEFAULT_PLANS)
    untuned = workspace.rows(f"{HALVES} SELECT case_name FROM models WHERE half = 'Untuned'")
    workspace.run("all", "suite=models", DEFAULT_PLANS, PEERS, f"cases={','.join(name for (name,) in untuned)}")
    selections = {half: f"{HALVES} FROM models WHERE half = '{half}'" for half in ("Untuned", "Tuned")}
    halves = [f"### {half}\n\n{_default_plans(workspace, selection)}" for half, selection in selections.items()]
    return "\n\n".join([f"Default plans on {workspace.device()}.", *halves])


def new_shapes(folder: Path) -> str:
    """After tuning a planner on these shapes, set SEED to draw others."""
    workspace, seed = Workspace(folder), int(os.environ.get("SEED", 2031))
    for op, sampler in SAMPLERS.items():
        workspace.write_cases(f"drawn/{op}.json", islice(sampler(Dice(seed)), SHAPES_PER_OP))
    workspace.run("all", "suite=drawn", DEFAULT_PLANS)
    return f"Default plans for seed {seed}, on {workspace.device()}.\n\n{_default_plans(workspace, 'FROM comparison')}"


def _default_plans(workspace: Workspace, selection: str) -> str:
    """`selection` is a query for rows of `comparison`."""
    rows = workspace.rows(f"""
        SELECT coalesce(op, 'All'), count(time_us), geomean(over_copy), geomean(speedup), max(over_copy),
            arg_max(case_name, over_copy)
        FROM ({selection}) GROUP BY ROLLUP (op) ORDER BY grouping(op), op
    """)
    return table(["Op", "Cases", "Time / copy", "Best peer / time", "Worst", "Its case"], rows)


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
