"""The stopping rule, slow-clock detection and change detection, on synthetic samples."""

import itertools
import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wgslbench.gpu.timing import Timer
from wgslbench.report.changes import classify
from wgslbench.sampling import HARDWARE, Series, is_slowed, spread


def samples_until_done(samples, seconds_each=0.001, reported=False):
    series = Series()
    for count, sample in enumerate(samples, 1):
        series.add(sample)
        if series.is_done(HARDWARE, count * seconds_each, reported):
            return series
    raise AssertionError("it never stopped")


def noisy(sigma):
    generator = random.Random(1)
    return (generator.gauss(10, 10 * sigma) for _ in range(10_000))


def test_steady_samples_stop_at_the_minimum():
    assert len(samples_until_done(noisy(0.001)).trusted) == HARDWARE.min_samples


def test_noisy_samples_go_on_until_the_median_is_precise():
    series = samples_until_done(noisy(0.03))
    assert HARDWARE.min_samples < len(series.trusted) < HARDWARE.seconds / 0.001
    assert series.median == pytest.approx(10, rel=0.02)


def test_a_reported_figure_outlasts_a_few_samples_that_agree_by_chance():
    samples = [3.77, 3.77, 3.62, 3.77, 3.7, *[3.61, 3.62, 3.7, 3.62] * 10]
    assert samples_until_done(samples).median == 3.77
    assert samples_until_done(samples, reported=True).median == 3.62


def test_a_reported_figure_of_a_long_kernel_stops_with_the_budget():
    assert len(samples_until_done(noisy(0.001), seconds_each=1, reported=True).trusted) == HARDWARE.min_samples


def test_hopeless_noise_stops_with_the_budget():
    assert len(samples_until_done(noisy(0.3), seconds_each=HARDWARE.seconds / 20).trusted) == 20


def test_an_outlier_moves_neither_figure_nor_noise():
    series = samples_until_done([10, 10.01, 300, 9.99, 10])
    assert (series.median, series.noise) == (10, pytest.approx(0.0015, abs=0.001))


@given(st.lists(st.floats(1, 1e6), min_size=2, max_size=30), st.floats(0.01, 100))
def test_spread_is_relative(samples, scale):
    assert spread([sample * scale for sample in samples]) == pytest.approx(spread(samples), rel=1e-6, abs=1e-9)


def test_a_slowed_device_shows_in_either_reference():
    assert not is_slowed([101, 99], 100)
    assert is_slowed([570, 100], 100)
    assert is_slowed([100, 115], 100)


def sample_on_a_scripted_gpu(slowdowns):
    """The real sampling loop, on a device that is slower by the given factor in each round."""
    factors, restores = iter(slowdowns), []
    timer = Timer.__new__(Timer)
    timer._device = SimpleNamespace(info=SimpleNamespace(software=False))
    timer._calibrated = SimpleNamespace(
        method="timestamps",
        reference="reference",
        full_speed_us=100,
        hold=lambda: None,
        restore=lambda: restores.append(1),
    )

    def time(batches):
        factor = next(factors)
        return [factor * (100 if batch == "reference" else 20) for batch in batches]

    timer.stopwatch = SimpleNamespace(time=time, method="timestamps", shortest_us=0)
    return timer.sample({"kernel": 20})["kernel"], len(restores)


def test_steady_samples_from_a_slowed_device_are_taken_again():
    series, restores = sample_on_a_scripted_gpu(itertools.chain([3] * 6, itertools.repeat(1)))
    assert (series.median, series.suspect, restores) == (20, False, 7)


def test_a_device_that_stays_slow_gives_a_suspect_figure():
    series, _ = sample_on_a_scripted_gpu(itertools.repeat(3))
    assert (series.median, series.noise, series.suspect) == (60, 0, True)


@pytest.mark.parametrize(
    ("now", "kind"),
    [
        ({"time_us": 11}, "slower"),
        ({"time_us": 9}, "faster"),
        ({"time_us": 10.4}, "same"),
        ({"time_us": 11, "noise": 0.05}, "same"),
        ({"time_us": 30, "suspect": True}, "same"),
        ({"time_us": None, "failed": True}, "broke"),
    ],
)
def test_changes_count_only_beyond_the_noise(now, kind):
    before = {"time_us": 10, "noise": 0.01, "suspect": False, "failed": False}
    assert classify(before, before | now, software=False).kind == kind
