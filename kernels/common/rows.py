"""Ops along one axis see a tensor as rows, and lay workgroups over them. `rows.wgsl` is the other half."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from wgslbench.kernel import Capabilities, Dispatch, Point, Problem, Profile, Reach, TensorType, ceil_div, varies

from .keys import key_constants
from .sizes import MAX_CHUNKS, VECTOR_BYTES, choose_count, power_above, power_below, widest_vector

# Each costs a thread registers and a reduction, and a WGSL vector holds no more.
MAX_ROWS_PER_THREAD = 4
# Columns come in a power of two, which lets subgroups reduce, unless that takes this many times the threads needed.
MAX_SPARE_COLUMNS = 1.15
# A thread had better take this many times the loads that it was meant to than the row twice the threads.
MAX_EXTRA_ITEMS = 1.125
# On strided rows a reduction goes through workgroup memory, so a thread takes many elements: about so many of each row,
STRIDED_ITEMS = 18
# all of a row that is no longer than this,
MAX_UNSHARED_LENGTH = 32
# and even in a small tensor so many.
LEAST_STRIDED_ITEMS = 4


def bucket_end(extent: int) -> int:
    """The least of 1, 2, 3, 4, 6, 8, 12, ... that is at least `extent`."""
    power = int(power_above(extent))
    return power * 3 // 4 if 4 * extent <= 3 * power else power


def bucket_start(end: int) -> int:
    """The least extent of which `end` is the `bucket_end`."""
    return (end * 3 // 4 if end.bit_count() == 1 else end * 2 // 3) + 1


@dataclass(frozen=True)
class Rows:
    """A tensor as (outer, length, inner). With `inner` above 1 rows are strided: their elements lie that far apart."""

    outer: int
    length: int
    inner: int
    itemsize: int
    is_general: bool = False
    unrounded: "Rows | None" = None
    """Of `nominal` rows, those that they stand for."""

    @staticmethod
    def of(problem: Problem, name: str = "x") -> "Rows":
        tensor, axis = problem.inputs[name], problem.axis(name)
        outer, inner = math.prod(tensor.shape[:axis]), math.prod(tensor.shape[axis + 1 :])
        return Rows(outer, tensor.shape[axis], inner, tensor.itemsize, problem.is_general)

    @cached_property
    def nominal(self) -> "Rows":
        """What to choose constants by: for a general shader, the largest rows of the bucket."""
        if not self.is_general:
            return self
        outer = int(power_above(self.outer)) if self._may_change(self.outer) else self.outer
        length, inner = (bucket_end(each) if self._may_change(each) else each for each in (self.length, self.inner))
        return replace(self, outer=outer, length=length, inner=inner, unrounded=self)

    def _may_change(self, extent: int) -> bool:
        """Under one shader. A range says which extents do. In `wgslbench.run` none is said to, and all do."""
        return self.is_general and (varies(extent) or not any(map(varies, (self.outer, self.length, self.inner))))

    @property
    def least_length(self) -> int:
        """Of the bucket."""
        return bucket_start(self.nominal.length) if self._may_change(self.length) else self.length

    @property
    def count(self) -> int:
        return self.outer * self.inner

    @property
    def size(self) -> int:
        return self.count * self.length

    @property
    def is_contiguous(self) -> bool:
        return self.inner == 1

    def aligned_vector(self, most: int = VECTOR_BYTES) -> int:
        """The widest vector, of `most` elements or fewer, that never straddles the end of a row or of `inner`."""
        rows = self.unrounded or self
        widest = VECTOR_BYTES // self.itemsize if self.is_contiguous else MAX_ROWS_PER_THREAD
        extent = rows.length if self.is_contiguous else rows.inner
        # General shaders know only two alignments, so that they stay few.
        if rows._may_change(extent) and (varies(extent) or extent % widest):
            return 1
        return widest_vector(min(most, widest), extent)

    def is_ragged(self, vector: int) -> bool:
        """Whether rows may begin or end inside a vector."""
        return self.is_contiguous and vector > self.aligned_vector()

    def positions(self, vector: int) -> int:
        """The most vectors that one row touches."""
        if not self.is_contiguous:
            return self.length
        if self.is_general:
            return ceil_div((vector - 1 if self.is_ragged(vector) else 0) + self.length, vector)
        head = vector - math.gcd(vector, self.length) if self.outer > 1 else 0
        return ceil_div(head + self.length, vector)

    def columns(self, vector: int, most: int) -> int:
        """Threads side by side, `most` or fewer."""
        across = 1 if self.is_contiguous else self.inner // vector
        columns = min(power_below(most), power_above(across))
        tiles = ceil_div(across, columns)
        return columns if columns * tiles <= MAX_SPARE_COLUMNS * across else ceil_div(across, tiles)

    def threads_per_row(self, vector: int, items: int) -> int:
        """That cover a row with about `items` loads each."""
        return power_above(self.positions(vector) / items / MAX_EXTRA_ITEMS)

    def strided_threads_per_row(self, vector: int, profile: Profile) -> int:
        """Few, unless the tensor then has too few threads. As each has many loads in flight, a quarter fill the GPU."""
        threads, threads_wanted = self.count // vector, profile.threads_to_fill // 4
        if self.length <= MAX_UNSHARED_LENGTH and LEAST_STRIDED_ITEMS * threads >= threads_wanted:
            return 1
        spread = min(power_above(self.length / LEAST_STRIDED_ITEMS), power_below(threads_wanted / threads))
        return max(self.threads_per_row(vector, STRIDED_ITEMS), spread)

    def one_wave_width(self, cores: int) -> int:
        """The fewest neighbouring rows to a workgroup that leave no core with two workgroups, or all of them."""
        return ceil_div(self.inner, max(cores // self.outer, 1))

    def tile_width(self, most: int, profile: Profile) -> int:
        """That as a power of two, up to `most`. Where only some cores would get a second tile, small ones even out."""
        if (wanted := power_above(self.one_wave_width(profile.cores))) <= most:
            return wanted
        is_uneven = profile.cores < self.outer * ceil_div(self.inner, most) < 2 * profile.cores
        return min(most, profile.cache_line_bytes // 2 // self.itemsize) if is_uneven else most

    def cache_lines(self, profile: Profile) -> float:
        """That a tile touches, if it is narrower than one."""
        return float(self.length * min(self.inner * self.itemsize / profile.cache_line_bytes, 1))

    def tiles(self, vector: int, columns: int) -> int:
        """Of `columns` threads side by side, to cover all rows."""
        return self.outer * ceil_div(self.inner, columns * (1 if self.is_contiguous else vector))

    def choose_chunks(self, point: Point, device: Capabilities, wanted: int) -> int:
        """At least as many as it takes for each to fit in a binding, with room for rounding it up."""
        nbytes = self.length * self.inner * self.itemsize
        least = 1 if nbytes <= device.max_binding_bytes else ceil_div(2 * nbytes, device.max_binding_bytes)
        return choose_count(point, "CHUNKS", max(wanted, least), MAX_CHUNKS)

    def scratch(self, words_per_row: int) -> TensorType:
        return TensorType((self.count * words_per_row,), "uint32")


@dataclass(frozen=True)
class Layout:
    """A workgroup is `depth` x `threads_per_row` x `columns` threads, and takes one chunk of its rows.

    A thread loads `items` vectors at once, `steps` times over. On contiguous rows a vector lies along the row.
    On strided ones it lies across them, so that the thread serves `vector` neighbouring rows.
    """

    rows: Rows
    vector: int
    columns: int
    threads_per_row: int
    depth: int
    items: int
    steps: int
    loops: bool
    """Whether `steps` is above 1 anywhere in the bucket."""
    most_chunks: int = 1
    """`chunks` is no more anywhere in the bucket."""

    @staticmethod
    def over(
        rows: Rows, *, threads: int, vector: int, columns: int, threads_per_row: int, items: int, chunks: int = 1
    ) -> "Layout":
        """Cover the rows in about `chunks` chunks. `columns`, `threads_per_row` and `items` are upper bounds."""
        columns = min(columns, threads)
        positions = ceil_div(rows.nominal.positions(vector), chunks)
        threads_per_row = min(power_below(min(threads_per_row, threads // columns)), power_above(positions))
        most_steps = ceil_div(positions, threads_per_row * items)
        if most_steps == 1 or not rows.is_general:
            items = ceil_div(positions, threads_per_row * most_steps)
        steps = ceil_div(rows.positions(vector), chunks * threads_per_row * items) if most_steps > 1 else 1
        depth = threads // (threads_per_row * columns)
        return Layout(rows, vector, columns, threads_per_row, depth, items, steps, most_steps > 1, chunks)

    @property
    def threads(self) -> int:
        return self.depth * self.threads_per_row * self.columns

    @property
    def rows_per_thread(self) -> int:
        return 1 if self.rows.is_contiguous else self.vector

    @property
    def run(self) -> int:
        """The elements of one row in a vector."""
        return self.vector // self.rows_per_thread

    @property
    def chunk_length(self) -> int:
        return self.threads_per_row * self.items * self.steps * self.run

    @property
    def chunks(self) -> int:
        return ceil_div(self.rows.positions(self.vector) * self.run, self.chunk_length)

    @property
    def grid(self) -> dict[str, int]:
        tiles = ceil_div(self.rows.inner, self.columns * self.rows_per_thread)
        return {"tile": tiles, "chunk": self.chunks, "block": ceil_div(self.rows.outer, self.depth)}

    def reach(self, length: int | None = None, chunk_length: int | None = None) -> Reach:
        """Into the tensor itself, or into one whose rows have another length and share for each chunk."""
        length = self.rows.length if length is None else length
        chunk_length = self.chunk_length if chunk_length is None else chunk_length
        inner, width = self.rows.inner, self.columns * self.rows_per_thread
        strides = {"tile": width, "chunk": chunk_length * inner, "block": self.depth * length * inner}
        return Reach(strides, ((self.depth - 1) * length + min(chunk_length, length) - 1) * inner + width)

    def constants(self, dtype: str, smallest: bool = False) -> dict[str, Any]:
        """For `rows.wgsl` and `keys.wgsl`. The elements of `dtype` may be stored in the low bits of words."""
        return key_constants(dtype, smallest) | {
            "WORKGROUP_SIZE": self.threads,
            "ELEMENT_BITS": 8 * self.rows.itemsize,
            "VECTOR": self.vector,
            "ROWS_PER_THREAD": self.rows_per_thread,
            "COLUMNS": self.columns,
            "THREADS_PER_ROW": self.threads_per_row,
            "DEPTH": self.depth,
            "ITEMS": self.items,
            "INSIDE_ITEMS": self._inside_items,
            "LOOPS": self.loops,
            "IS_CONTIGUOUS": bool(self.rows.is_contiguous),
            "IS_RAGGED": bool(self.rows.is_ragged(self.vector)),
            "PADDING": _padding(dtype, smallest, self.rows.itemsize),
        }

    @property
    def _inside_items(self) -> int:
        """Those that end within the row in every thread and step, and for any length of the bucket."""
        step = self.threads_per_row * self.items
        if not self.rows.is_general:
            return max(self.rows.length // self.run - (self.chunks * self.steps - 1) * step, 0) // self.threads_per_row
        is_one_step = self.rows.nominal.positions(self.vector) <= step
        return self.rows.least_length // self.run // self.threads_per_row if is_one_step else 0

    @property
    def sizes(self) -> dict[str, int]:
        extents = {"outer": self.rows.outer, "length": self.rows.length, "inner": self.rows.inner}
        return extents | {"chunks": self.chunks, "steps": self.steps}

    def dispatch(self, shader: str, constants: Mapping[str, Any], reach: Mapping[str, Reach], **more: Any) -> Dispatch:
        return Dispatch(shader, self.grid, constants, {"x": self.reach(), **reach}, sizes=self.sizes, **more)


def _padding(dtype: str, smallest: bool, itemsize: int) -> int:
    """A word full of the element that ranks last."""
    if dtype.startswith("float"):
        element = np.array(np.nan if smallest else -np.inf, dtype)
    else:
        element = np.array(np.iinfo(dtype).max if smallest else np.iinfo(dtype).min, dtype)
    return int.from_bytes(element.tobytes().ljust(itemsize, b"\0") * (4 // itemsize), "little")
