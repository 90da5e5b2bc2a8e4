"""A software Vulkan driver for Linux machines that have none, installed without root."""

import ctypes
import os
from functools import partial
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.store.downloads import download, install_from_conda_forge

PACKAGES = ["mesa-lavapipe >=26", "libvulkan-loader"]


def activate() -> None:
    """Make conda-forge's lavapipe this process's only Vulkan driver."""
    prefix = _fetch()
    # Loaded first, this is the library that wgpu finds when it asks for the loader by name.
    ctypes.CDLL(str(prefix / "lib" / "libvulkan.so.1"))
    os.environ.update(_selection(prefix))


def environment() -> dict[str, str]:
    """The variables that make it another process's only Vulkan driver."""
    prefix = _fetch()
    libraries = filter(None, [str(prefix / "lib"), os.environ.get("LD_LIBRARY_PATH")])
    return _selection(prefix) | {"LD_LIBRARY_PATH": os.pathsep.join(libraries)}


def _selection(prefix: Path) -> dict[str, str]:
    driver = str(next(prefix.glob("share/vulkan/icd.d/lvp*.json")))
    return {"VK_DRIVER_FILES": driver, "VK_LOADER_DRIVERS_SELECT": "", "VK_LOADER_DRIVERS_DISABLE": ""}


def _fetch() -> Path:
    notice = "No Vulkan driver found: fetching lavapipe, a software one,"
    try:
        return download("lavapipe", notice, partial(install_from_conda_forge, PACKAGES))
    except Exception as error:
        advice = "Install a Vulkan driver, such as the package mesa-vulkan-drivers"
        raise UserError(f"cannot fetch lavapipe from conda-forge: {error}. {advice}") from error
