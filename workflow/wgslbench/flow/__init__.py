"""What the rules call."""

import gc
import os
import sys
from typing import TYPE_CHECKING, Any, NoReturn

from wgslbench.errors import UserError
from wgslbench.worker.pool import WorkerPool

if TYPE_CHECKING:
    from wgslbench.flow.session import Session


def start(workflow: Any, config: dict[str, Any]) -> "Session":
    # Arrow's own allocator keeps what it frees, and another process needs that memory next.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # The latter run users' code, so what they print is shown.
    gpu, workers = WorkerPool(), WorkerPool(shows_output=True)
    if workflow.is_main_process:
        # They import what they need while this process does.
        gpu.start("wgslbench.gpu.jobs")
        workers.start("wgslbench.stages.tasks")
    # Imports and plans make many objects and little garbage. Searching them often would slow every run.
    gc.freeze()
    gc.set_threshold(100_000)
    from wgslbench.flow.session import Session

    try:
        return Session(workflow, config, gpu, workers)
    except UserError as error:
        sys.exit(f"error: {error}")


def open_session(*_: object) -> NoReturn:
    """What the Snakefile of a workspace from 0.1 or 0.2 calls."""
    sys.exit("error: this workspace has the rules of an earlier wgslbench: run `wgslbench upgrade`")
