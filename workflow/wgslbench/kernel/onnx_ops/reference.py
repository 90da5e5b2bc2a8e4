"""The right answer, from `onnx.reference` in float64, and how far a kernel may be from it."""

import warnings
from dataclasses import replace

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from scipy.special import erf

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.check import Verdict, compare
from wgslbench.kernel.dtypes import Array, TensorType, float_info, is_float
from wgslbench.kernel.onnx_ops.node import Node, every_output, make_model, make_node
from wgslbench.kernel.onnx_ops.signature import Signature
from wgslbench.kernel.op import Problem, Tensors

# Room for a long float32 sum and for WGSL's built-in functions, and for a few roundings in the 16-bit types.
RTOL = {"float32": 1e-4, "float16": 2e-3, "bfloat16": 1.6e-2}
# A kernel may lose this many times as much to cancellation as ONNX's reference does in float32...
CANCELLATION_FACTOR = 4
# ...but no more than this share of a typical element, so that no problem lets zeros pass.
MAX_CANCELLATION = 0.01
# Among the reference's arrays, this before an output's name marks its absolute tolerance.
ATOL = "atol:"

# These only move, pick or negate their inputs' values, so they have no tolerance.
_EXACT = """Abs BitCast Ceil CenterCropPad Clip Concat ConstantOfShape DepthToSpace Expand EyeLike Flatten Floor Gather
    GatherElements GatherND GlobalMaxPool Hardmax Identity Max MaxPool MaxUnpool Min Neg OneHot Pad ReduceMax ReduceMin
    Relu Reshape ReverseSequence Round Sign Slice SpaceToDepth Split Squeeze TensorScatter Tile TopK Transpose Trilu
    Unsqueeze Where"""
# The input's type is part of what these mean.
_TYPE_BOUND = ("Cast", "CastLike", "DequantizeLinear", "DynamicQuantizeLinear")


class Erf(OpRun):  # type: ignore[misc]
    """ONNX's own rounds to float32, which leaves no digits in the tail of Gelu."""

    op_domain = ""

    def _run(self, x: Array) -> tuple[Array]:
        return (np.asarray(erf(x.astype(np.float64))).astype(x.dtype),)


def reference(signature: Signature, problem: Problem, inputs: Tensors) -> dict[str, Array]:
    """Raises InvalidProblem for what ONNX's reference does not take."""
    node = make_node(signature, problem, _wanted(signature, problem))
    feeds = {name: array.astype(node.dtypes[name], copy=False) for name, array in inputs.items()}
    is_exact = signature.name in _EXACT.split() or problem.attrs.get("reduction") in ("max", "min")
    is_exact |= signature.name.startswith("Scatter") and problem.attrs["reduction"] == "none"
    rounded = [name for name, tensor in problem.outputs.items() if is_float(tensor.dtype) and not is_exact]
    if rounded and signature.name not in _TYPE_BOUND:
        single = evaluate(signature, node, _with_floats(feeds, "float32"))
        outputs = evaluate(signature, _in_double(node), _with_floats(feeds, "float64"))
    else:
        single = outputs = evaluate(signature, node, feeds)
    expected = {}
    for name, tensor in problem.outputs.items():
        if outputs[name].size != tensor.size:
            cause = f"ONNX's reference gives {list(outputs[name].shape)}, but its shape inference {list(tensor.shape)}"
            raise InvalidProblem(f"outputs.{name}", cause)
        expected[name] = outputs[name].astype("float64" if name in rounded else tensor.dtype).reshape(tensor.shape)
        if name in rounded:
            expected[ATOL + name] = np.array(_atol(expected[name], single[name], tensor.dtype))
    return expected


def check(problem: Problem, actual: Tensors, expected: Tensors) -> Verdict:
    def verdict(name: str, dtype: str) -> Verdict:
        if ATOL + name in expected:
            atol = float(expected[ATOL + name])
            return compare(name, actual[name], expected[name], rtol=RTOL[dtype], atol=atol, ulps=1)
        # ONNX does not say which zero a maximum gives, nor which NaN.
        return compare(name, actual[name], expected[name], atol=0 if is_float(dtype) else None)

    return Verdict.worst(verdict(name, tensor.dtype) for name, tensor in problem.outputs.items())


def evaluate(signature: Signature, node: Node, feeds: Tensors) -> dict[str, Array]:
    types = {name: TensorType(array.shape, array.dtype.name) for name, array in feeds.items()}
    model = make_model(node, types, signature.schema.since_version)
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            # Copies, since some of ONNX's ops change their inputs.
            results = ReferenceEvaluator(model, new_ops=[Erf]).run(
                None, {name: array.copy() for name, array in feeds.items()}
            )
    except (MemoryError, OSError):
        raise
    except Exception as error:
        cause = " ".join(str(error.__cause__ or error).split())[:300] or type(error).__name__
        raise InvalidProblem("inputs", f"ONNX's reference for {signature.name} refuses them: {cause}") from error
    return {output.name: np.asarray(result) for output, result in zip(model.graph.output, results, strict=True)}


def _wanted(signature: Signature, problem: Problem) -> list[str]:
    """The reference fills a node's outputs in order, so none before the last that is wanted may be left out."""
    names = every_output(signature, problem)
    return names if problem.attrs.get("training_mode") else names[: 1 + max(map(names.index, problem.outputs))]


def _with_floats(feeds: Tensors, dtype: str) -> dict[str, Array]:
    return {
        name: array.astype(dtype, copy=False) if is_float(array.dtype.name) else array for name, array in feeds.items()
    }


def _in_double(node: Node) -> Node:
    """Without the casts that a node asks for on its way."""
    proto = onnx.NodeProto()
    proto.CopyFrom(node.proto)
    del proto.attribute[:]
    proto.attribute.extend(
        each for each in node.proto.attribute if each.name not in ("softmax_precision", "stash_type")
    )
    if proto.op_type == "GroupNormalization":
        proto.attribute.append(onnx.helper.make_attribute("stash_type", onnx.TensorProto.DOUBLE))
    return replace(node, proto=proto)


def _atol(precise: Array, single: Array, dtype: str) -> float:
    """An element near zero is held to the size of a typical one: the median of those that are finite and not zero."""
    with np.errstate(all="ignore"):
        sizes, lost = np.abs(precise).reshape(-1), np.abs(precise.reshape(-1) - single.astype(np.float64).reshape(-1))
    # WGSL may flush a float32 that is subnormal.
    tiny = float(float_info("float32").smallest_normal)
    sizes = sizes[np.isfinite(sizes) & (sizes > tiny)]
    typical = float(np.median(sizes, overwrite_input=True)) if sizes.size else 0.0
    cancellation = CANCELLATION_FACTOR * float(lost.max(initial=0, where=np.isfinite(lost)))
    return RTOL[dtype] * typical + min(cancellation, MAX_CANCELLATION * typical or cancellation) + tiny
