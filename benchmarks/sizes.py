"""What new and large sizes cost: in `wgslbench.run`, in a range's general shaders, and at WebGPU's default limits."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import wgslbench
from wgslbench.commands.figures import table
from wgslbench.gpu.device import Device, open_device
from wgslbench.gpu.duel import duel
from wgslbench.kernel import NUMBERS, Capabilities, TensorType, Unsupported
from wgslbench.kernel.plugin import Kernel, Library
from wgslbench.kernel.points import default_program
from wgslbench.locations import SHIPPED
from wgslbench.ranges import BucketPlanner, cut
from wgslbench.ranges.samples import draws
from wgslbench.spec.cases import resolve_at
from wgslbench.spec.data import input_blocks
from wgslbench.spec.listing import ListedCase
from wgslbench.spec.schema import CaseSpec

from benchmarks.shapes import Dice

LENGTHS = range(8, 1008)
ROWS = 4
LARGE_BYTES = 136_000_000, 264_000_000
LARGE_TENSORS = 200
DRAWN_SIZES = 6
# Of each op: a call on [ROWS, n], given the array.
CALLS: dict[str, Callable[[Any], tuple[dict[str, Any], dict[str, Any]]]] = {
    "ArgMax": lambda x: ({"x": x}, {"axis": 1}),
    "ScatterElements": lambda x: ({"data": x, "indices": np.zeros(x.shape, np.int32), "updates": x}, {"axis": 1}),
    "Softmax": lambda x: ({"x": x}, {}),
    "TopK": lambda x: ({"x": x}, {"k": 8}),
    "Transpose": lambda x: ({"x": x}, {}),
}


def new_lengths(folder: Path) -> str:
    """`wgslbench.run` on each length once, as a decoder calls it, and then on the last one again."""
    os.environ["MESA_SHADER_CACHE_DIR"] = str(folder / "driver-cache")
    rows = []
    for op, call in CALLS.items():

        def milliseconds(length: int) -> float:
            inputs, attrs = call(np.ones((ROWS, length), np.float32))  # noqa: B023
            start = time.perf_counter()
            wgslbench.run(op, inputs, **attrs)  # noqa: B023
            return 1000 * (time.perf_counter() - start)

        new, warm = list(map(milliseconds, LENGTHS)), [milliseconds(LENGTHS[-1]) for _ in range(100)]
        rows.append((op, statistics.median(new), statistics.mean(new), statistics.median(warm)))
    device = open_device(os.environ.get("WGSLBENCH_ADAPTER", "")).info.label
    heading = f"[{ROWS}, n] for {len(LENGTHS):,} consecutive lengths, on {device}. The mean includes compiling."
    return f"{heading}\n\n" + table(["Op", "New size, median ms", "Mean ms", "Warm, median ms"], rows)


def large_tensors(folder: Path) -> str:
    """Planning alone, which is where a tensor is refused."""
    library, rows, refusals = Library(SHIPPED), [], list[tuple[str, str, str]]()
    for op in CALLS:
        kernel, dice, before, dispatches = library.find(op), Dice(op), len(refusals), 0
        for _ in range(LARGE_TENSORS):
            while (problem := kernel.op.problem(*_large_call(op, dice))) and any(
                tensor.nbytes > LARGE_BYTES[1] for tensor in (problem.inputs | problem.outputs).values()
            ):
                pass
            try:
                dispatches = max(dispatches, len(default_program(kernel, problem, Capabilities()).steps))
            except Unsupported as refusal:
                shapes = ", ".join(f"{item.dtype} {list(item.shape)}" for item in problem.inputs.values())
                refusals.append((op, f"{shapes}, {problem.attrs}", str(refusal)))
        rows.append((op, LARGE_TENSORS, len(refusals) - before, dispatches))
    low, high = (size // 10**6 for size in LARGE_BYTES)
    parts = [
        f"Random tensors of {low} to {high} MB, planned for WebGPU's default limits.",
        table(["Op", "Tensors", "Refused", "Most dispatches"], rows),
    ]
    return "\n\n".join(parts + [table(["Op", "Call", "Refusal"], refusals[:20])] * bool(refusals))


def _large_call(op: str, dice: Dice) -> tuple[dict[str, TensorType], dict[str, Any]]:
    dtype = dice.choice(NUMBERS[:2] if op == "Softmax" else NUMBERS)
    x = TensorType(_large_shape(dice, np.dtype(dtype).itemsize), dtype)
    axis = dice.randrange(len(x.shape))
    if op == "Transpose":
        return {"x": x}, {"perm": dice.sample(range(len(x.shape)), len(x.shape))}
    if op != "ScatterElements":
        return {"x": x}, {"axis": axis} | ({"k": dice.extent(1, x.shape[axis])} if op == "TopK" else {})
    shape = tuple(dice.choice([extent, dice.extent(1, extent)]) for extent in x.shape)
    inputs = {"data": x, "indices": TensorType(shape, "int32"), "updates": TensorType(shape, dtype)}
    return inputs, {"axis": axis, "reduction": dice.choice(["none", "add", "mul", "max", "min", "mean"])}


def _large_shape(dice: Dice, itemsize: int) -> tuple[int, ...]:
    """Of rank 1 to 4, often with an axis of length 1."""
    while True:
        rest, shape = dice.randint(*LARGE_BYTES) // itemsize, []
        for _ in range(dice.randrange(4)):
            shape.append(1 if dice.random() < 0.2 else dice.extent(1, rest))
            rest //= shape[-1]
        if math.prod([*shape, rest]) * itemsize >= LARGE_BYTES[0]:
            return tuple(dice.sample([*shape, rest], len(shape) + 1))


def general_shaders(folder: Path) -> str:
    """At drawn sizes of each range, its bucket's default plan in turn with the default plan for that size alone."""
    library, device = Library(SHIPPED), open_device(os.environ.get("WGSLBENCH_ADAPTER", ""))
    rows, everything = list[tuple[object, ...]](), []
    for op, cases in _ranges().items():
        for name, (low, high, keys) in cases.items():
            spec = CaseSpec.model_validate({"name": name, "dims": {"n": {"min": low, "max": high}}, **keys})
            sizes = list(islice(draws(low, high), DRAWN_SIZES))
            ratios = list(_ratios(device, library.kernels[op], ListedCase(op, spec, "", {}, op), sizes))
            worst, at = max(zip(ratios, sizes, strict=True))
            rows.append((library.kernels[op].op.name, name, statistics.geometric_mean(ratios), worst, at))
            everything += ratios
    rows.append(("All", "", statistics.geometric_mean(everything), max(everything), None))
    heading = f"Default plans at {DRAWN_SIZES} drawn sizes of each range, on {device.info.label}."
    return f"{heading}\n\n" + table(["Op", "Range", "General / specialised", "Worst", "At n"], rows)


def _ratios(device: Device, kernel: Kernel, listed: ListedCase, sizes: list[int]) -> Iterator[float]:
    capabilities = device.info.for_planners()
    regions, pairs = cut(kernel, listed.spec, capabilities, {}), []
    for n in sizes:
        region, case = next(each for each in regions if each.holds({"n": n})), resolve_at(listed, kernel, {"n": n})
        tuned = resolve_at(listed, kernel, region.tuned_at).problem
        general = BucketPlanner(kernel, tuned, capabilities, {}, listed.spec, region).default()[2].at({"n": n})
        pairs.append((case, default_program(kernel, replace(case.problem, is_general=False), capabilities), general))
    device.compile_ahead(step for _, specialised, general in pairs for step in specialised.steps + general.steps)
    for case, specialised, general in pairs:
        specialised_us, general_us, _ = duel(device, case.problem, specialised, general, partial(input_blocks, case))
        yield general_us / specialised_us


def _ranges() -> dict[str, dict[str, tuple[int, int, dict[str, Any]]]]:
    """Calls in which a model's sequence, batch or vocabulary varies: the least n, the greatest, and the case."""

    def x(*shape: int | str, **keys: Any) -> dict[str, Any]:
        return {"inputs": {"x": {"shape": shape, "dtype": "float32"}}, **keys}

    def scatter(rows: int, width: int, reduction: str) -> dict[str, Any]:
        updates = {"shape": ["n", width], "dtype": "float32"}
        inputs = {"data": updates | {"shape": [rows, width]}, "indices": updates | {"dtype": "int32", "max": rows}}
        return {"inputs": inputs | {"updates": updates}, "attrs": {"reduction": reduction}}

    last = {"axis": 1}
    return {
        "argmax": {"batch": (1, 256, x("n", 32000, attrs=last)), "length": (16, 65536, x(16, "n", attrs=last))},
        "scatter_elements": {
            "cache": (1, 512, scatter(4096, 128, "none")),
            "edges": (256, 65536, scatter(4096, 64, "add")),
        },
        "softmax": {"decode": (16, 4096, x(32, "n")), "prefill": (16, 1024, x(12, "n", "n"))},
        "topk": {"experts": (1, 8192, x("n", 64, args={"k": 8})), "length": (64, 131072, x(4, "n", args={"k": 50}))},
        "transpose": {
            "heads": (2, 4096, x("n", 32, 64, attrs={"perm": [1, 0, 2]})),
            "keys": (2, 4096, x(32, "n", 64, attrs={"perm": [0, 2, 1]})),
        },
    }
