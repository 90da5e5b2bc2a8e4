"""Serve the page to one tab on this machine, and talk to it over a WebSocket."""

import atexit
import logging
import os
import queue
import secrets
import socket
import threading
from contextlib import ExitStack, suppress
from http import HTTPStatus

import psutil
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from wgslbench.dawn.session import SCRIPTS, RuntimeFailure
from wgslbench.gpu.backend import TRANSFER_BYTES
from wgslbench.store.downloads import download_path
from wgslbench.store.files import read_json, write_json

_LOOPBACK = "127.0.0.1"
_FILES = {
    "": ("page.html", "text/html"),
    "backend.mjs": ("backend.mjs", "text/javascript"),
    "run.mjs": ("run.mjs", "text/javascript"),
}
# Browsers open connections that they never use, which is nothing to report.
_QUIET = logging.Logger(__name__, logging.CRITICAL)


class Server:
    def __init__(self, port: int = 0, token: str = "") -> None:
        """A new port and a new token, unless they are given."""
        listener = socket.create_server((_LOOPBACK, port))
        self.port, self.token = listener.getsockname()[1], token or secrets.token_urlsafe(24)
        self._host = f"{_LOOPBACK}:{self.port}"
        self.url = f"http://{self._host}/{self.token}/"
        self._tabs: queue.SimpleQueue[ServerConnection] = queue.SimpleQueue()
        self._seat, self._closed = threading.Lock(), threading.Event()
        server = serve(
            self._hold,
            sock=listener,
            process_request=self._route,
            compression=None,
            # A tab that waits for a long shader is not gone.
            ping_interval=None,
            close_timeout=1,
            max_size=2 * TRANSFER_BYTES,
            logger=_QUIET,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.resources = ExitStack()
        self.resources.callback(server.shutdown)
        self.resources.callback(self._closed.set)
        atexit.register(self.close)

    def accept(self, timeout_s: float) -> "TabChannel | None":
        try:
            return TabChannel(self._tabs.get(timeout=timeout_s), self)
        except queue.Empty:
            return None

    def close(self) -> None:
        self.resources.close()

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the request go on to become the WebSocket."""
        token, slash, name = request.path.removeprefix("/").partition("/")
        origins, own = request.headers.get_all("Origin"), [f"http://{self._host}"]
        if not (
            secrets.compare_digest(token.encode(errors="replace"), self.token.encode())
            # Another name for this address is another site's.
            and request.headers.get_all("Host") == [self._host]
            and (origins == own or (not origins and name != "socket"))
        ):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that the run printed.\n")
        if name == "socket":
            return None
        if not slash or name not in _FILES:
            return connection.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        file, kind = _FILES[name]
        response = connection.respond(HTTPStatus.OK, (SCRIPTS / file).read_text(encoding="utf-8"))
        del response.headers["Content-Type"]
        response.headers.update(
            {"Content-Type": f"{kind}; charset=utf-8", "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
        )
        return response

    def _hold(self, connection: ServerConnection) -> None:
        """The first tab has the run. A connection ends when this returns."""
        if self._seat.acquire(blocking=False):
            self._tabs.put(connection)
            self._closed.wait()


class TabChannel:
    def __init__(self, connection: ServerConnection, server: Server) -> None:
        self._connection, self.close = connection, server.close

    def exchange(self, message: bytes) -> bytes:
        try:
            self._connection.send(message)
            return self._connection.recv(decode=False)
        except ConnectionClosed:
            raise RuntimeFailure("the browser's tab was closed, or it crashed") from None


def server_of_this_run() -> tuple[Server, bool]:
    """A server, and whether it has the address of an earlier worker of the same run, where a tab may still wait."""
    run = psutil.Process(os.getppid())
    note = download_path("addresses") / f"{run.pid}-{run.create_time():.0f}.json"
    with suppress(OSError):
        if address := read_json(note):
            return Server(*address), True
    server = Server()
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for earlier in note.parent.glob("[0-9]*-*.json"):
            if not psutil.pid_exists(int(earlier.name.partition("-")[0])):
                earlier.unlink(missing_ok=True)
        write_json(note, [server.port, server.token])
    return server, False
