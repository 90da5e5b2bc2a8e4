"""A workspace as one run sees it."""

import uuid
from functools import cache, cached_property
from pathlib import Path

from wgslbench.locations import PACKAGE
from wgslbench.spec.listing import ListedCase, list_cases
from wgslbench.store.blobs import Blobs
from wgslbench.store.cache import Cache
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import checksum, digest, set_aside, slug
from wgslbench.store.history import History
from wgslbench.store.reads import Context, Snapshot

# These only show results, so no result depends on them.
_PRESENTATION = {"report", "commands", "cli.py", "starter"}


@cache
def harness_digest(with_presentation: bool = False) -> str:
    """Of the package's own files."""
    parts = [path for path in PACKAGE.iterdir() if with_presentation or path.name not in _PRESENTATION]
    files = sorted(file for part in parts for file in (part, *part.rglob("*")) if file.suffix not in ("", ".pyc"))
    return digest([checksum(file.read_bytes()) for file in files if file.is_file()])


class Workspace:
    def __init__(self, root: Path, run: str | None = None) -> None:
        self.root = root
        self.artifacts = root / "artifacts"
        self.database = self.artifacts / "results.duckdb"
        self.context = Context.of(root, run or uuid.uuid4().hex)
        self.snapshot = Snapshot(self.context)
        self.cache = Cache(self.artifacts / "cache", self.snapshot)
        self.blobs = Blobs(self.artifacts)
        self.listing = list_cases(root)

    @cached_property
    def history(self) -> History:
        return History(self.artifacts)

    def devices(self) -> list[DeviceInfo]:
        """Every device that has been used here."""
        devices = []
        for path in sorted((self.artifacts / "devices").glob("[!.]*.json")):
            # The name ends in the device's key, so it tells if the file is as it was written.
            if (device := DeviceInfo.load(path)) and device.folder == path.stem:
                devices.append(device)
            else:
                set_aside(path, self.artifacts)
        return devices

    def register(self, device: DeviceInfo) -> None:
        if device not in self.devices():
            device.save(self.artifacts / "devices" / f"{device.folder}.json")

    def record_folder(self, case: ListedCase, device: DeviceInfo, peer: str | None = None) -> Path:
        """Where the case's measurements are."""
        top = self.artifacts / "peers" / device.folder / peer if peer else self.artifacts / "results" / device.folder
        return top / case.folder / slug(case.name)
