"""Open an adapter in a browser: a headless Chromium, or any that the user points at the printed address."""

import re
import time
from collections.abc import Mapping
from typing import Any

from wgslbench.dawn.session import Session
from wgslbench.errors import UserError
from wgslbench.gpu.backend import describe
from wgslbench.gpu.browser.chromium import Chromium, find_chromium
from wgslbench.gpu.browser.server import Server, TabChannel, server_of_this_run
from wgslbench.gpu.remote_backend import RemoteBackend, device_info
from wgslbench.worker.child import tell

HEADLESS_PATIENCE_S, PERSON_PATIENCE_S = 60, 300


def open_backend(adapter_text: str) -> RemoteBackend:
    session = Session(_start_headless(program) if (program := find_chromium()) else _wait_for_a_person())
    if not (adapter := session.call("identify")):
        session.channel.close()
        raise UserError("the browser offers no WebGPU adapter. To use another, set WGSLBENCH_BROWSER=manual")
    info = device_info(adapter, "", "browser", _name_and_version(adapter["browser"]))
    if adapter_text.lower() not in describe(info).lower():
        session.channel.close()
        raise UserError(f"no adapter matches {adapter_text!r}. The browser offers only {describe(info)}")
    return RemoteBackend(session, info)


def _start_headless(program: str) -> TabChannel:
    server = Server()
    browser = Chromium(program, server.url)
    server.resources.callback(browser.stop)
    deadline = time.monotonic() + HEADLESS_PATIENCE_S
    while browser.is_running and time.monotonic() < deadline:
        if channel := server.accept(timeout_s=0.1):
            return channel
    last_words = browser.last_words()
    server.close()
    raise UserError(f"{program} did not open the page: {last_words}. To open it yourself, set WGSLBENCH_BROWSER=manual")


def _wait_for_a_person() -> TabChannel:
    server, is_reused = server_of_this_run()
    if not (channel := server.accept(timeout_s=3 * is_reused)):
        tell(f"Open {server.url} in a browser on this machine, and keep the tab in front.")
        channel = server.accept(timeout_s=PERSON_PATIENCE_S)
    if not channel:
        server.close()
        raise UserError(f"no browser opened the address within {PERSON_PATIENCE_S} s")
    return channel


def _name_and_version(browser: Mapping[str, Any]) -> str:
    """Chromium's family freezes the version in its user agent, and lists true ones among made-up brands."""
    brands = [item for item in browser["brands"] if not re.search(r"Not.A.Brand", item["brand"])]
    if brand := min(brands, key=lambda item: item["brand"] == "Chromium", default=None):
        return f"{brand['brand']} {brand['version']}"
    if found := re.search(r"(Firefox|Chrome|Version)/([\d.]+)", browser["userAgent"]):
        return f"{found[1].replace('Version', 'Safari')} {found[2]}"
    return str(browser["userAgent"])
