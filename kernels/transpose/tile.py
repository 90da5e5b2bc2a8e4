"""The tile route: a box of the tensor is read in the input's order and written in the output's."""

import math
from dataclasses import dataclass

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, Reach, Unsupported, ceil_div

from ..common.sizes import (
    CORES,
    MAX_ITEMS,
    SECTOR_BYTES,
    choose_count,
    clamp,
    power_below,
    widest_vector,
    workgroup_size,
)
from .axes import Axis, merged_axes

Box = dict[Axis, int]


@dataclass(frozen=True)
class Side:
    """The box as one tensor sees it: rows, each a run of neighbouring elements."""

    run: list[Axis]
    rows: list[Axis]
    strides: dict[Axis, int]
    box: Box

    @property
    def run_length(self) -> int:
        return math.prod(self.box[axis] for axis in self.run)

    @property
    def row_count(self) -> int:
        return math.prod(self.box[axis] for axis in self.rows)

    def alignment(self, most: int) -> int:
        """The widest vector at which every run of every box begins and ends."""
        last = self.run[-1]
        return widest_vector(most, self.run_length, self.strides[last] * last.extent)

    def reach(self, names: dict[Axis, str]) -> Reach:
        strides = {names[axis]: self.box[axis] * stride for axis, stride in self.strides.items()}
        # An unaligned load also reads the word after its own.
        return Reach(strides, sum((self.box[axis] - 1) * stride for axis, stride in self.strides.items()) + 8)


def _side(strides: dict[Axis, int], box: Box, stop_before: Axis | None = None) -> Side:
    order = sorted(strides, key=strides.__getitem__)
    length = 1
    while (
        length < len(order)
        and box[order[length - 1]] == order[length - 1].extent
        and order[length] != stop_before
    ):
        length += 1
    return Side(order[:length], order[length:], strides, box)


def _choose_box(source: dict[Axis, int], target: dict[Axis, int], elements: int, itemsize: int) -> Box:
    """Double whichever side has the shorter run, until the box holds about `elements`."""
    box = dict.fromkeys(target, 1)
    while 1.5 * math.prod(box.values()) <= elements:
        axis = min(_side(target, box), _side(source, box), key=lambda side: side.run_length).run[-1]
        if box[axis] == axis.extent:
            break
        box[axis] = min(2 * box[axis], axis.extent)
    for axis, size in box.items():
        # Even out the boxes where the last would be mostly empty.
        count, unit = ceil_div(axis.extent, size), min(size, SECTOR_BYTES // itemsize)
        if count * size > 1.12 * axis.extent:
            box[axis] = ceil_div(axis.extent, count * unit) * unit
    return box


def _share_out(rows: int, numbers: int, threads: int) -> tuple[int, int]:
    """The threads to lay across a row of `numbers` vectors, and the turns that they take for all the rows."""
    options = sorted(
        {ceil_div(numbers, turns) for turns in range(1, numbers + 1)}
        & set(range(min(numbers, 8), threads + 1))
    )
    turns = {
        across: ceil_div(numbers, across) * ceil_div(rows, threads // across)
        for across in reversed(options or [threads])
    }
    return min(turns.items(), key=lambda option: option[1])


def plan_tile(problem: Problem, device: Capabilities, point: Point) -> Plan:
    x, axes = problem.inputs["x"], merged_axes(problem)
    per_word = 4 // x.itemsize
    threads = workgroup_size(point, device, 128 if x.itemsize == 4 else 256)
    # Runs that begin inside a word take several times the instructions, so a thread gets fewer of them.
    is_wordwise = x.itemsize == 4 or axes[0].extent < 16 or axes[0].extent % per_word == 0
    tile_bytes = choose_count(point, "TILE_BYTES", clamp(power_below(x.nbytes / CORES / 2), 2048, min(32 * threads, 8192) if is_wordwise else 2048), 2**16)
    source_strides = {axis: axis.source_stride for axis in axes}
    target_strides = {axis: axis.target_stride for axis in axes}
    box = _choose_box(source_strides, target_strides, tile_bytes // x.itemsize, x.itemsize)
    # Rows of workgroup memory are padded against bank conflicts, which helps if the output runs across them.
    starts_on_word = axes[0].source_stride * x.itemsize % 4 == 0 and axes[0].source_stride * x.itemsize >= 16
    source = _side(source_strides, box, stop_before=axes[0] if starts_on_word else None)
    target = _side(target_strides, box)

    # A wide store gathers from rows far apart, which share banks if the rows are short.
    most_words = 1 if axes[0].source_stride * x.itemsize < 32 else max(x.itemsize, 2)
    load = source.alignment(choose_count(point, "LOAD_WORDS", 4 if min(box[axes[0]], source.run_length) >= 16 else 1, 4) * per_word)
    store = target.alignment(choose_count(point, "STORE_WORDS", most_words, 4) * per_word)
    load_vector, store_vector = max(load, per_word), max(store, per_word)
    loads = ceil_div(source.run_length, load_vector)
    stores = ceil_div(target.run_length + store_vector - store, store_vector)
    # Where neighbouring rows of the output come from one word, one thread takes them all and reads it once.
    is_ganged = (
        bool(target.rows) and target.rows[0].source_stride == 1 and box[target.rows[0]] % per_word == 0
    )
    gang = per_word if is_ganged and store >= per_word and point.choose("GANG", 1) else 1
    loads_across, load_turns = _share_out(source.row_count, loads, threads)
    stores_across, store_turns = _share_out(target.row_count // gang, stores, threads)
    if max(load_turns, store_turns) > 2 * MAX_ITEMS:
        raise Unsupported(f"a tile of {tile_bytes:,} bytes is too much for {threads} threads")

    def steps(side_axes: list[Axis]) -> dict[Axis, int]:
        return {
            axis: math.prod(box[before] for before in side_axes[:index])
            for index, axis in enumerate(side_axes)
        }

    def spread(side_axes: list[Axis], strides: dict[Axis, int]) -> list[tuple[int, int]]:
        return [(box[axis], strides.get(axis, 0)) for axis in side_axes if box[axis] > 1]

    order = axes if point.choose("ORDER", 0) == 0 else source.run + source.rows
    names = {axis: f"axis{number}" for number, axis in enumerate(order)}
    cut = [axis for axis in axes if axis.extent % box[axis]]
    constants = {
        "WORKGROUP_SIZE": threads,
        "PER_WORD": per_word,
        "LOAD_VECTOR": load_vector,
        "LOADS": loads,
        "SOURCE_ROWS": source.row_count,
        "LAST_LOAD": (x.size - 1) // load_vector,
        "STORE_VECTOR": store_vector,
        "STORES": stores,
        "TARGET_ROWS": target.row_count,
        "TARGET_RUN": target.run_length,
        "GANG": gang,
        "SKEW": max(32 // stores_across, 1),
        "ITEMS": load_turns,
        "loads_across": loads_across,
        "stores_across": stores_across,
        "ragged_loads": load < per_word,
        "ragged_stores": store < per_word,
        "origins": [
            (names[axis], box[axis] * axis.source_stride, box[axis] * axis.target_stride) for axis in axes
        ],
        "source_rows": spread(source.rows, source_strides),
        "target_rows": spread(target.rows, target_strides),
        # Where a step along the output's runs and rows leads in workgroup memory: to which row, and how far in.
        "run_to_row": spread(target.run, steps(source.rows)),
        "run_to_column": spread(target.run, steps(source.run)),
        "rows_to_row": spread(target.rows, steps(source.rows)),
        "rows_to_column": spread(target.rows, steps(source.run)),
        # The axes on which the last box sticks out: (name, box, extent, step in the run or in the rows).
        "cut_run": [
            (names[axis], box[axis], axis.extent, steps(target.run)[axis])
            for axis in cut
            if axis in target.run
        ],
        "cut_rows": [
            (names[axis], box[axis], axis.extent, steps(target.rows)[axis])
            for axis in cut
            if axis in target.rows
        ],
    }
    grid = {names[axis]: ceil_div(axis.extent, box[axis]) for axis in order}
    return Plan(
        [Dispatch("tile.wgsl", grid, constants, {"x": source.reach(names), "y": target.reach(names)})]
    )
