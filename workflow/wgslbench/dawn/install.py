"""Find Node and npm's `webgpu`, which is Dawn, or fetch them."""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.store.downloads import download, download_path, install_from_conda_forge, is_downloaded
from wgslbench.store.files import digest, read_json, write_json

VERSION = "0.6.2"
OLDEST_NODE = "18"
# A run that can go on without Dawn waits this long for each download.
PATIENCE_S = 45
# A fetch that took longer than SLOW_S to fail is not tried again for REST_S, unless the network's settings change.
SLOW_S, REST_S = 3, 3600
_PACKAGE = Path("node_modules", "webgpu")
_DAWN = f"dawn-{VERSION}"


class DawnUnavailable(UserError):
    """The message says why."""


@dataclass(frozen=True)
class Installation:
    node: Path
    package: Path
    version: str


def find_dawn(*, needed: bool = True) -> Installation:
    """Unless it is `needed`, a slow network makes this give up."""
    try:
        package = _named_package() or _package_beside_node()
        package = (
            package or _fetch(_DAWN, "Dawn, Chrome's WebGPU,", partial(_install_package, needed), needed) / _PACKAGE
        )
        if not (version := _package_version(package)):
            raise DawnUnavailable(f"{package} is damaged: delete {download_path(_DAWN)} to fetch it again")
        return Installation(_node(needed), package, version)
    except OSError as error:
        raise DawnUnavailable(f"cannot set up Dawn: {error}") from error


def _named_package() -> Path | None:
    if not (named := os.environ.get("WGSLBENCH_DAWN")):
        return None
    for folder in (Path(named), Path(named) / _PACKAGE):
        if _package_version(folder):
            return folder.resolve()
    raise DawnUnavailable(f"WGSLBENCH_DAWN is {named}, which does not hold npm's package webgpu")


def _package_beside_node() -> Path | None:
    """Where Node would resolve it from its own folder, or where npm installs it globally."""
    node = shutil.which("node")
    for folder in Path(node).absolute().parents if node else ():
        for package in (folder / _PACKAGE, folder / "lib" / _PACKAGE):
            if _numbers(_package_version(package)) >= _numbers(VERSION):
                return package
    return None


def _package_version(folder: Path) -> str:
    manifest = read_json(folder / "package.json") if folder.is_dir() else None
    return str(manifest.get("version", "")) if isinstance(manifest, dict) and manifest.get("name") == "webgpu" else ""


def _node(needed: bool, *, with_npm: bool = False) -> Path:
    node = shutil.which("node")
    if node and (not with_npm or shutil.which("npm")):
        with suppress(OSError):
            version = subprocess.run([node, "--version"], capture_output=True, text=True).stdout
            if _numbers(version) >= _numbers(OLDEST_NODE):
                return Path(node)
    install = partial(install_from_conda_forge, ["nodejs >=22,<25"], timeout_s=None if needed else PATIENCE_S)
    return _fetch("node", "Node", install, needed) / "bin" / "node"


def _install_package(needed: bool, prefix: Path) -> None:
    path = os.pathsep.join([str(_node(needed, with_npm=True).parent), os.environ.get("PATH", "")])
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=0"]
    done = subprocess.run(
        ["npm", "install", "--prefix", prefix, *options, f"webgpu@{VERSION}"],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=None if needed else PATIENCE_S,
    )
    if done.returncode or not _package_version(prefix / _PACKAGE):
        lines = [re.sub(r"^npm (error|ERR!) ", "", line) for line in done.stderr.splitlines()]
        raise RuntimeError(f"npm failed: {'; '.join(lines[:4])}")


def _fetch(name: str, title: str, install: "partial[None]", needed: bool) -> Path:
    if is_downloaded(name):
        return download_path(name)
    settings = {key: value for key, value in os.environ.items() if re.search(r"(?i)proxy|^npm_|^path$", key)}
    note = download_path(f"{name}-failed-{digest(settings)}.json")
    if not needed and (reason := read_json(note)) and 0 <= time.time() - note.stat().st_mtime < REST_S:
        raise DawnUnavailable(f"{reason}. The fetch rests for an hour, or until {note} is deleted")
    start = time.monotonic()
    try:
        return download(name, f"Fetching {title}", install)
    except DawnUnavailable:
        raise
    except Exception as error:
        timed_out = isinstance(error, TimeoutError | subprocess.TimeoutExpired)
        cause = f"not finished after {PATIENCE_S} s" if timed_out else " ".join(str(error).split())
        reason = f"cannot fetch {title.partition(',')[0]}: {cause}"
        if time.monotonic() - start > SLOW_S:
            write_json(note, reason)
        raise DawnUnavailable(reason) from error


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
