"""Load the folders under `kernels/`."""

import ast
import importlib
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import xxhash

from wgslbench.errors import UserError, describe, unknown
from wgslbench.kernel.check import Verdict, compare_all
from wgslbench.kernel.op import Op, Problem, Tensors
from wgslbench.kernel.plan import Route
from wgslbench.kernel.render import Renderer

SHADER_SUFFIX = ".wgsl"
_READS_FILES = re.compile(rb"open\(|read_text|read_bytes|__file__|pathlib|glob")
_IMPORTING = threading.RLock()


def _sources(path: Path) -> dict[str, bytes]:
    files = [path] if path.is_file() else sorted(path.rglob("*"))
    visible = (file for file in files if file.is_file() and file.name[0] != "." and file.suffix != ".pyc")
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in visible}


def source_digest(*paths: Path, without: str | None = None) -> str:
    """A digest of these files and folders. It ignores dates, where the folders are, and the suffix `without`."""
    digest = xxhash.xxh3_64()
    for path in paths:
        for name, content in _sources(path).items():
            if not (without and name.endswith(without)):
                digest.update(f"\0{name}\0".encode() + content)
    return digest.hexdigest()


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

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.path = workspace / "kernels"
        self.renderer = Renderer(self.path)
        self.digest = source_digest(self.path)
        # A package name of its own keeps edited modules apart from those imported before.
        self._package = f"wgslbench_kernels_{xxhash.xxh3_64_hexdigest(f'{self.path}{self.digest}'.encode())}"
        sys.modules.setdefault(self._package, ModuleType(self._package)).__path__ = [str(self.path)]
        self.kernels = {folder: Kernel(self, folder) for folder in op_folders(workspace)}

    def find(self, op: str) -> "Kernel":
        if not (folder := find_folder(op, self.kernels)):
            raise UserError(unknown_op(op, self.kernels))
        return self.kernels[folder]

    def load(self, module: str) -> ModuleType:
        # Bytecode is trusted by date and size, so it could hide an edit: write none.
        with _IMPORTING:
            before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            try:
                return importlib.import_module(f"{self._package}.{module}")
            finally:
                sys.dont_write_bytecode = before


@dataclass(frozen=True)
class Kernel:
    """One folder. Its modules load on first use, so that a broken one fails only what needs it."""

    library: Library
    folder: str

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

    @property
    def tunables(self) -> Mapping[str, Sequence[int]]:
        """Every tunable, with the values to try. One without values is tried only where a case file asks."""
        return dict(getattr(self.module("plan"), "TUNABLES", {}))

    @property
    def reference(self) -> Callable[[Problem, Tensors], Tensors]:
        return self.module("reference").reference  # type: ignore[no-any-return]

    @property
    def check(self) -> Callable[[Problem, Tensors, Tensors], Verdict]:
        return self.module("check").check if (self.path / "check.py").exists() else compare_all

    def peer_hook(self, name: str) -> Any:
        """A function of the optional `peer.py`, or None."""
        return getattr(self.module("peer"), name, None) if (self.path / "peer.py").exists() else None

    def sources_digest(self) -> str:
        """A digest of what a plan may depend on besides its templates: not the other ops, unless it names them."""
        others = {kernel.path for kernel in self.library.kernels.values()} - {self.path}
        used = [path for path in sorted(self.library.path.iterdir()) if path not in others]
        for path in used:
            text = b"\n".join(_sources(path).values())
            for other in sorted(others - set(used)):
                name = re.escape(other.name.encode())
                if other.name.encode() in text and re.search(rb"\.\..*\b%s\b|\b%s/" % (name, name), text):
                    used.append(other)
        modules = (content for path in used for name, content in _sources(path).items() if name.endswith(".py"))
        # The renderer tracks which shaders a plan uses, but not those that Python reads for itself.
        return source_digest(*used, without=None if any(map(_READS_FILES.search, modules)) else SHADER_SUFFIX)

    def code_digest(self, module: str) -> str:
        """A digest of a module and all it imports from `kernels/`, blind to comments and layout."""
        trees: dict[Path, str] = {}
        waiting = [self.path / f"{module}.py"]
        while waiting:
            file = waiting.pop()
            if file in trees or not file.is_file():
                continue
            try:
                tree = ast.parse(file.read_bytes())
            except SyntaxError as error:
                trees[file] = str(error)
                continue
            trees[file] = ast.dump(tree)
            waiting.extend(_relative_imports(tree, file))
        return xxhash.xxh3_64_hexdigest("\0".join(trees.values()).encode())


def _relative_imports(tree: ast.AST, file: Path) -> Iterator[Path]:
    """Every file that a relative import might mean."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for target in (base, *(base / alias.name for alias in node.names)):
                yield from (target.with_suffix(".py"), target / "__init__.py")
