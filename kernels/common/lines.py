"""Ops along one axis see a tensor as lines, and lay workgroups over them. `lines.wgsl` is the other half."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from wgslbench.kernel import Capabilities, Point, Problem, Reach, TensorType, ceil_div

from .sizes import MAX_CHUNKS, VECTOR_BYTES, choose_count, power_above, power_below, widest_vector

# The lines that one thread may serve at once. Each costs it registers and a reduction.
MAX_SLOTS = 4


@dataclass(frozen=True)
class Lines:
    """A tensor as (outer, length, inner). With `inner` above 1, a line's elements are that far apart."""

    outer: int
    length: int
    inner: int
    itemsize: int

    @staticmethod
    def of(problem: Problem, name: str = "x") -> "Lines":
        tensor, axis = problem.inputs[name], problem.axis(name)
        shape = tensor.shape
        return Lines(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]), tensor.itemsize)

    @property
    def count(self) -> int:
        return self.outer * self.inner

    @property
    def size(self) -> int:
        return self.count * self.length

    @property
    def contiguous(self) -> bool:
        return self.inner == 1

    def aligned_vector(self, most: int = VECTOR_BYTES) -> int:
        """The widest vector, of `most` elements or fewer, that never straddles the end of a line or a row."""
        most = min(most, VECTOR_BYTES // self.itemsize)
        return widest_vector(most, self.length) if self.contiguous else widest_vector(min(most, MAX_SLOTS), self.inner)

    def wide_vector(self, most: int = VECTOR_BYTES) -> int:
        """For contiguous lines: a wider vector than that, where the line is long enough to pay for masking its ends."""
        aligned = self.aligned_vector(most)
        ragged = min(most, VECTOR_BYTES // self.itemsize, power_below(self.length / 16))
        is_worth_it = ragged * self.itemsize <= 4 or self.length >= 32 * ragged
        return max(ragged, aligned) if is_worth_it else aligned

    def strided_vector(self, wide_from: int) -> int:
        """Each line that a thread serves costs it a reduction, so only large tensors get more than a word."""
        return self.aligned_vector(VECTOR_BYTES if self.size > wide_from else 4 // self.itemsize)

    def positions(self, vector: int) -> int:
        """The most loads that one line takes."""
        if not self.contiguous:
            return self.length
        head = vector - math.gcd(vector, self.length) if self.outer > 1 else 0
        return ceil_div(head + self.length, vector)

    def columns(self, vector: int, most: int) -> int:
        """Threads side by side, `most` or fewer: a power of two, unless that leaves many of them idle."""
        across = 1 if self.contiguous else self.inner // vector
        columns = min(power_below(most), power_above(across))
        tiles = ceil_div(across, columns)
        return columns if columns * tiles <= 1.15 * across else ceil_div(across, tiles)

    def team(self, vector: int, items: int) -> int:
        """The threads that cover a line with about `items` loads each. A few more loads beat twice the threads."""
        return power_above(self.positions(vector) / items / 1.125)

    def teams(self, vector: int, columns: int) -> int:
        """The tiles of `columns` threads that cover all lines."""
        return self.outer * ceil_div(self.inner, columns * (1 if self.contiguous else vector))

    def least_chunks(self, device: Capabilities) -> int:
        """For each to fit in a binding, with room for rounding it up."""
        nbytes = self.length * self.inner * self.itemsize
        return 1 if nbytes <= device.max_binding_bytes else ceil_div(2 * nbytes, device.max_binding_bytes)

    def choose_chunks(self, point: Point, device: Capabilities, wanted: int) -> int:
        return choose_count(point, "CHUNKS", max(wanted, self.least_chunks(device)), MAX_CHUNKS)

    def scratch(self, per_line: int) -> TensorType:
        return TensorType((self.count * per_line,), "uint32")


@dataclass(frozen=True)
class Tiling:
    """A workgroup is `rows` x `team` x `columns` threads, and each team takes one chunk of its lines.

    A thread loads `items` vectors at once, `steps` times over. On contiguous lines a vector lies along the
    line. On strided ones it lies across them, so that the thread serves `vector` neighbouring lines.
    """

    lines: Lines
    vector: int
    columns: int
    team: int
    rows: int
    items: int
    steps: int

    @staticmethod
    def over(
        lines: Lines, *, threads: int, vector: int, columns: int, team: int, items: int, chunks: int = 1
    ) -> "Tiling":
        """Cover the lines in about `chunks` chunks. `columns`, `team` and `items` are upper bounds."""
        columns = min(columns, threads)
        positions = ceil_div(lines.positions(vector), chunks)
        team = min(power_below(min(team, threads // columns)), power_above(positions))
        steps = ceil_div(positions, team * items)
        rows = threads // (team * columns)
        return Tiling(lines, vector, columns, team, rows, ceil_div(positions, team * steps), steps)

    @property
    def threads(self) -> int:
        return self.rows * self.team * self.columns

    @property
    def slots(self) -> int:
        return 1 if self.lines.contiguous else self.vector

    @property
    def span(self) -> int:
        """The positions in a chunk."""
        return self.team * self.items * self.steps

    @property
    def chunk_length(self) -> int:
        return self.span * self.vector // self.slots

    @property
    def chunks(self) -> int:
        return ceil_div(self.lines.positions(self.vector), self.span)

    @property
    def grid(self) -> dict[str, int]:
        tiles = ceil_div(self.lines.inner, self.columns * self.slots)
        return {"tile": tiles, "chunk": self.chunks, "block": ceil_div(self.lines.outer, self.rows)}

    @property
    def workgroups(self) -> int:
        return math.prod(self.grid.values())

    def reach(self, length: int | None = None, chunk_length: int | None = None) -> Reach:
        """Into the tensor itself, or into one whose lines have another length and share for each chunk."""
        length = self.lines.length if length is None else length
        chunk_length = self.chunk_length if chunk_length is None else chunk_length
        inner, width = self.lines.inner, self.columns * self.slots
        strides = {"tile": width, "chunk": chunk_length * inner, "block": self.rows * length * inner}
        return Reach(strides, ((self.rows - 1) * length + min(chunk_length, length) - 1) * inner + width)

    def constants(self, dtype: str, smallest: bool = False) -> dict[str, Any]:
        """For `lines.wgsl`. `dtype` is how to order the elements, which may be stored in wider words."""
        lines = self.lines
        ragged = lines.contiguous and lines.length % self.vector != 0
        whole = lines.length // self.vector if lines.contiguous else lines.length
        last_step = self.span * self.chunks - self.team * self.items
        # Items that never meet the end of a line need no masks.
        inside = [
            last_step + (item + 1) * self.team <= whole and not (ragged and lines.outer > 1 and item == 0)
            for item in range(self.items)
        ]
        return {
            "WORKGROUP_SIZE": self.threads,
            "OUTER": lines.outer,
            "LENGTH": lines.length,
            "INNER": lines.inner,
            "VECTOR": self.vector,
            "SLOTS": self.slots,
            "COLUMNS": self.columns,
            "TEAM": self.team,
            "ROWS": self.rows,
            "ITEMS": self.items,
            "STEPS": self.steps,
            "CHUNKS": self.chunks,
            "PADDING": _padding(dtype, smallest, lines.itemsize),
            "dtype": dtype,
            "smallest": smallest,
            "ragged": ragged,
            "inside": inside,
        }


def _padding(dtype: str, smallest: bool, itemsize: int) -> int:
    """A word full of the element that ranks last."""
    if dtype.startswith("float"):
        element = np.array(np.nan if smallest else -np.inf, dtype)
    else:
        element = np.array(np.iinfo(dtype).max if smallest else np.iinfo(dtype).min, dtype)
    return int.from_bytes(element.tobytes().rjust(itemsize, b"\0") * (4 // itemsize), "little")
