"""Valid data for the inputs that cannot be just any numbers, such as indices."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.dtypes import Array, is_float
from wgslbench.kernel.op import Problem, Tensors

Generator = Callable[[Problem, np.random.Generator], Array]
# A bound for the whole tensor, or one for each place along its last axis.
_Bound = Callable[[Problem], Any]


def _extent(tensor: str, axis: int) -> _Bound:
    return lambda problem: problem.inputs[tensor].shape[axis]


def _along(tensor: str, attribute: str = "axis") -> _Bound:
    return lambda problem: problem.inputs[tensor].shape[problem.attrs[attribute]]


def _coordinates(problem: Problem) -> Array:
    start = problem.attrs.get("batch_dims", 0)
    return np.array(problem.inputs["data"].shape[start : start + problem.inputs["indices"].shape[-1]], np.int64)


def _room_in_cache(problem: Problem) -> int:
    return int(_along("past_cache")(problem) - _along("update")(problem) + 1)


# For each op, its input of indices or lengths, and the number that those stay below.
INDICES: dict[str, tuple[str, _Bound]] = {
    **dict.fromkeys(("Gather", "GatherElements", "ScatterElements"), ("indices", _along("data"))),
    **dict.fromkeys(("GatherND", "ScatterND"), ("indices", _coordinates)),
    "GroupedMatMul": ("group_indices", _extent("weights", 0)),
    "MaxUnpool": ("I", lambda problem: problem.outputs["output"].size),
    "NegativeLogLikelihoodLoss": ("target", _extent("input", 1)),
    "OneHot": ("indices", lambda problem: problem.attrs["depth"]),
    "ReverseSequence": ("sequence_lens", lambda problem: _along("input", "time_axis")(problem) + 1),
    "RoiAlign": ("batch_indices", _extent("X", 0)),
    "RotaryEmbedding": ("position_ids", _extent("cos_cache", 0)),
    "SoftmaxCrossEntropyLoss": ("labels", _extent("scores", 1)),
    "TensorScatter": ("write_indices", _room_in_cache),
}
# ONNX calls an index out of range an error for these, and counts a negative one from the end.
_STRICT = ("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND")
# Where two indices of these meet, ONNX names no winner.
_DISTINCT = ("MaxUnpool", "ScatterElements", "ScatterND")

_POSITIVE, _UNIT = (0.25, 4.0), (-0.99, 0.99)
# The ranges in which an op's answer is finite.
_DOMAINS: dict[str, dict[str, tuple[float, float]]] = {
    **{name: {"input": _UNIT} for name in ("Acos", "Asin", "Atanh")},
    **{name: {"input": _POSITIVE} for name in ("Log", "Log1p")},
    **{name: {"X": _POSITIVE} for name in ("Reciprocal", "Sqrt")},
    **{name: {"B": _POSITIVE} for name in ("Div", "Mod")},
    "Acosh": {"input": (1.01, 8.0)},
    "BatchNormalization": {"input_var": _POSITIVE},
    "BitShift": {"Y": (0, 8)},
    "Clip": {"min": (-1.0, 0.0), "max": (0.5, 2.0)},
    "Pow": {"X": _POSITIVE, "Y": (0.5, 3.0)},
    "ReduceLogSum": {"data": _POSITIVE},
}


def generators(op: str, inputs: list[str]) -> dict[str, Generator]:
    domains = {name: (0.01, 0.1) for name in inputs if name.endswith("_scale")} | _DOMAINS.get(op, {})
    made: dict[str, Generator] = {name: partial(_within, name, *domain) for name, domain in domains.items()}
    if op in INDICES:
        made[INDICES[op][0]] = partial(_indices, op)
    if op in ("GRU", "LSTM", "RNN"):
        made["sequence_lens"] = partial(_full, "sequence_lens", lambda p: p.inputs["X"].shape[p.attrs["layout"]])
    if op == "Attention":
        made["nonpad_kv_seqlen"] = partial(_full, "nonpad_kv_seqlen", _extent("K", -2))
    return made


def validate(op: str, problem: Problem, inputs: Tensors) -> None:
    if op in _STRICT:
        name, bound = INDICES[op]
        indices, length = inputs[name], bound(problem)
        if (wrong := (indices < -np.asarray(length)) | (indices >= length)).any():
            position = tuple(np.argwhere(wrong)[0].tolist())
            extent = np.broadcast_to(length, indices.shape)[position]
            cause = f"index {indices[position]} at {list(position)} is out of range for an axis of {extent}"
            raise InvalidProblem(f"inputs.{name}", cause)


def _within(name: str, low: float, high: float, problem: Problem, random: np.random.Generator) -> Array:
    tensor = problem.inputs[name]
    if is_float(tensor.dtype):
        return random.uniform(low, high, tensor.shape)
    least = max(math.ceil(low), 0) if tensor.dtype.startswith("u") else math.ceil(low)
    return random.integers(least, max(math.ceil(high), least + 1), tensor.shape)


def _full(name: str, length: _Bound, problem: Problem, random: np.random.Generator) -> Array:
    return np.full(problem.inputs[name].shape, length(problem))


def _indices(op: str, problem: Problem, random: np.random.Generator) -> Array:
    name, bound = INDICES[op]
    tensor, length = problem.inputs[name], bound(problem)
    if not tensor.size:
        return np.zeros(tensor.shape, np.int64)
    if np.min(length) < 1:
        raise InvalidProblem(f"inputs.{name}", "no index is valid, since what it points into is empty")
    if op in _DISTINCT and problem.attrs.get("reduction", "none") == "none":
        if op == "ScatterElements":
            # Along the axis, a shuffled run of neighbours from a random start.
            axis = problem.axis("data")
            starts = random.integers(length, size=(*tensor.shape[:axis], 1, *tensor.shape[axis + 1 :]))
            return np.asarray((starts + random.random(tensor.shape).argsort(axis)) % length)
        places, count = int(np.prod(length)), tensor.size // np.size(length)
        flat = random.choice(places, count, replace=count > places)
        return np.stack(np.unravel_index(flat, np.atleast_1d(length)), -1).reshape(tensor.shape)
    return random.integers(length, size=tensor.shape)
