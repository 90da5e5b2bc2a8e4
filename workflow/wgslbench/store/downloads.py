"""Programs that are fetched on first use into the user's cache, without root."""

import asyncio
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock


def download_path(name: str) -> Path:
    return platformdirs.user_cache_path("wgslbench") / name


def is_downloaded(name: str) -> bool:
    return (download_path(name) / "complete").exists()


def download(name: str, notice: str, install: Callable[[Path], None]) -> Path:
    """The folder that `install` filled, now or in an earlier run. One that was left unfinished is started again."""
    folder = download_path(name)
    if is_downloaded(name):
        return folder
    with FileLock(folder.with_name(f"{name}.lock")):
        if not is_downloaded(name):
            print(f"{notice} into {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / "complete").touch()
    return folder


def install_from_conda_forge(packages: list[str], prefix: Path, timeout_s: float | None = None) -> None:
    import rattler

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, target_prefix=prefix, show_progress=False)

    asyncio.run(asyncio.wait_for(install(), timeout_s))
