"""Plan tile.wgsl: a box of the tensor is read in the input's order and written in the output's."""

from typing import Any

from wgslbench.kernel import Capabilities, Dispatch, Plan, Point, Problem, TensorType, Unsupported, ceil_div

from ..common.sizes import CORES, SECTOR_BYTES, choose_count, clamp, power_below, workgroup_size
from .axes import Axis, merged_axes
from .box import Side, choose_sides

# The shader unrolls a thread's turns.
MAX_TURNS = 128


def _tile_bytes(x: TensorType, innermost: Axis, threads: int) -> int:
    # Runs that begin inside a word take several times the instructions, so a thread gets fewer of them.
    if innermost.extent >= 16 and innermost.extent * x.itemsize % 4:
        return 2048
    return clamp(power_below(x.nbytes / CORES / 2), 2048, min(32 * threads, 8192))


def _share_out(rows: int, numbers: int, threads: int) -> tuple[int, int]:
    """The threads to lay across a row of `numbers` vectors, and the turns that they take for all the rows."""
    widths = {ceil_div(numbers, turns) for turns in range(1, numbers + 1)} & set(range(min(numbers, 8), threads + 1))
    turns = {
        across: ceil_div(numbers, across) * ceil_div(rows, threads // across)
        for across in sorted(widths or {threads}, reverse=True)
    }
    across = min(turns, key=turns.__getitem__)
    if turns[across] > MAX_TURNS:
        raise Unsupported(f"the tile is too large for {threads} threads")
    return across, turns[across]


def _loading(x: TensorType, source: Side, innermost: Axis, threads: int) -> dict[str, Any]:
    per_word = 4 // x.itemsize
    # Wide loads scatter into workgroup memory, which short runs on either side turn into bank conflicts.
    words = 4 if min(source.box[innermost], source.run_length) >= 16 else 1
    aligned = source.alignment(words * per_word)
    vector = max(aligned, per_word)
    loads = ceil_div(source.run_length, vector)
    across, turns = _share_out(source.row_count, loads, threads)
    return {
        "LOAD_VECTOR": vector,
        "LOADS": loads,
        "SOURCE_ROWS": source.row_count,
        "LAST_LOAD": (x.size - 1) // vector,
        "ITEMS": turns,
        "loads_across": across,
        "ragged_loads": aligned < per_word,
        "source_rows": source.walk(source.rows, source.strides),
    }


def _storing(x: TensorType, target: Side, threads: int) -> dict[str, Any]:
    per_word = 4 // x.itemsize
    # A wide store gathers from rows far apart, which share banks if the rows are short.
    words = 1 if target.run[0].source_stride * x.itemsize < SECTOR_BYTES else max(x.itemsize, 2)
    aligned = target.alignment(words * per_word)
    vector = max(aligned, per_word)
    stores = ceil_div(target.run_length + vector - aligned, vector)
    # Where neighbouring rows of the output come from one word, one thread takes them all and reads it once.
    shares_words = any(axis.source_stride == 1 and target.box[axis] % per_word == 0 for axis in target.rows[:1])
    gang = per_word if shares_words and aligned >= per_word else 1
    across, _ = _share_out(target.row_count // gang, stores, threads)
    return {
        "STORE_VECTOR": vector,
        "STORES": stores,
        "TARGET_ROWS": target.row_count,
        "TARGET_RUN": target.run_length,
        "GANG": gang,
        "SKEW": max(32 // across, 1),
        "stores_across": across,
        "ragged_stores": aligned < per_word,
        "target_rows": target.walk(target.rows, target.strides),
    }


def plan_tile(problem: Problem, device: Capabilities, point: Point) -> Plan:
    x, axes = problem.inputs["x"], merged_axes(problem)
    threads = workgroup_size(point, device, 128 if x.itemsize == 4 else 256)
    tile_bytes = choose_count(point, "TILE_BYTES", _tile_bytes(x, axes[0], threads), 2**16)
    source, target = choose_sides(axes, tile_bytes, x.itemsize)
    box, names = source.box, {axis: f"axis{number}" for number, axis in enumerate(axes)}

    def cuts(among: list[Axis]) -> list[tuple[str, int, int, int]]:
        """The axes on which the last box sticks out: name, box, extent and step."""
        steps = target.steps(among)
        return [(names[axis], box[axis], axis.extent, steps[axis]) for axis in among if axis.extent % box[axis]]

    constants = {
        "WORKGROUP_SIZE": threads,
        "PER_WORD": 4 // x.itemsize,
        **_loading(x, source, axes[0], threads),
        **_storing(x, target, threads),
        "origins": [(names[axis], box[axis] * axis.source_stride, box[axis] * axis.target_stride) for axis in axes],
        # Where a step along the output's runs and rows leads in workgroup memory: to which row, and how far in.
        "run_to_row": target.walk(target.run, source.steps(source.rows)),
        "run_to_column": target.walk(target.run, source.steps(source.run)),
        "rows_to_row": target.walk(target.rows, source.steps(source.rows)),
        "rows_to_column": target.walk(target.rows, source.steps(source.run)),
        "cut_run": cuts(target.run),
        "cut_rows": cuts(target.rows),
    }
    grid = {names[axis]: ceil_div(axis.extent, box[axis]) for axis in axes}
    return Plan([Dispatch("tile.wgsl", grid, constants, {"x": source.reach(names), "y": target.reach(names)})])
