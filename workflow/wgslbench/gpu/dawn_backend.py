"""Open an adapter in Dawn."""

import sys
from collections.abc import Mapping

from wgslbench.dawn.install import Installation, find_dawn
from wgslbench.dawn.node import NodeChannel
from wgslbench.dawn.session import RuntimeFailure, Session
from wgslbench.errors import UserError
from wgslbench.gpu import lavapipe
from wgslbench.gpu.backend import describe
from wgslbench.gpu.remote_backend import RemoteBackend, device_info

# Left to itself, Dawn may fall back to OpenGL.
_API = "Metal" if sys.platform == "darwin" else "Vulkan"
# In all else it keeps Chrome's defaults, bounds checks and hidden features included.
_FLAGS = [f"backend={_API.lower()}", "disable-dawn-features=timestamp_quantization"]


def open_backend(adapter_text: str) -> RemoteBackend:
    dawn = find_dawn()
    environment: Mapping[str, str] = {}
    try:
        backend = _start(dawn, environment)
        if not backend and sys.platform == "linux":
            backend = _start(dawn, environment := lavapipe.environment())
        if backend and adapter_text.lower() not in describe(backend.info).lower():
            backend.close()
            # Dawn looks for the text in its own names, and its refusal lists them.
            backend = _start(dawn, environment, f"adapter={adapter_text.replace('lavapipe', 'llvmpipe')}")
    except RuntimeFailure as error:
        cause = " ".join(str(error).split())
        raise UserError(
            f"Dawn opens no adapter{f' that matches {adapter_text!r}' * bool(adapter_text)}: {cause}"
        ) from None
    if not backend:
        raise UserError(f"Dawn finds no {_API} adapter")
    return backend


def _start(dawn: Installation, environment: Mapping[str, str], *flags: str) -> RemoteBackend | None:
    session = Session(NodeChannel(dawn, [*_FLAGS, *flags], environment))
    adapter = session.call("identify")
    return RemoteBackend(session, device_info(adapter, _API, "dawn", dawn.version)) if adapter else None
