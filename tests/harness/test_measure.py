"""In-place plans, and the options of a measurement."""

import numpy as np
import pytest
from wgslbench.gpu.timing import Timer

from tests.shaders import outcomes_of, program_of, shader, vector_problem


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("count", [61, 5000])
def test_every_run_of_an_in_place_plan_starts_from_its_input(count, timed):
    x = np.arange(2, count + 2, dtype=np.float32)
    body = f"if i < {count}u {{ y[i] *= y[i]; }}"
    programs = {"right": program_of(shader(body), count), "idle": program_of(shader("y[0] *= 1.0;"), count)}
    outcomes = outcomes_of(programs, x, x * x, problem=vector_problem(count, in_place={"y": "x"}), timed=timed)
    assert (outcomes["right"].status, outcomes["idle"].status) == ("pass", "wrong")
    if timed:
        assert outcomes["right"].method == "timestamps, less restoring"
        assert outcomes["right"].time_us > 0


@pytest.mark.parametrize(("by_cold", "winner"), [(False, "quick"), (True, "slow")])
def test_the_winner_may_be_picked_by_cold_time(monkeypatch, by_cold, winner):
    def cold(self, runnable, prepare=None):
        runnable.submit()
        return 100.0 / runnable.dispatches

    monkeypatch.setattr(Timer, "cold", cold)
    x = np.ones(4096, np.float32)
    quick = program_of(shader("y[i] = x[i];"), x.size)
    outcomes = outcomes_of(
        {"quick": quick, "slow": type(quick)(quick.steps * 50, {})}, x, x, timed=True, by_cold=by_cold
    )
    assert [name for name, outcome in outcomes.items() if outcome.is_winner] == [winner]
