"""What is fast on a card, as data. WebGPU reveals none of it, so it lies in `kernels/profiles/<name>/`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from wgslbench.errors import UserError, unknown

DEFAULT = "default"
_SHARED = "device"


@dataclass(frozen=True)
class Profile:
    """Its figures are attributes, such as `profile.cores`. They may order and prune plans, and never forbid one."""

    name: str = ""
    """Before loading, the one that the user chose, if any."""
    adapter: str = ""
    is_software: bool = False
    is_measured: bool = False
    """Whether the figures are this adapter's own."""
    figures: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key == "figures":
            raise AttributeError(key)
        if key not in self.figures:
            raise AttributeError(f"kernels/profiles/{self.name}: {unknown('figure', key, self.figures)}")
        return self.figures[key]


def profile_names(kernels: Path) -> list[str]:
    return sorted(file.parent.name for file in kernels.glob(f"profiles/*/{_SHARED}.toml"))


def load_profile(kernels: Path, op_folder: str, wanted: Profile) -> Profile:
    """The chosen profile, or else the one whose `adapters` name this adapter, over the default one's figures."""
    names = profile_names(kernels)
    if wanted.name and wanted.name not in names:
        raise UserError(f"--config profile: {unknown('profile', wanted.name, names)}")
    fitting = [name for name in names if _fits(kernels, name, wanted.adapter)]
    name = wanted.name or min(fitting, key=lambda name: name == DEFAULT, default=DEFAULT)
    defaults = _read(kernels, DEFAULT, _SHARED) | _read(kernels, DEFAULT, op_folder)
    figures = dict(defaults)
    for stem in (_SHARED, op_folder) if name != DEFAULT else ():
        for key, value in _read(kernels, name, stem).items():
            if defaults and (cause := _misfit(key, value, defaults)):
                raise UserError(f"kernels/profiles/{name}/{stem}.toml: {cause}")
            figures[key] = value
    return replace(wanted, name=name, is_measured=name in fitting, figures=figures)


def _misfit(key: str, value: Any, defaults: Mapping[str, Any]) -> str | None:
    if key not in defaults:
        return None if key == "adapters" else unknown("figure", key, defaults)
    is_alike = type(value) is type(defaults[key]) or (type(value), type(defaults[key])) == (int, float)
    return None if is_alike else f"{key}: {value!r} is not of the same type as the default, {defaults[key]!r}"


def _fits(kernels: Path, name: str, adapter: str) -> bool:
    parts = _read(kernels, name, _SHARED).get("adapters", [])
    if not isinstance(parts, list) or not all(isinstance(part, str) and part for part in parts):
        raise UserError(f"kernels/profiles/{name}/{_SHARED}.toml: adapters must be a list of names")
    return any(part.lower() in adapter.lower() for part in parts)


def _read(kernels: Path, name: str, stem: str) -> dict[str, Any]:
    file = f"profiles/{name}/{stem}.toml"
    try:
        return tomllib.loads((kernels / file).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise UserError(f"kernels/{file}: {error}") from error
