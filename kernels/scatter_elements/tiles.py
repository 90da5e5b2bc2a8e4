"""The tile of the output that a workgroup owns: the planner's half of tile.wgsl."""

import math
from dataclasses import dataclass, replace
from typing import Any

from wgslbench.kernel import Capabilities, Point, Reach, ceil_div, varies

from ..common.sizes import VECTOR_BYTES, choose_count, power_above
from .geometry import Scatter

# Two cache lines of 32-bit elements. A wider strip loads no faster.
MAX_COLUMNS = 64
# Segments begin on a multiple of this many elements, so that data moves in whole vectors.
SEGMENT_UNIT = 32
# Each load of `data` that is in flight costs registers.
WORDS_AHEAD, VECTORS_AHEAD = 8, 4


@dataclass(frozen=True)
class Tile:
    """A `segment` of the axis by a strip of `columns`, in each of `rows` rows, with one of `chunks` shares of the
    updates. It has several rows only if they are whole."""

    scatter: Scatter
    columns: int
    segment: int
    chunks: int = 1
    rows: int = 1

    @property
    def area(self) -> int:
        """In one row."""
        return self.segment * self.columns

    @property
    def segments(self) -> int:
        return ceil_div(self.scatter.data.length, self.segment)

    @property
    def strips(self) -> int:
        return ceil_div(self.scatter.data.inner, self.columns)

    @property
    def count(self) -> int:
        """The workgroups."""
        return self.segments * self.strips * self.chunks * ceil_div(self.scatter.data.outer, self.rows)

    @property
    def visits(self) -> int:
        """The updates that its workgroup reads for each row."""
        return ceil_div(self.scatter.updates.length, self.chunks) * self.columns

    def is_one_run(self, scatter: Scatter) -> bool:
        """Whether it is contiguous in the output of the actual scatter."""
        return not scatter.is_strided or (not varies(scatter.data.inner) and self.columns == scatter.data.inner)

    def tuned(self, point: Point) -> "Tile":
        data = self.scatter.data
        columns = min(choose_count(point, "COLUMNS", self.columns, MAX_COLUMNS), data.inner)
        segment = min(choose_count(point, "SEGMENT", self.segment, 2**16), data.length)
        return replace(self, columns=columns, segment=segment)

    def fitted(self, scatter: Scatter) -> "Tile":
        """This tile of the nominal scatter, shrunk to the actual one so that it makes as many segments."""
        if not scatter.is_general:
            return self
        if self.segments == 1:
            return replace(self, scatter=scatter, segment=scatter.data.length)
        unit = math.gcd(self.segment, SEGMENT_UNIT)
        return replace(self, scatter=scatter, segment=ceil_div(scatter.data.length, self.segments * unit) * unit)

    def grid(self, nominal: "Tile") -> dict[str, int]:
        """For cells.wgsl."""
        grid = {"segment": self.segments} if nominal.segments > 1 else {}
        grid |= {"strip": self.strips} if nominal.strips > 1 else {}
        grid |= {"chunk": self.chunks} if nominal.chunks > 1 else {}
        return grid | {"block": ceil_div(self.scatter.data.outer, self.rows)}

    def reach(self, grid: dict[str, int]) -> dict[str, Reach]:
        data = self.scatter.data
        strides = {"segment": self.segment * data.inner, "strip": self.columns}
        strides["block"] = self.rows * data.length * data.inner
        extent = ((self.rows - 1) * data.length + self.segment - 1) * data.inner + self.columns
        return dict.fromkeys(("data", "output"), Reach({axis: strides.get(axis, 0) for axis in grid}, extent))

    def sizes(self) -> dict[str, int]:
        return self.scatter.sizes() | {"segment": self.segment, "chunks": self.chunks}

    def constants(self, scatter: Scatter, threads: int) -> dict[str, Any]:
        """For tile.wgsl on the actual scatter, but for those that depend on how the updates arrive."""
        data, places, is_one_run = scatter.data, self.rows * self.area, self.is_one_run(scatter)
        # Runs begin and end on multiples of what divides all these.
        bounds: tuple[int, ...]
        if not is_one_run:
            run, bounds = self.columns, (self.columns, data.inner)
        elif self.segments > 1:
            run, bounds = self.area, (math.gcd(self.segment, SEGMENT_UNIT) * self.columns, data.length * data.inner)
        elif scatter.is_general:
            run, bounds = places, (data.length * data.inner,)
        else:
            run, bounds = places, (places, data.size)
        per_word = 1 if self.chunks > 1 else 4 // scatter.itemsize
        wanted = min(per_word * VECTOR_BYTES // 4, max(places // threads, per_word), max(run, per_word))
        aligned = scatter.aligned_vector(wanted, *bounds)
        vector = max(aligned, per_word)
        run_vectors = ceil_div(run + vector - aligned, vector)
        pieces = ceil_div(places // run * run_vectors, threads)
        return {
            "WORKGROUP_SIZE": threads,
            "ROWS": self.rows,
            "SEGMENT": self.segment,
            "COLUMNS": self.columns,
            "DATA_VECTOR": vector,
            "RUN_VECTORS": run_vectors,
            "PIECES": pieces,
            "AHEAD": ceil_div(pieces, ceil_div(pieces, WORDS_AHEAD if vector == per_word else VECTORS_AHEAD)),
            "IS_ONE_RUN": is_one_run,
            "IS_RAGGED": aligned < per_word,
            "IS_SPLIT": self.chunks > 1,
        }


def plane_constants(tile: Tile, device: Capabilities, planes: int, replicas: int) -> dict[str, int]:
    """How tile.wgsl lays out the states."""
    banks: int = device.profile.banks
    plane = ceil_div(tile.rows * tile.area, planes) * replicas
    # Planes that begin an odd multiple of this apart put consecutive places in different banks.
    skew = max(banks // planes, 1)
    skewed = (ceil_div(plane, skew) | 1) * skew
    plane_bytes, step = 4 * tile.scatter.words * planes, device.profile.workgroup_bytes_step
    is_free = ceil_div(plane_bytes * skewed, step) == ceil_div(plane_bytes * plane, step)
    if planes > 1 and replicas == 1 and is_free and plane_bytes * skewed <= device.max_workgroup_bytes:
        plane = skewed
    return {"PLANES": planes, "PLANE": plane, "REPLICAS": replicas, "BANKS": banks}


def even_segment(scatter: Scatter, columns: int, most_area: int, least_segments: int = 1) -> int:
    """The length of equal segments that begin on whole vectors."""
    length, unit = scatter.data.length, max(SEGMENT_UNIT // power_above(columns), 4)
    segments = max(ceil_div(length, max(most_area // columns // unit, 1) * unit), least_segments)
    return min(ceil_div(length, segments * unit) * unit, length)


def room(scatter: Scatter, device: Capabilities) -> int:
    """The states that fit in workgroup memory."""
    nbytes: int = min(device.max_workgroup_bytes, device.profile.paired_workgroup_bytes)
    return nbytes // 4 // scatter.words // SEGMENT_UNIT * SEGMENT_UNIT
