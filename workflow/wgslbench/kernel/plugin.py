"""Load the folders under `kernels/`."""

import importlib
import itertools
import sys
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from wgslbench.errors import UserError, describe, unknown
from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.check import Verdict, compare_all
from wgslbench.kernel.op import Op, Problem, Tensors
from wgslbench.kernel.plan import Route, Value
from wgslbench.kernel.profile import Profile, load_profile
from wgslbench.kernel.render import Renderer

_IMPORTING = threading.RLock()
_LIBRARY_NUMBERS = itertools.count()


def plain_name(op: str) -> str:
    return op.rpartition(".")[2].replace("_", "").lower()


def op_folders(workspace: Path) -> list[str]:
    return sorted(file.parent.name for file in workspace.glob("kernels/*/plan.py"))


def find_folder(op: str, folders: Collection[str]) -> str | None:
    """By folder or by ONNX name: `top_k`, `TopK` and `ai.onnx.TopK` all find `kernels/topk`."""
    return next((folder for folder in folders if plain_name(folder) == plain_name(op.strip())), None)


def unknown_op(op: str, folders: Collection[str]) -> str:
    return unknown("op", op.rpartition(".")[2], folders)


class Library:
    """A workspace's kernels as they are now. After an edit, make a new one."""

    def __init__(self, workspace: Path, read: Callable[[Path], bytes] = Path.read_bytes) -> None:
        """Shaders are read through `read`."""
        self.workspace = workspace
        self.path = workspace / "kernels"
        self.renderer = Renderer(self.path, read)
        # A package name of its own keeps edited modules apart from those imported before.
        self.package = f"wgslbench_kernels_{next(_LIBRARY_NUMBERS)}"
        sys.modules.setdefault(self.package, ModuleType(self.package)).__path__ = [str(self.path)]

    @cached_property
    def kernels(self) -> dict[str, "Kernel"]:
        return {folder: Kernel(self, folder) for folder in op_folders(self.workspace)}

    def find(self, op: str) -> "Kernel":
        if not (folder := find_folder(op, self.kernels)):
            raise UserError(unknown_op(op, self.kernels))
        return self.kernels[folder]

    def load(self, module: str) -> ModuleType:
        # Bytecode is trusted by date and size, so it could hide an edit: write none.
        with _IMPORTING:
            before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            try:
                return importlib.import_module(f"{self.package}.{module}")
            finally:
                sys.dont_write_bytecode = before


@dataclass(frozen=True)
class Kernel:
    """One folder. Its modules load on first use, so that a broken one fails only what needs it."""

    library: Library
    folder: str
    _profiles: dict[Profile, Profile] = field(default_factory=dict, compare=False, repr=False)

    @property
    def path(self) -> Path:
        return self.library.path / self.folder

    def module(self, name: str) -> ModuleType:
        return self.library.load(f"{self.folder}.{name}")

    @cached_property
    def op(self) -> Op:
        try:
            op: Op = self.library.load(self.folder).OP
        except Exception as error:
            cause = describe(error, self.library.workspace)
            raise UserError(f"cannot load OP from kernels/{self.folder}/__init__.py: {cause}") from error
        return op

    @property
    def routes(self) -> Sequence[Route]:
        return list(self.module("plan").ROUTES)

    def route_name(self, given: Any) -> Any:
        """Today's name for a route that had this one."""
        return next((route.name for route in self.routes if given in route.former_names), given)

    @property
    def tunables(self) -> Mapping[str, Sequence[Value]]:
        """Every tunable, with the values to try. One without values is tried only where a case file asks."""
        return dict(getattr(self.module("plan"), "TUNABLES", {}))

    def profiled(self, device: Capabilities) -> Capabilities:
        """With the figures of its tuning profile."""
        if device.profile not in self._profiles:
            self._profiles[device.profile] = load_profile(self.library.path, self.folder, device.profile)
        return replace(device, profile=self._profiles[device.profile])

    @property
    def reference(self) -> Callable[[Problem, Tensors], Tensors]:
        if not (self.path / "reference.py").exists() and self.op.reference:
            return self.op.reference
        return self.module("reference").reference  # type: ignore[no-any-return]

    @property
    def check(self) -> Callable[[Problem, Tensors, Tensors], Verdict]:
        return self.module("check").check if (self.path / "check.py").exists() else self.op.check or compare_all

    def peer_hook(self, name: str) -> Any:
        """A function of the optional `peer.py`, or None."""
        return getattr(self.module("peer"), name, None) if (self.path / "peer.py").exists() else None
