"""The kernels' speed: on the main suite, on shapes that nobody tuned for, and on unfriendly data."""

import os
from itertools import islice
from pathlib import Path

from wgslbench.commands.figures import table

from benchmarks.shapes import SAMPLERS, Dice, unfriendly
from benchmarks.workspace import Workspace

PEERS = "peers=torch,ort"
SHAPES_PER_OP = 20
# These benchmarks report default plans, so one more point is enough.
ONE_POINT = {"WORKGROUP_SIZE": [256]}


def main_suite(folder: Path) -> str:
    workspace = Workspace(folder)
    workspace.run("all", "suite=main", PEERS)
    return workspace.figures("main")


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
        workspace.write_cases(f"unfriendly/{op}.json", variants, tunableSpace=ONE_POINT)
    workspace.run("all", "suite=unfriendly")
    rows = workspace.rows("""
        SELECT hard.op, split_part(hard.case_name, '/', 2), count(*),
            geomean(hard.default_us / easy.default_us), max(hard.default_us / easy.default_us)
        FROM comparison hard JOIN comparison easy ON hard.case_name LIKE easy.case_name || '/%'
        GROUP BY ALL ORDER BY ALL
    """)
    return f"On {workspace.device()}.\n\n" + table(["Op", "Data", "Shapes", "Time / random data's", "Worst"], rows)
