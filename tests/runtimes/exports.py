"""Write exports, and run JavaScript against them in Dawn."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

from wgslbench.commands.shipping import Winner
from wgslbench.dawn.install import find_dawn
from wgslbench.gpu import lavapipe
from wgslbench.gpu.device import open_device
from wgslbench.kernel import Capabilities
from wgslbench.kernel.points import default_program
from wgslbench.store.devices import DeviceInfo

from tests.runtimes.programs import PROBLEM
from tests.support import LARGE_GPU, library, problem_of

CARD = DeviceInfo("Card", "Vulkan", "580", "wgpu", "0.33.0", False, True, LARGE_GPU)


def winner(program, case="a", device=CARD, problem=PROBLEM, time_us=5.0, **fields):
    return Winner(device, "My_Op", "my_op", case, problem, {"N": 1}, time_us, program, **fields)


def shipped_winner(op, inputs, attrs, capabilities=Capabilities()):  # noqa: B008
    kernel = library().find(op)
    problem = problem_of(kernel, inputs, attrs)
    program = default_program(kernel, problem, capabilities)
    return Winner(CARD, kernel.op.name, kernel.folder, "one", problem, {}, None, program, kernel.op.attrs)


@cache
def _driver():
    return lavapipe.environment() if "llvmpipe" in open_device(runtime="dawn").info.adapter else {}


def run_script(folder, body):
    """What the body of an async function returns, with everything of app.mjs in scope."""
    dawn = find_dawn()
    done = subprocess.run(
        [dawn.node, Path(__file__).with_name("app.mjs"), dawn.package, folder, body],
        env=os.environ | _driver(),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
