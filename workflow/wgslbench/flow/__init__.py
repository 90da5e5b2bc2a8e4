"""What the Snakefile calls."""

import gc
import os
import sys
from typing import TYPE_CHECKING, Any

from wgslbench.errors import UserError
from wgslbench.worker.pool import WorkerSlot

if TYPE_CHECKING:
    from wgslbench.flow.session import Session


def open_session(workflow: Any, config: dict[str, Any]) -> "Session":
    # The worker imports wgpu while this process imports the rest.
    worker = WorkerSlot()
    if workflow.is_main_process:
        worker.start("wgslbench.gpu.jobs")
    # Imports and plans make many objects and little garbage. Searching them often would slow every run.
    gc.freeze()
    gc.set_threshold(100_000)
    # Arrow's own allocator keeps what it frees, and the worker needs that memory next.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from wgslbench.flow.session import Session

    try:
        return Session(workflow, config, worker)
    except UserError as error:
        sys.exit(f"error: {error}")
