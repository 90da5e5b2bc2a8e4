"""What all peers share: the check, and sampling."""

import time
from collections.abc import Callable
from dataclasses import replace

from wgslbench.kernel.check import Verdict
from wgslbench.kernel.op import Tensors
from wgslbench.sampling import HARDWARE, SOFTWARE, Series
from wgslbench.store.cache import Traced
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import Outcome
from wgslbench.store.stored_case import StoredCase
from wgslbench.store.tensors import read_tensors

# Calls in one captured graph, which is enough to hide the cost of launching it.
MAX_CALLS = 20


def judge(case: StoredCase, inputs: Tensors, outputs: Tensors) -> Verdict:
    """By the op's own check, unless its `peer.py` allows for other tie rules or accumulation."""
    types = case.problem.outputs
    actual = {
        name: outputs[name].astype(tensor.dtype, copy=False).reshape(tensor.shape) for name, tensor in types.items()
    }
    expected = read_tensors(case.reference)
    with case.scope().running() as kernel:
        if lenient := kernel.peer_hook("check"):
            verdict: Verdict = lenient(case.problem, inputs, actual, expected)
            return verdict
    return case.judge()(actual)


def traced(function: Callable[[StoredCase, DeviceInfo], Outcome]) -> Callable[[StoredCase, DeviceInfo], Traced]:
    """Adds what the op's code read to a peer's outcome."""
    return lambda case, device: Traced(function(case, device), *case.scope().trace())


def timed(verdict: Verdict, sample: Callable[[], tuple[float, bool]], device: DeviceInfo, method: str) -> Outcome:
    """`sample` gives microseconds per call, and whether the device was slowed."""
    outcome = Outcome("wrong" if verdict.fault else "pass", verdict.fault, verdict.max_error)
    if verdict.fault:
        return outcome
    series, start = Series(), time.monotonic()
    # Peers can be a thousand times slower than a copy, so they get less time to settle.
    budget = SOFTWARE if device.software else replace(HARDWARE, seconds=0.1, precision=0.01)
    while not series.is_done(budget, time.monotonic() - start):
        series.add(*sample())
    return replace(outcome, time_us=series.median, noise=series.noise, suspect=series.suspect, method=method)


def lacking(cause: object) -> Outcome:
    return Outcome("unsupported", " ".join(str(cause).split())[:300])
