"""Where a model's time goes, for suites whose cases say how often the model runs them."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from wgslbench.report.rows import Row


@dataclass(frozen=True)
class Model:
    suite: str
    rows: list[Row]
    """One for each case. A range's greatest bucket stands for it."""

    @cached_property
    def by_case(self) -> list[tuple[Row, float]]:
        """Microseconds for all occurrences, the largest first. A range counts at its greatest size."""
        greatest = {row: max((row.best, *row.sizes), key=lambda item: item["bytes"] or 0) for row in self.rows}
        times = {row: row.best["occurrences"] * item["time_us"] for row, item in greatest.items() if item["time_us"]}
        return sorted(times.items(), key=lambda pair: -pair[1])

    @property
    def by_op(self) -> list[tuple[str, float]]:
        times: dict[str, float] = defaultdict(float)
        for row, time_us in self.by_case:
            times[row.op] += time_us
        return sorted(times.items(), key=lambda pair: -pair[1])

    @cached_property
    def total_us(self) -> float:
        return sum(time_us for _, time_us in self.by_case)

    @property
    def over_limit(self) -> float | None:
        return self._mean(lambda row: row.over_limit)

    @property
    def speedup(self) -> float | None:
        return self._mean(Row.speedup)

    def _mean(self, figure: Callable[[Row], float | None]) -> float | None:
        """Geometric, and weighed by occurrence."""
        known = {row: value for row in self.rows if (value := figure(row))}
        if not known:
            return None
        weights = [row.best["occurrences"] for row in known]
        return math.exp(statistics.fmean(map(math.log, known.values()), weights))


def models(rows: list[Row]) -> list[Model]:
    suites: dict[str, dict[tuple[str, str], Row]] = defaultdict(dict)
    for row in sorted((row for row in rows if row.best["occurrences"]), key=lambda row: row.best["bytes"] or 0):
        suites[row.best["suite"]][row.op, row.best["case_name"]] = row
    found = (Model(suite, list(cases.values())) for suite, cases in sorted(suites.items()))
    return [model for model in found if model.by_case]
