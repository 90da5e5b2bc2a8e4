"""A device's identity and capabilities. They are stored, so that planning needs no GPU."""

from dataclasses import asdict, dataclass
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.store.files import digest, read_json, slug, write_json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class DeviceInfo:
    adapter: str
    backend: str
    driver: str
    wgpu: str
    software: bool
    timestamps: bool
    capabilities: Capabilities
    restrictions: str = ""
    """What was switched off on request, as in `--config without=...`."""

    @property
    def label(self) -> str:
        """The `device` column. Whatever makes figures incomparable shows in it."""
        notes = [self.backend, self.driver, f"wgpu {self.wgpu}", self.restrictions and f"without {self.restrictions}"]
        return f"{'software: ' if self.software else ''}{self.adapter} [{', '.join(filter(None, notes))}]"

    @property
    def key(self) -> str:
        return digest(asdict(self))

    @property
    def folder(self) -> str:
        return f"{slug(self.adapter)[:24]}-{self.key}"

    def save(self, path: Path) -> None:
        write_json(path, {"version": FORMAT_VERSION, **asdict(self)})

    @staticmethod
    def load(path: Path) -> "DeviceInfo | None":
        if not (stored := read_json(path)):
            return None
        del stored["version"]
        return DeviceInfo(**stored | {"capabilities": Capabilities(**stored["capabilities"])})


def choose_device(labels: set[str], text: str) -> str:
    """The one label that is `text` or contains it."""
    if not labels:
        raise UserError("there are no current results: run snakemake --cores 1 reports/smoke.html")
    matches = [label for label in labels if label == text] or [
        label for label in labels if text.lower() in label.lower()
    ]
    if len(matches) != 1:
        raise UserError(f"pick one device with --device TEXT. These have results: {'; '.join(sorted(labels))}")
    return matches[0]
