"""On PYTHONPATH, this makes the worker log the seconds that the kernels under test take to compile and to run.

The harness's own kernels, transfers and checks do not count.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet


def _log(seconds: float) -> None:
    with Path(os.environ["KERNEL_SECONDS"]).open("a") as log:
        print(seconds, file=log)


def _install() -> None:
    from wgslbench.gpu import checker, executor, measure, stopwatch

    under_test: WeakSet[executor.Runnable] = WeakSet()

    def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *arguments: wrapper(original, *arguments))

    def prepare(original: Callable[..., checker.Candidate], *arguments: Any) -> checker.Candidate:
        candidate = original(*arguments)
        under_test.add(candidate.runnable)
        return candidate

    def compile_ahead(original: Callable[..., None], device: Any, programs: Any) -> None:
        device.wait()
        start = time.perf_counter()
        original(device, programs)
        _log(time.perf_counter() - start)

    def submit(original: Callable[..., None], runnable: executor.Runnable) -> None:
        runnable.device.wait()
        start = time.perf_counter()
        original(runnable)
        runnable.device.wait()
        _log((time.perf_counter() - start) * (runnable in under_test))

    def time_batches(original: Callable[..., list[float]], watch: Any, batches: Sequence[stopwatch.Batch]) -> Any:
        times_us = original(watch, batches)
        runs = [(batch.repeats + (batch.after is batch.runnable)) * (batch.runnable in under_test) for batch in batches]
        _log(sum(count * time_us for count, time_us in zip(runs, times_us, strict=True)) / 1e6)
        return times_us

    wrap(checker.Checker, "prepare", prepare)
    wrap(measure, "_compile_ahead", compile_ahead)
    wrap(executor.Runnable, "submit", submit)
    wrap(stopwatch.Stopwatch, "time", time_batches)


if "wgslbench.gpu.jobs" in sys.orig_argv:
    _install()
