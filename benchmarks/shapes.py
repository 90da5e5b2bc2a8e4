"""Draw shapes from across each op's regimes, to see whether the planners hold up on what nobody tuned for."""

import math
import random
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

Case = dict[str, Any]
MAX_ELEMENTS = 2**24


class Dice(random.Random):
    def extent(self, low: int, high: int) -> int:
        """Uniform in the logarithm. As in real models, about half are round."""
        value = int(math.exp(self.uniform(math.log(low), math.log(high + 1))))
        unit = 1 << max(value.bit_length() - 3, 0)
        return max(value // unit * unit, low) if self.random() < 0.5 else value

    def shape(self, *ranges: tuple[int, int]) -> list[int]:
        while math.prod(shape := [self.extent(*bounds) for bounds in ranges]) > MAX_ELEMENTS:
            pass
        return shape

    def dtype(self, regime: str, *others: str) -> str:
        """A regime whose name begins with `half` is one of float16."""
        return "float16" if regime.startswith("half") else self.choice(["float32", "float32", "float16", *others])


def _along_axis_1(regime: str, shape: list[int], dtype: str) -> Case:
    x = {"shape": shape, "dtype": dtype, "scale": 2 if dtype.startswith("float") else 30}
    return {"name": f"{regime}-{dtype}-{'x'.join(map(str, shape))}", "attrs": {"axis": 1}, "inputs": {"x": x}}


LINE_REGIMES = {
    "short": ((1024, 262144), (8, 128)),
    "medium": ((64, 16384), (129, 8192)),
    "long": ((1, 256), (8193, 262144)),
    "strided": ((1, 64), (64, 8192), (16, 1024)),
    "narrow": ((1, 256), (256, 65536), (2, 15)),
    "vocabulary": ((1, 8), (30000, 262144)),
}


def softmax(dice: Dice) -> Iterator[Case]:
    regimes = LINE_REGIMES | {"channels": ((1, 8), (12, 32), (16384, 1048576))}
    for regime, ranges in cycle(regimes.items()):
        yield _along_axis_1(regime, dice.shape(*ranges), dice.dtype(regime, "float16"))


def argmax(dice: Dice) -> Iterator[Case]:
    regimes = LINE_REGIMES | {"half-short": ((8192, 262144), (16, 128))}
    for regime, ranges in cycle(regimes.items()):
        yield _along_axis_1(regime, dice.shape(*ranges), dice.dtype(regime, "int32", "int8"))


def topk(dice: Dice) -> Iterator[Case]:
    regimes = {
        "tiny": (((4096, 262144), (4, 32)), (1, 8)),
        "short": (((64, 16384), (33, 512)), (2, 32)),
        "medium": (((1, 2048), (513, 8192)), (2, 256)),
        "vocabulary": (((1, 64), (30000, 262144)), (1, 256)),
        "strided": (((1, 16), (128, 16384), (2, 256)), (1, 32)),
        "large-k": (((1, 128), (2048, 150000)), (257, 2048)),
        "half-retrieval": (((10, 100), (16384, 262144)), (200, 4096)),
        "sampling": (((1, 4), (30000, 262144)), (20, 100)),
        "experts": (((2048, 32768), (8, 384)), (2, 8)),
    }
    for regime, (ranges, k_range) in cycle(regimes.items()):
        shape = dice.shape(*ranges)
        k = min(dice.extent(*k_range), shape[1])
        case = _along_axis_1(f"{regime}-k{k}", shape, dice.dtype(regime))
        yield case | {"args": {"k": k}, "attrs": {"axis": 1, "largest": dice.choice([1, 1, 0])}}


def scatter_elements(dice: Dice) -> Iterator[Case]:
    # Outer, length and inner of the data, and updates for each of its elements.
    regimes = {
        "rows": (((128, 16384), (16, 8192), (1, 1)), (0.1, 1.0)),
        "contended": (((1, 1), (8, 256), (64, 2048)), (8.0, 128.0)),
        "long": (((1, 16), (8192, 262144), (1, 1)), (0.25, 2.0)),
        "embedding": (((1, 1), (1024, 32768), (32, 512)), (0.1, 16.0)),
        "batched": (((2, 64), (32, 1024), (4, 128)), (0.1, 4.0)),
        "graph": (((1, 1), (2048, 65536), (16, 256)), (2.0, 16.0)),
        "bins": (((1, 1), (200, 4096), (1, 1)), (64.0, 2048.0)),
    }
    reductions = cycle(["add", "none", "max", "mul", "min", "mean"])
    for regime, (ranges, density) in cycle(regimes.items()):
        outer, length, inner = shape = dice.shape(*ranges)
        count = dice.extent(*(max(int(length * bound), 1) for bound in density))
        count = min(count, MAX_ELEMENTS // 2 // (outer * inner))
        dtype = dice.dtype(regime, "int32")
        reduction = dice.choice(["add", "mean"]) if regime in ("graph", "bins") else next(reductions)
        # Factors near one keep long products finite.
        near_one = {"dist": "uniform", "min": 0.99, "max": 1.01}
        values = near_one if reduction == "mul" and dtype != "int32" else {"scale": 3}
        yield {
            "name": f"{regime}-{reduction}-{dtype}-{outer}x{length}x{inner}-{count}",
            "attrs": {"axis": 1, "reduction": reduction},
            "inputs": {
                "data": {"shape": shape, "dtype": dtype, **values},
                "indices": {"shape": [outer, count, inner], "dtype": "int32", "min": 0, "max": length},
                "updates": {"shape": [outer, count, inner], "dtype": dtype, **values},
            },
        }


def transpose(dice: Dice) -> Iterator[Case]:
    regimes = {
        "matrix": (((128, 8192), (128, 8192)), [1, 0]),
        "batched": (((2, 128), (32, 1024), (32, 1024)), [0, 2, 1]),
        "heads": (((1, 16), (64, 2048), (4, 32), (32, 128)), [0, 2, 1, 3]),
        "to-planar": (((1, 16), (64, 1024), (64, 1024), (2, 8)), [0, 3, 1, 2]),
        "to-packed": (((1, 16), (2, 8), (64, 1024), (64, 1024)), [0, 2, 3, 1]),
        "any": (((4, 64),) * 5, None),
        "half-odd": (((1024, 32768), (512, 4096)), [1, 0]),
    }
    for regime, (ranges, fixed) in cycle(regimes.items()):
        perm = fixed or dice.sample(range(5), 5)
        shape = [extent | 1 if regime == "half-odd" else extent for extent in dice.shape(*ranges)]
        case = _along_axis_1(f"{regime}-{''.join(map(str, perm))}", shape, dice.dtype(regime, "uint8"))
        yield case | {"attrs": {"perm": perm}}


SAMPLERS: dict[str, Callable[[Dice], Iterator[Case]]] = {
    sampler.__name__: sampler for sampler in (argmax, scatter_elements, softmax, topk, transpose)
}


def unfriendly(op: str, case: Case) -> list[Case]:
    """The same case on data that defeats thresholds, histograms and atomics."""
    if op == "topk":
        name, ramp = "x", {"dist": "ramp", "min": -100, "max": 100}
        kinds = {
            "equal": {"dist": "constant", "value": 1},
            "ascending": ramp,
            "descending": ramp | {"min": 100, "max": -100},
        }
    else:
        name, kinds = "indices", {"colliding": {"dist": "constant", "value": 0}}
    tensor = {key: case["inputs"][name][key] for key in ("shape", "dtype")}
    return [
        case | {"name": f"{case['name']}/{kind}", "inputs": case["inputs"] | {name: tensor | dist}}
        for kind, dist in kinds.items()
    ]
