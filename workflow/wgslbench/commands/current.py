"""The workspace's results as they are now, for the commands that cannot go by the database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from wgslbench.dawn.compiler import Compiler
from wgslbench.locations import require_workspace
from wgslbench.stages.builder import Builder
from wgslbench.stages.finder import Finder
from wgslbench.stages.validator import Validator
from wgslbench.store.files import lock_workspace
from wgslbench.store.workspace import Workspace
from wgslbench.worker.pool import WorkerPool


@contextmanager
def open_finder() -> Iterator[Finder]:
    root = require_workspace()
    with lock_workspace(root), closing(WorkerPool(shows_output=True)) as workers, closing(Compiler()) as compiler:
        workspace = Workspace(root)
        workspace.listing.require_sound()
        yield Finder(Builder(workspace, workers), Validator(workspace.artifacts, compiler))
