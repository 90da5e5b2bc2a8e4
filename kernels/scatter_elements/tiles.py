"""The tile of the output that a workgroup owns, and how threads are laid over its updates."""

from dataclasses import dataclass, replace
from typing import Any

from wgslbench.kernel import Capabilities, Point, Reach, ceil_div

from ..common.sizes import PAIRED_WORKGROUP_BYTES, VECTOR_BYTES, choose_count, power_above, widest_vector
from .geometry import Scatter

MAX_COLUMNS = 64
# Segments begin on a multiple of this many elements, so that data moves in whole vectors.
SEGMENT_UNIT = 32


@dataclass(frozen=True)
class Tile:
    """`segment` x `columns` of one row of the output, with one of `chunks` shares of its updates."""

    scatter: Scatter
    columns: int
    segment: int
    chunks: int

    @property
    def area(self) -> int:
        return self.segment * self.columns

    @property
    def segments(self) -> int:
        return ceil_div(self.scatter.data.length, self.segment)

    @property
    def across(self) -> int:
        return ceil_div(self.scatter.data.inner, self.columns)

    @property
    def count(self) -> int:
        return self.segments * self.across * self.chunks * self.scatter.data.outer

    @property
    def visits(self) -> int:
        """The updates that its workgroup reads."""
        return ceil_div(self.scatter.updates.length, self.chunks) * self.columns

    @property
    def is_whole_row(self) -> bool:
        return self.segments == self.across == 1

    def tuned(self, point: Point) -> "Tile":
        data = self.scatter.data
        columns = min(choose_count(point, "COLUMNS", self.columns, MAX_COLUMNS), data.inner)
        segment = min(choose_count(point, "SEGMENT", self.segment, 2**16), data.length)
        return replace(self, columns=columns, segment=segment)

    def grid(self, rows: int) -> dict[str, int]:
        blocks = ceil_div(self.scatter.data.outer, rows)
        return {"segment": self.segments, "tile": self.across, "chunk": self.chunks, "block": blocks}

    def reach(self, rows: int) -> dict[str, Reach]:
        data = self.scatter.data
        strides = {"segment": self.segment * data.inner, "block": rows * data.length * data.inner}
        extent = ((rows - 1) * data.length + self.segment) * data.inner
        return dict.fromkeys(("data", "output"), Reach(strides, extent))

    def storing(self, threads: int, rows: int) -> dict[str, Any]:
        """For tile.wgsl, when a workgroup owns this tile in each of `rows` rows."""
        data, elements = self.scatter.data, rows * self.area
        if self.across > 1:
            run, pitch = self.columns, data.inner
        else:
            run, pitch = (self.area, data.length * data.inner) if self.segments > 1 else (elements, data.size)
        per_word = 1 if self.chunks > 1 else 4 // data.itemsize
        aligned = widest_vector(min(per_word * VECTOR_BYTES // 4, max(elements // threads, per_word)), run, pitch)
        vector = max(aligned, per_word)
        run_vectors = ceil_div(run + vector - aligned, vector)
        turns = ceil_div(elements // run * run_vectors, threads)
        return {
            "WORKGROUP_SIZE": threads,
            "ROWS": rows,
            "SEGMENT": self.segment,
            "COLUMNS": self.columns,
            "CHUNKS": self.chunks,
            "DATA_VECTOR": vector,
            "RUN": run,
            "RUN_VECTORS": run_vectors,
            "TURNS": turns,
            "AHEAD": ceil_div(turns, ceil_div(turns, 8 if vector == per_word else 4)),
            "ragged": aligned < per_word,
            "is_contiguous": self.is_whole_row,
            "mostly_empty": False,
        }


@dataclass(frozen=True)
class Layout:
    """Threads lie `across` columns, `down` updates and over `rows` tiles. Each loads `items` x `steps` vectors."""

    threads: int
    vector: int
    across: int
    down: int
    rows: int
    items: int
    steps: int
    seldom_hits: bool = False

    def chunk_length(self, tile: Tile) -> int:
        return self.steps * self.items * self.down * (self.vector if tile.scatter.data.contiguous else 1)

    def constants(self, tile: Tile) -> dict[str, Any]:
        """For batches.wgsl."""
        data, updates = tile.scatter.data, tile.scatter.updates
        covered = (data.outer, tile.chunks * self.chunk_length(tile), data.inner)
        is_even = (
            self.rows * self.down * self.across == self.threads
            and (updates.outer, updates.length, updates.inner) == covered
            and data.outer % self.rows == data.inner % tile.columns == 0
        )
        return {
            "WORKGROUP_SIZE": self.threads,
            "ROWS": self.rows,
            "ACROSS": self.across,
            "DOWN": self.down,
            "ITEMS": self.items,
            "STEPS": self.steps,
            "VECTOR": self.vector,
            "SLOTS": 1 if data.contiguous else self.vector,
            "IS_EVEN": is_even,
            "seldom_hits": self.seldom_hits,
            "outer_axes": tile.scatter.outer_axes,
            "inner_axes": tile.scatter.inner_axes,
        }

    def reach(self, tile: Tile) -> dict[str, Reach]:
        updates, length = tile.scatter.updates, self.chunk_length(tile)
        if len(tile.scatter.outer_axes) > 1:
            return {}
        strides = {"chunk": length * updates.inner, "block": self.rows * updates.length * updates.inner}
        extent = ((self.rows - 1) * updates.length + length) * updates.inner
        return dict.fromkeys(("indices", "updates"), Reach(strides, extent))


def even_segment(scatter: Scatter, columns: int, most_area: int, least_segments: int = 1) -> int:
    """The length of equal segments that begin on whole vectors."""
    length, unit = scatter.data.length, max(SEGMENT_UNIT // power_above(columns), 4)
    segments = max(ceil_div(length, max(most_area // columns // unit, 1) * unit), least_segments)
    return min(ceil_div(length, segments * unit) * unit, length)


def slots(scatter: Scatter, device: Capabilities) -> int:
    """The states that fit in workgroup memory."""
    return min(device.max_workgroup_bytes, PAIRED_WORKGROUP_BYTES) // 4 // scatter.words // SEGMENT_UNIT * SEGMENT_UNIT
