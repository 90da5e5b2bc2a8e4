"""Timestamps and subgroups that differ from this machine's."""

import itertools
import re
from contextlib import ExitStack

import numpy as np
import pytest
from wgslbench.gpu.clock import Clock
from wgslbench.gpu.executor import Runnable, allocate
from wgslbench.gpu.stopwatch import Stopwatch
from wgslbench.gpu.timing import Timer

from tests.runtimes.emulation import emulated
from tests.runtimes.programs import PROBLEM, elementwise

BROKEN = {
    "are zero": np.zeros_like,
    "run backwards": lambda ticks: ticks.max() + 1 - ticks,
    "stand still": lambda ticks: np.full_like(ticks, 123_456_789),
    "run faster than time": lambda ticks: ticks + np.arange(ticks.size) % 2 * 10**12,
}


@pytest.fixture
def counter():
    """Makes a runnable on a device, and a function that tells how often it has run."""
    with ExitStack() as owner:

        def make(device):
            buffers = allocate(device, PROBLEM.inputs | PROBLEM.outputs, owner)
            device.fill(buffers["y"], 0)
            runnable = Runnable(device, elementwise("y[i] += 1 + x[i];"), buffers)
            return runnable, lambda: int(device.read_all(buffers["y"], 4).view(np.uint32)[0])

        yield make


def failing_after(readings, fault):
    count = itertools.count()
    return lambda ticks: ticks if next(count) < readings else fault(ticks)


@pytest.mark.parametrize("readings", [0, 6], ids=["from the start", "midway"])
@pytest.mark.parametrize("words", BROKEN)
def test_broken_timestamps_give_way_to_wall_time(words, readings, counter, capsys):
    device = emulated(ticks=failing_after(readings, BROKEN[words]))
    timer, (runnable, _) = Timer(device), counter(device)
    series = timer.sample({runnable: timer.once(runnable)})[runnable]
    assert timer.stopwatch.method == "wall"
    assert min(series.trusted + series.slowed) > 0
    assert capsys.readouterr().err.count(f"timestamps {words}") == 1


def test_an_estimate_is_one_run_even_as_timestamps_fail(counter):
    device = emulated(ticks=failing_after(5, np.zeros_like))
    timer, (runnable, runs) = Timer(device), counter(device)
    assert timer.stopwatch.method == "timestamps"
    assert timer.once(runnable) > 0
    assert (timer.stopwatch.method, runs()) == ("wall", 1)


@pytest.mark.parametrize("step_us", [65.536, 100, 1000])
def test_rounded_timestamps_lengthen_the_batches_and_never_read_zero(step_us, counter):
    device = emulated(ticks=lambda ticks: ticks - ticks % round(step_us * 1000 / device.backend.tick_ns) + 7)
    timer, (runnable, runs) = Timer(device), counter(device)
    assert min(timer.once(runnable) for _ in range(20)) >= step_us
    time_us = timer.sample({runnable: step_us})[runnable].median
    assert (timer.stopwatch.method, timer.stopwatch.rounding_us) == ("timestamps", pytest.approx(step_us))
    assert runs() * time_us >= 25 * step_us
    assert (timer.cold(runnable) or 10 * step_us) >= 10 * step_us


@pytest.mark.parametrize("ticks", [np.zeros_like, lambda ticks: 5 + np.arange(ticks.size)], ids=["zero", "tiny"])
def test_the_burst_stays_within_what_the_device_can_run(ticks):
    device = emulated(ticks=ticks)
    stopwatch = Stopwatch(device)
    Clock(device, stopwatch).restore()
    # Unchecked, it grows eightfold in each of at least ten rounds.
    assert max(device.backend.workgroups) <= (2**14 if device.info.software else 2**21)


def test_the_peak_is_measured_once(device):
    timer = Timer(device)
    assert 0 < timer.peak_gflops("float32") == timer.peak_gflops("int8") <= timer.peak_gflops("float16")


def rebinding(builtin, expression):
    """The shader sees `expression` as the builtin, whose true value is `real`."""

    def edit(code):
        if not (found := re.search(rf"@builtin\({builtin}\) (\w+)", code)):
            return code
        head, brace, body = code[found.end() :].partition("{")
        return f"{code[: found.start(1)]}real{head}{brace} let {found[1]} = {expression};{body}"

    return edit


ODD_SUBGROUPS = {
    "half full": rebinding("subgroup_size", "2 * real"),
    "half full in large workgroups": rebinding("subgroup_size", "real * select(1u, 2u, THREADS >= 256)"),
    "interleaved": rebinding("local_invocation_index", "real / 2 + real % 2 * THREADS / 2"),
    "refused": lambda code: code.replace("subgroupMin", "subgroupMissing"),
}


@pytest.mark.parametrize("kind", ODD_SUBGROUPS)
def test_plans_are_made_without_subgroups_that_are_not_full_runs(kind, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert emulated().info.capabilities.subgroups
    info = emulated(code=ODD_SUBGROUPS[kind]).info
    assert not info.capabilities.subgroups
    assert info.label.endswith("without subgroups]")
    assert "not full runs" in capsys.readouterr().err


def test_a_workspace_remembers_the_probe_for_each_driver(monkeypatch, tmp_path):
    for name in ("kernels", "artifacts"):
        (tmp_path / name).mkdir()
    (tmp_path / "Snakefile").touch()
    monkeypatch.chdir(tmp_path)
    assert emulated().backend.workgroups
    assert not emulated().backend.workgroups
    [note] = tmp_path.glob("artifacts/subgroups/*")
    note.write_text("tr")
    assert emulated().backend.workgroups
    assert not emulated(code=ODD_SUBGROUPS["half full"], driver="newer").info.capabilities.subgroups
    assert emulated().info.capabilities.subgroups
