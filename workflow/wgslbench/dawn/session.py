"""Python's side of js/backend.mjs: requests and replies, over a channel to Node or to a browser's tab."""

import json
import threading
from collections import deque
from pathlib import Path
from typing import Any, Protocol

SCRIPTS = Path(__file__).parent / "js"


class RuntimeFailure(Exception):
    """WebGPU refused a call, the device was lost, or the far side is gone."""


class Channel(Protocol):
    def exchange(self, message: bytes) -> bytes:
        """Send a message and wait for the reply. Raises RuntimeFailure if none can come."""

    def close(self) -> None: ...


class Session:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.released: deque[int] = deque()
        """Objects that the far side may free. They go with the next request, so a finaliser can add to them."""
        self._turn = threading.Lock()

    def call(self, method: str, **parameters: Any) -> Any:
        return self.transfer(method, parameters)[0]

    def transfer(
        self, method: str, parameters: dict[str, Any], payload: memoryview | bytes = b""
    ) -> tuple[Any, memoryview]:
        """The result, and the bytes that came with it."""
        with self._turn:
            released = [self.released.popleft() for _ in range(len(self.released))]
            header = json.dumps({"method": method, "parameters": parameters, "released": released}).encode()
            reply = memoryview(self.channel.exchange(b"".join([len(header).to_bytes(4, "little"), header, payload])))
        end = 4 + int.from_bytes(reply[:4], "little")
        content = json.loads(bytes(reply[4:end]))
        if "error" in content:
            raise RuntimeFailure(content["error"])
        return content.get("result"), reply[end:]
