"""A software Vulkan driver for Linux machines that have none, installed without root."""

import asyncio
import ctypes
import os
import shutil
import sys

import platformdirs
from filelock import FileLock

from wgslbench.errors import UserError

PACKAGES = ["mesa-lavapipe >=26", "libvulkan-loader"]


def activate() -> None:
    """Make conda-forge's lavapipe this process's only Vulkan driver, fetching it on first use."""
    cache = platformdirs.user_cache_path("wgslbench", ensure_exists=True)
    prefix, complete = cache / "lavapipe", cache / "lavapipe" / "complete"
    with FileLock(cache / "lavapipe.lock"):
        if not complete.exists():
            print(f"No Vulkan driver found: fetching lavapipe, a software one, into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(str(prefix)))
            except Exception as error:
                advice = "Install a Vulkan driver, such as the package mesa-vulkan-drivers"
                raise UserError(f"cannot fetch lavapipe from conda-forge: {error}. {advice}") from error
            complete.touch()
    # Loaded first, this is the library that wgpu finds when it asks for the loader by name.
    ctypes.CDLL(str(prefix / "lib" / "libvulkan.so.1"))
    os.environ["VK_DRIVER_FILES"] = str(next(prefix.glob("share/vulkan/icd.d/lvp*.json")))
    for filter_name in ("VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"):
        os.environ.pop(filter_name, None)


async def _install(prefix: str) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=False)
