"""A Node process that runs Dawn."""

import os
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress

from wgslbench.dawn.install import Installation
from wgslbench.dawn.session import SCRIPTS, RuntimeFailure


class NodeChannel:
    """The process stays in this one's group, and ends with it."""

    def __init__(
        self,
        dawn: Installation,
        flags: Sequence[str],
        environment: Mapping[str, str] | None = None,
        timeout_s: float | None = None,
    ) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(timeout_s)
        self._replies = self._socket.makefile("rb")
        with theirs:
            self.process = subprocess.Popen(
                [dawn.node, SCRIPTS / "node.mjs", dawn.package, str(theirs.fileno()), *flags],
                env={**os.environ, **(environment or {})},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
            )
        self.close = weakref.finalize(self, _stop, self.process)

    def exchange(self, message: bytes) -> bytes:
        with suppress(ConnectionError):
            try:
                self._socket.sendall(len(message).to_bytes(4, "little"))
                self._socket.sendall(message)
                length = int.from_bytes(self._replies.read(4), "little")
                if length and len(reply := self._replies.read(length)) == length:
                    return reply
            except TimeoutError:
                self.close()
                raise RuntimeFailure(f"Dawn gave no answer in {self._socket.gettimeout():g} s") from None
        self.close()
        self._output.seek(0)
        lines = self._output.read().decode(errors="replace").splitlines()
        words = " ".join(line.strip() for line in lines if not line.lstrip().startswith(("at ", "Warning:")))
        raise RuntimeFailure(f"Node ended with status {self.process.returncode}: {words[-400:]}".strip(": "))


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()
