"""A device's identity and capabilities. They are stored, so that planning needs no GPU."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from wgslbench.errors import UserError
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.profile import Profile
from wgslbench.store.files import digest, read_json, slug, write_json

FORMAT_VERSION = 2
RUNTIMES = ("wgpu", "dawn", "browser")
RESTRICTIONS = ("subgroups", "f16", "limits", "timestamps")
# Stored results lie under a key made of these, so the list is fixed. The adapter and its driver imply the others.
_KEYED_CAPABILITIES = (
    *("subgroups", "shader_f16", "max_invocations", "max_workgroup_bytes"),
    *("max_workgroups", "max_storage_buffers", "max_binding_bytes", "max_buffer_bytes"),
)


@dataclass(frozen=True)
class DeviceInfo:
    adapter: str
    backend: str
    driver: str
    runtime: str
    """One of RUNTIMES."""
    runtime_version: str
    software: bool
    timestamps: bool
    capabilities: Capabilities
    restrictions: str = ""
    """What was switched off, as in `--config without=...`."""

    @property
    def label(self) -> str:
        """The `device` column. Whatever makes figures incomparable shows in it."""
        runtime = f"{self.runtime} {self.runtime_version}"
        notes = [self.backend, self.driver, runtime, self.restrictions and f"without {self.restrictions}"]
        return f"{'software: ' if self.software else ''}{self.adapter} [{', '.join(filter(None, notes))}]"

    @property
    def key(self) -> str:
        fields = asdict(self)
        runtime, version = fields.pop("runtime"), fields.pop("runtime_version")
        capabilities = {name: fields["capabilities"][name] for name in _KEYED_CAPABILITIES}
        return digest(fields | {runtime: version, "capabilities": capabilities})

    @property
    def folder(self) -> str:
        return f"{slug(self.adapter)[:24]}-{self.key}"

    @property
    def row(self) -> dict[str, Any]:
        """For the table `devices`."""
        return vars(self) | {
            "device": self.label,
            "wgpu": self.runtime_version if self.runtime == "wgpu" else None,
            "capabilities": json.dumps(self._stored_capabilities),
        }

    @property
    def _stored_capabilities(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self.capabilities).items() if name != "profile"}

    def for_planners(self, profile: str = "") -> Capabilities:
        """With the name of a tuning profile, or else the one for this adapter."""
        return replace(self.capabilities, profile=Profile(profile, self.adapter, self.software))

    def without(self, words: Collection[str]) -> "DeviceInfo":
        """`words` may hold "subgroups", "f16", "timestamps" and "limits", which stands for WebGPU's defaults."""
        own = self.capabilities
        ceiling = (Capabilities() if "limits" in words else own).limits
        capabilities = replace(
            Capabilities.of((), {name: min(value, ceiling[name]) for name, value in own.limits.items()}),
            subgroups=own.subgroups and "subgroups" not in words,
            shader_f16=own.shader_f16 and "f16" not in words,
        )
        return replace(
            self,
            timestamps=self.timestamps and "timestamps" not in words,
            capabilities=capabilities,
            restrictions="+".join(sorted({*words, *filter(None, self.restrictions.split("+"))})),
        )

    def save(self, path: Path) -> None:
        write_json(path, {"version": FORMAT_VERSION, **vars(self), "capabilities": self._stored_capabilities})

    @staticmethod
    def load(path: Path) -> "DeviceInfo | None":
        """None if the file is absent or damaged: the next run on that device writes it again."""
        try:
            stored = read_json(path)
            if (version := stored.pop("version")) not in (1, FORMAT_VERSION):
                return None
            if version == 1:
                stored |= {"runtime": "wgpu", "runtime_version": stored.pop("wgpu")}
            capabilities = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in stored["capabilities"].items()
            }
            return DeviceInfo(**stored | {"capabilities": Capabilities(**capabilities)})  # type: ignore[arg-type]
        except (AttributeError, KeyError, TypeError):
            return None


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
