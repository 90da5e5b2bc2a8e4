"""The server that a browser's tab talks to."""

import http.client
import os
import queue
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from wgslbench.dawn.session import RuntimeFailure
from wgslbench.errors import UserError
from wgslbench.gpu import browser
from wgslbench.gpu.browser import chromium
from wgslbench.gpu.browser.server import Server
from wgslbench.gpu.device import Device
from wgslbench.gpu.executor import execute

from tests.runtimes.programs import PROBLEM, elementwise
from tests.support import require


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


def status(server, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def tab(server, token=None, **options):
    options = {"origin": f"http://127.0.0.1:{server.port}"} | options
    return connect(f"ws://127.0.0.1:{server.port}/{token or server.token}/socket", proxy=None, **options)


def test_listens_on_the_loopback_address_only(server):
    addresses = {item.laddr.ip for item in psutil.Process().net_connections() if item.laddr.port == server.port}
    assert addresses == {"127.0.0.1"}


def test_serves_the_page_to_the_token_and_nothing_else(server):
    home = f"/{server.token}/"
    assert [status(server, home + name) for name in ("", "backend.mjs", "run.mjs")] == [200] * 3
    assert {status(server, path) for path in ("/", "/run.mjs", home[:-2] + "/", home[:-1] + "x/", "/%C3%A9/")} == {403}
    assert {status(server, home + name) for name in ("node.mjs", "../session.py", "page.html")} == {404}
    assert status(server, home, Host=f"other.invalid:{server.port}") == 403
    assert status(server, home, Origin="http://other.invalid") == 403


@pytest.mark.parametrize("change", [{"token": "guess"}, {"origin": "http://127.0.0.1:1"}, {"origin": None}])
def test_the_socket_needs_the_token_and_the_origin(server, change):
    with pytest.raises(InvalidStatus, match="403"), tab(server, **change):
        pass
    assert server.accept(timeout_s=0) is None


def test_the_first_tab_has_the_run_until_it_closes(server):
    with tab(server) as first:
        channel = server.accept(timeout_s=10)
        with tab(server) as second, pytest.raises(ConnectionClosed):
            second.recv(timeout=10)
        threading.Thread(target=lambda: first.send(first.recv()[::-1])).start()
        assert channel.exchange(b"abc") == b"cba"
    with pytest.raises(RuntimeFailure, match="tab was closed"):
        channel.exchange(b"abc")


def test_a_tab_at_the_printed_address_serves_one_worker_after_another(monkeypatch, tmp_path):
    program, told = require("chromium"), queue.SimpleQueue()
    monkeypatch.setenv("WGSLBENCH_BROWSER", "manual")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(browser, "tell", told.put)
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(browser.open_backend, "")
        person = chromium.Chromium(program, re.search(r"http\S+", told.get(timeout=60))[0])
        try:
            opening.result().close()
            device, x = Device(browser.open_backend("")), np.arange(64, dtype=np.uint32)
            double = elementwise("y[i] = 2 * x[i];")
            assert (execute(device, double, PROBLEM, {"x": x})["y"] == 2 * x).all()
            device.backend.close()
        finally:
            person.stop()


@pytest.mark.parametrize(("program", "words"), [("no-such-browser", "neither a program"), ("false", "did not open")])
def test_a_browser_that_does_not_start_is_a_clear_error(monkeypatch, program, words):
    monkeypatch.setitem(os.environ, "WGSLBENCH_BROWSER", program)
    with pytest.raises(UserError, match=words):
        browser.open_backend("")
