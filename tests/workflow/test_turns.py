import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from wgslbench.worker.child import alone, announce, aside
from wgslbench.worker.pool import WorkerPool


def work_and_time(rounds, timing_s=0.02):
    """In a worker. When it was busy, and whether it was to be alone then."""
    spans = []

    def be_busy(seconds, is_alone):
        start = time.monotonic()
        time.sleep(seconds)
        spans.append((start, time.monotonic(), is_alone))

    for _ in range(rounds):
        for _ in range(3):
            announce("a program")
            be_busy(0.01, False)
            announce(None)
        with alone():
            be_busy(timing_s, True)
    return spans


def pass_notes(folder, times):
    """In a worker. The one that times does so only while the other stands aside, and then lets it go."""

    def wait_for(note):
        while not (folder / note).exists():
            time.sleep(0.01)

    if not times:
        with aside():
            (folder / "aside").touch()
            wait_for("timing")
        return time.monotonic()
    wait_for("aside")
    with alone():
        # Its own comparisons do not end its turn.
        with aside():
            (folder / "timing").touch()
            time.sleep(0.2)
        return time.monotonic()


def side_by_side(monkeypatch, calls, function="work_and_time"):
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    together = threading.Barrier(len(calls))
    with closing(WorkerPool()) as pool, ThreadPoolExecutor(len(calls)) as threads:

        def call(limit_s, *arguments):
            with pool.turns.working():
                together.wait()
                return pool.call(limit_s, f"{__name__}:{function}", *arguments)

        return list(threads.map(lambda arguments: call(*arguments), calls))


def test_nothing_runs_beside_a_worker_that_times(monkeypatch):
    workers = side_by_side(monkeypatch, [(60, 8)] * 3)
    overlaps = [
        one[2] or other[2]
        for number, own in enumerate(workers)
        for theirs in workers[:number]
        for one in own
        for other in theirs
        if one[0] < other[1] and other[0] < one[1]
    ]
    assert overlaps and not any(overlaps)


def test_a_worker_that_stands_aside_lets_another_time_and_comes_back_only_after_it(monkeypatch, tmp_path):
    back, timed = side_by_side(monkeypatch, [(60, tmp_path, False), (60, tmp_path, True)], "pass_notes")
    assert back > timed


def test_waiting_for_a_turn_does_not_count_against_the_time_limit(monkeypatch):
    _, hurried = side_by_side(monkeypatch, [(60, 1, 3.0), (2, 4, 0.0)])
    assert hurried[-1][1] - hurried[0][0] > 2
