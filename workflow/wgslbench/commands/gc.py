"""`gc`."""

from wgslbench.commands.current import open_finder
from wgslbench.stages.builder import Effort
from wgslbench.stages.values import Contract
from wgslbench.store import blobs
from wgslbench.store.files import PARTIAL_SUFFIX

_REBUILDABLE = (
    "baselines",
    "debug",
    *blobs.FOLDERS,
    *(f"cache/{stage}" for stage in ("contract", "buckets", "plans", "inputs", "reference", "dawn")),
)


def collect() -> None:
    with open_finder() as finder:
        builder, workspace, root = finder.builder, finder.builder.workspace, finder.builder.workspace.root
        # Looking a result up notes the files that it rests on.
        current = list(finder.current(Effort.TRY))
        for case in workspace.listing.cases:
            if isinstance(contract := builder.contract(case, Effort.TRY), Contract):
                builder.data(case, contract, Effort.LOOK)
        wanted = {
            *map(workspace.cache.path, builder.keys),
            *(workspace.artifacts / name for name in workspace.blobs.seen),
        }
        wanted |= {finder.validator.path(results.plans) for results in current if results.plans}
        rebuildable = [path for folder in _REBUILDABLE for path in (workspace.artifacts / folder).rglob("*")]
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
