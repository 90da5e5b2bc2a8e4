"""Plans that find the best element of each row, with `best.wgsl`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Route, TensorType

from . import best_layouts
from .halves import with_halves
from .rows import Layout, Rows

# A route is not worth tuning where it loses this many dispatches' time to the other.
HOPELESS = 4


@dataclass(frozen=True)
class Search:
    rows: Rows
    dtype: str
    indices: str
    """The output for the winners' indices. With `with_values`, their elements go to `values`."""
    with_values: bool = False
    smallest: bool = False
    last_wins: bool = False

    def whole(self, device: Capabilities, point: Point) -> Plan:
        return Plan([self._dispatch(best_layouts.whole(self.rows, device, point), device, {"indices": self.indices})])

    def split(self, device: Capabilities, point: Point) -> Plan:
        first = best_layouts.split(self.rows, device, point)
        second = best_layouts.merge(replace(self.rows, length=first.chunks, itemsize=4), device)
        to_scratch = {"values": "chunk_values", "indices": "chunk_indices"}
        from_scratch = {"x": "chunk_values", "origins": "chunk_indices", "indices": self.indices}
        dispatches = [
            replace(self, with_values=True)._dispatch(first, device, to_scratch),
            replace(self._dispatch(second, device, from_scratch), label="merge"),
        ]
        return Plan(dispatches, dict.fromkeys(to_scratch.values(), self.rows.scratch(first.chunks)))

    def atomic(self, device: Capabilities, point: Point) -> Plan:
        """For contiguous rows that fit one binding, without values."""
        layout = best_layouts.atomic(self.rows, device, point)
        return Plan([self._dispatch(layout, device, {"indices": self.indices}, contends=True)])

    def _dispatch(
        self, layout: Layout, device: Capabilities, aliases: dict[str, str], contends: bool = False
    ) -> Dispatch:
        constants = layout.constants(self.dtype, self.smallest) | {
            "CONTENDS": contends,
            "TAGS": best_layouts.tags(layout),
        }
        constants |= {"LAST_WINS": self.last_wins, "HAS_VALUES": self.with_values, "HAS_ORIGINS": "origins" in aliases}
        outputs = ["indices", "values"] if self.with_values else ["indices"]
        reach = {} if contends else dict.fromkeys(outputs, layout.reach(layout.chunks, 1))
        x = TensorType((layout.rows.size,), f"uint{8 * layout.rows.itemsize}")
        return with_halves(layout.dispatch("common/best.wgsl", constants, reach, aliases=aliases), {"x": x}, device)


def routes(
    search: Callable[[Problem], Search], applies: Callable[[Problem], bool], split: str, whole: str
) -> list[Route]:
    """The two routes, under the names `split` and `whole`."""
    return [
        Route(
            split,
            lambda problem, device, point: search(problem).split(device, point),
            eligible=lambda problem, device: applies(problem) and Rows.of(problem).length > 1,
            preferred=lambda problem, device: _imbalance(problem, device) > 1,
            promising=lambda problem, device: _imbalance(problem, device) > 1 / HOPELESS,
        ),
        Route(
            whole,
            lambda problem, device, point: search(problem).whole(device, point),
            eligible=lambda problem, device: applies(problem),
            promising=lambda problem, device: _imbalance(problem, device) < HOPELESS,
        ),
    ]


def _imbalance(problem: Problem, device: Capabilities) -> float:
    return best_layouts.imbalance(Rows.of(problem).nominal, device.profile)
