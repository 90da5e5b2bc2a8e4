"""Peers on PyTorch's tensors: in a CUDA graph on an NVIDIA GPU, and on the CPU beside a software adapter."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import torch

from wgslbench.kernel.op import Tensors
from wgslbench.peers import trial
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import Outcome
from wgslbench.store.stored_case import StoredCase

# Several workers compile side by side, and each would start a pool of its own.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
BATCH_US = 2000
Function = Callable[..., dict[str, Any]]


@trial.traced
def time_eager(case: StoredCase, device: DeviceInfo) -> Outcome:
    return _time(case, device, compiled=False)


@trial.traced
def time_compiled(case: StoredCase, device: DeviceInfo) -> Outcome:
    return _time(case, device, compiled=True)


@trial.traced
def time_flashinfer(case: StoredCase, device: DeviceInfo) -> Outcome:
    """At the quickest of the modes that the op lists."""
    if (place := _place(device)) in (None, "cpu"):
        return trial.lacking("FlashInfer needs a CUDA device")
    # Imported here and handed over, since op code that imported it could not be watched.
    import flashinfer

    with case.scope().running() as kernel:
        build = kernel.peer_hook("flashinfer_functions")
        functions: list[Function] = build(case.problem, flashinfer) if build else []
    inputs, tensors = _upload(case, place)
    outcomes = []
    for function in functions:
        try:
            outcomes.append(_judge_and_time(case, device, inputs, partial(function, **tensors)))
        except RuntimeError as error:
            outcomes.append(trial.lacking(error))
    lacking = trial.lacking("FlashInfer has no kernel for this problem")
    return min(outcomes, key=lambda outcome: outcome.time_us or math.inf, default=lacking)


def compile_ahead(cases: list[StoredCase], device: DeviceInfo) -> None:
    """Fill Inductor's cache on disk."""
    for case in cases:
        with suppress(Exception):
            zeros = {
                name: torch.zeros(tensor.shape, dtype=getattr(torch, tensor.dtype), device=_place(device))
                for name, tensor in case.problem.inputs.items()
            }
            _function(case, compiled=True)(**_prepared(case, zeros))


def _place(device: DeviceInfo) -> str | None:
    """PyTorch's name for the hardware that the adapter runs on."""
    if device.software:
        return "cpu"
    cards = range(torch.cuda.device_count())
    return next((f"cuda:{index}" for index in cards if torch.cuda.get_device_name(index) == device.adapter), None)


def _function(case: StoredCase, compiled: bool) -> Function:
    with case.scope().running() as kernel:
        build = kernel.peer_hook("torch_function")
        eager: Function | None = build and build(case.problem)
    if not eager:
        raise NotImplementedError(f"kernels/{case.folder}/peer.py has no torch_function")
    if not compiled:
        return eager
    # Otherwise it would count each case as a recompilation, and give up after a few.
    torch.compiler.reset()
    function: Function = torch.compile(eager, dynamic=False, fullgraph=True)
    return function


def _prepared(case: StoredCase, tensors: dict[str, Any]) -> dict[str, Any]:
    with case.scope().running() as kernel:
        prepare = kernel.peer_hook("torch_inputs")
        return dict(prepare(case.problem, tensors)) if prepare else tensors


def _upload(case: StoredCase, place: str | None) -> tuple[Tensors, dict[str, Any]]:
    """The inputs on the host, and as the peer takes them."""
    inputs = case.read_inputs()
    return inputs, _prepared(case, {name: torch.from_numpy(array).to(place) for name, array in inputs.items()})


def _time(case: StoredCase, device: DeviceInfo, compiled: bool) -> Outcome:
    if not (place := _place(device)):
        return trial.lacking(f"PyTorch has no CUDA device named {device.adapter}")
    inputs, tensors = _upload(case, place)
    try:
        # What the function reads shows in an eager call. The compiler's own reads are none of the op's.
        eager = _function(case, compiled=False)
        with case.scope().running(passing=RuntimeError):
            eager(**tensors)
        return _judge_and_time(case, device, inputs, partial(_function(case, compiled), **tensors))
    except RuntimeError as error:
        return trial.lacking(error)


def _judge_and_time(case: StoredCase, device: DeviceInfo, inputs: Tensors, call: Function) -> Outcome:
    verdict = trial.judge(case, inputs, {name: tensor.cpu().numpy() for name, tensor in call().items()})
    if device.software:
        return trial.timed(verdict, lambda: _by_wall(call), device, "wall time on the CPU")
    with torch.cuda.device(_place(device)):
        return trial.timed(verdict, _graph_sampler(call), device, "CUDA graph, events")


def _by_wall(call: Callable[[], object]) -> tuple[float, bool]:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e6, False


def _graph_sampler(call: Callable[[], object]) -> Callable[[], tuple[float, bool]]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(trial.MAX_CALLS):
            call()

    def replay(count: int) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        # The untimed replay keeps the GPU busy while the timed ones are queued.
        graph.replay()
        start.record()
        for _ in range(count):
            graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000 / count

    count = max(1, round(BATCH_US / replay(1)))
    # An open CUDA context holds the clock up by itself.
    return lambda: (replay(count) / trial.MAX_CALLS, False)
