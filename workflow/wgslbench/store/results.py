"""Find the measurements that are valid for the workspace as it is now."""

from dataclasses import dataclass
from pathlib import Path

from wgslbench import catalog
from wgslbench.spec.cases import Case
from wgslbench.store import measurements
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import Attempt
from wgslbench.store.workspace import Workspace


@dataclass(frozen=True)
class Subject:
    """A case on a device: our kernels, or a peer's."""

    case: Case
    device: DeviceInfo
    peer: str | None = None

    def folder(self, workspace: Workspace) -> Path:
        if self.peer:
            return workspace.peer_folder(self.case, self.device, self.peer)
        return workspace.results_folder(self.case, self.device)

    def key(self, workspace: Workspace) -> str:
        if self.peer:
            return workspace.peer_key(self.case, self.device, catalog.PEERS[self.peer].versions or "")
        return workspace.result_key(self.case, self.device)

    def latest(self, workspace: Workspace) -> Attempt | None:
        # Without a folder there is nothing to find, and the case need not be planned.
        folder = self.folder(workspace)
        return measurements.latest(folder, self.key(workspace)) if folder.is_dir() else None

    def next_path(self, workspace: Workspace) -> Path:
        return measurements.next_path(self.folder(workspace), self.key(workspace))


def current_attempts(workspace: Workspace) -> dict[Subject, Attempt]:
    """For every device and case, whichever preset measured it."""
    subjects = [
        Subject(case, device, peer)
        for device in workspace.devices()
        for peer in (None, *catalog.PEERS)
        if peer is None or (workspace.artifacts / "peers" / device.folder / peer).is_dir()
        for case in workspace.cases
    ]
    return {subject: attempt for subject in subjects if (attempt := subject.latest(workspace))}


def all_files(workspace: Workspace) -> list[Path]:
    """Every measurement ever made, stale and damaged ones included."""
    return sorted(path for kind in ("results", "peers") for path in (workspace.artifacts / kind).rglob("*.parquet"))
