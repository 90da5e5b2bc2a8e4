"""The peers there are. Importing this imports none of their libraries."""

from dataclasses import dataclass
from functools import cached_property
from importlib import metadata

from wgslbench.errors import UserError, unknown


@dataclass(frozen=True)
class Peer:
    title: str
    extra: str
    packages: tuple[str, ...]
    function: str

    @cached_property
    def versions(self) -> str | None:
        """None if it is not installed."""
        try:
            return ", ".join(f"{package} {metadata.version(package)}" for package in self.packages)
        except metadata.PackageNotFoundError:
            return None


PEERS = {
    "torch_eager": Peer("PyTorch eager", "torch", ("torch",), "wgslbench.peers.pytorch:time_eager"),
    "torch_compile": Peer("torch.compile", "torch", ("torch",), "wgslbench.peers.pytorch:time_compiled"),
    "ort_webgpu": Peer(
        "ONNX Runtime WebGPU",
        "ort",
        ("onnxruntime", "onnxruntime-ep-webgpu", "onnx"),
        "wgslbench.peers.ort:time_webgpu",
    ),
    "flashinfer_cuda": Peer(
        "FlashInfer", "flashinfer", ("flashinfer-python", "torch"), "wgslbench.peers.pytorch:time_flashinfer"
    ),
}


def resolve(names: list[str]) -> list[str]:
    """The peers that these names of peers or extras stand for."""
    known = {*PEERS, *(peer.extra for peer in PEERS.values())}
    for name in names:
        if name not in known:
            raise UserError(f"--config peers: {unknown('peer', name, sorted(known))}")
    chosen = {name: peer for name, peer in PEERS.items() if name in names or peer.extra in names}
    for peer in chosen.values():
        if not peer.versions:
            raise UserError(
                f"{peer.title} is not installed: in wgslbench's source folder, run pip install '.[{peer.extra}]'"
            )
    return list(chosen)
