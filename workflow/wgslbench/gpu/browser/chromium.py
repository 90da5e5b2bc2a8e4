"""A headless Chromium with WebGPU."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from wgslbench.errors import UserError

_NAMES = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = (
    *("--headless", "--enable-unsafe-webgpu"),
    # It names the adapter and its driver, and gives exact timestamps.
    "--enable-webgpu-developer-features",
    # The run's own timeout decides when a shader has taken too long.
    "--disable-gpu-watchdog",
    *("--no-first-run", "--no-proxy-server", "--disable-background-networking", "--disable-component-update"),
    *("--disable-breakpad", "--password-store=basic", "--use-mock-keychain"),
)
_PROFILE_PREFIX = "wgslbench-chromium-"


def find_chromium() -> str | None:
    """None if there is none, or the user will open the page."""
    named = os.environ.get("WGSLBENCH_BROWSER")
    if not named:
        return next(filter(None, map(shutil.which, _NAMES)), None)
    if named != "manual" and not shutil.which(named):
        raise UserError(f"WGSLBENCH_BROWSER is {named!r}, which is neither a program nor `manual`")
    return None if named == "manual" else named


class Chromium:
    """Its processes stay in this one's group, so they end with a worker that is killed."""

    def __init__(self, program: str, url: str) -> None:
        _remove_abandoned_profiles()
        self._profile = Path(tempfile.mkdtemp(prefix=f"{_PROFILE_PREFIX}{os.getpid()}-"))
        flags = [*_FLAGS, f"--user-data-dir={self._profile}"]
        flags += ["--enable-features=Vulkan"] * (sys.platform == "linux")
        # Chromium refuses to start its sandbox as root.
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        with (self._profile / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [program, *flags, url],
                env=os.environ | {"TMPDIR": str(self._profile)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def last_words(self) -> str:
        return " ".join((self._profile / "output").read_text(errors="replace").split())[-300:] or "it said nothing"

    def stop(self) -> None:
        family = psutil.Process(self._process.pid).children(recursive=True) if self.is_running else []
        self._process.kill()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        shutil.rmtree(self._profile, ignore_errors=True)


def _remove_abandoned_profiles() -> None:
    """A process that is killed cannot remove its own."""
    for profile in Path(tempfile.gettempdir()).glob(f"{_PROFILE_PREFIX}*"):
        owner = profile.name.removeprefix(_PROFILE_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(profile, ignore_errors=True)
