"""Read a model's file, and of its weights only those that are asked for."""

import graphlib
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from wgslbench.errors import UserError
from wgslbench.kernel.dtypes import Array, TensorType
from wgslbench.kernel.onnx_ops.signature import dtype_name

MAX_MODEL_BYTES = 2**31
MAX_NODES = 250_000
MAX_DEPTH = 64


def load(path: Path) -> Any:
    """Raises UserError."""
    if not path.is_file():
        raise UserError("it is no file" if path.exists() else "there is no such file")
    if path.stat().st_size >= MAX_MODEL_BYTES:
        raise UserError("over ONNX's limit of 2 GiB: give the file with the graph, not that with its external data")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        with path.open("rb") as stream:
            is_pointer = stream.read(40).startswith(b"version https://git-lfs")
        cause = "it is a Git LFS pointer: fetch the model itself" if is_pointer else "it is damaged, or no ONNX model"
        raise UserError(cause) from error
    # The opsets come last in the file, so one that was cut between two fields lacks them.
    if not (model.graph.output and model.opset_import):
        raise UserError("it is damaged, or no ONNX model: it lacks a graph or its opsets")
    if (opset := opsets_of(model).get("", 0)) > onnx.defs.onnx_opset_version():
        raise UserError(f"its opset, {opset}, is newer than onnx {onnx.__version__} knows: upgrade that package")
    check_extent(_written_out(model), depth=0)
    return model


def opsets_of(proto: Any) -> dict[str, int]:
    """Of a model or a function, by domain."""
    return {"" if each.domain == "ai.onnx" else each.domain: max(each.version, 1) for each in proto.opset_import}


def check_extent(nodes: int, depth: int) -> None:
    if nodes > MAX_NODES:
        raise UserError(f"with its functions and loops written out, it is over the limit of {MAX_NODES:,} nodes")
    if depth > MAX_DEPTH:
        raise UserError(f"its functions and subgraphs are nested deeper than the limit of {MAX_DEPTH}")


def _written_out(model: Any) -> int:
    """The nodes that its calls of functions stand for, so that a small file of very many is refused at once."""

    def callees(nodes: Any) -> list[tuple[str, ...]]:
        return [(node.domain, node.op_type, node.overload) for node in nodes]

    bodies = {(each.domain, each.name, each.overload): callees(each.node) for each in model.functions}
    counts: dict[tuple[str, ...], int] = {}
    try:
        for key in graphlib.TopologicalSorter(bodies).static_order():
            counts[key] = 1 + sum(counts[callee] for callee in bodies.get(key, ()))
    except graphlib.CycleError as error:
        raise UserError(f"it is damaged: the function {error.args[1][0][1]!r} calls itself") from error
    return sum(counts.get(key, 1) for key in callees(model.graph.node))


def stored_type(element: int, dims: Any, name: str) -> TensorType:
    if not element or element not in onnx.TensorProto.DataType.values() or min(dims, default=0) < 0:
        raise UserError(f"it is damaged: the tensor {name!r} has no valid type or shape")
    return TensorType(tuple(dims), dtype_name(element))


def read_tensor(tensor: Any, folder: Path) -> Array:
    """External data must lie in `folder`, also after links are followed. Raises UserError."""
    try:
        if onnx.external_data_helper.uses_external_data(tensor):
            tensor = _loaded(tensor, folder.resolve())
        array: Array = onnx.numpy_helper.to_array(tensor)
    except (OSError, ValueError, TypeError, OverflowError) as error:
        raise UserError(f"a shape needs the tensor {tensor.name!r}, which cannot be read: {error}") from error
    return array


def _loaded(tensor: Any, folder: Path) -> Any:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    file = (folder / location).resolve()
    if not file.is_relative_to(folder):
        raise ValueError(f"{location!r} leads outside the model's folder")
    if not file.is_file():
        raise ValueError(f"there is no file {location!r} beside the model")
    with file.open("rb") as stream:
        stream.seek(int(entries.get("offset", 0)))
        data = stream.read(stored_type(tensor.data_type, tensor.dims, tensor.name).nbytes)
    return onnx.TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims, raw_data=data)
