"""`gc`."""

from wgslbench.locations import require_workspace
from wgslbench.store import plans
from wgslbench.store.files import PARTIAL_SUFFIX, lock_workspace
from wgslbench.store.workspace import Workspace


def collect() -> None:
    root = require_workspace()
    with lock_workspace(root):
        workspace = Workspace(root)
        devices = workspace.devices()
        wanted = set()
        for case in workspace.cases:
            summaries = [workspace.plan_path(case, device) for device in devices]
            wanted |= {workspace.templates_path(case, device) for device in devices}
            wanted |= {*summaries, *map(plans.programs_path, summaries)}
            wanted |= {workspace.reference_path(case), *workspace.input_paths(case).values()}
        rebuildable = [
            path for kind in ("inputs", "references", "plans") for path in (workspace.artifacts / kind).rglob("*")
        ]
        abandoned = [
            path for folder in ("artifacts", "reports") for path in (root / folder).rglob(f".*{PARTIAL_SUFFIX}*")
        ]
        stale = {path for path in (*rebuildable, *abandoned) if path.is_file()} - wanted
        freed = sum(path.stat().st_size for path in stale)
        for path in stale:
            path.unlink()
        for path in sorted(rebuildable, reverse=True):
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()
    print(f"Deleted {len(stale):,} stale files, {freed / 2**20:,.1f} MiB. Measurements were kept.")
