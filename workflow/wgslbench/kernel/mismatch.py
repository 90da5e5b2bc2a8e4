"""The elements of one tensor that a comparison found wrong."""

import json
import math
from dataclasses import dataclass

import numpy as np

from wgslbench.kernel.dtypes import Array

# A picture's greatest height and width, in cells.
PICTURE_ROWS, PICTURE_COLUMNS = 16, 64
CELLS = {".": "right", "x": "some wrong", "X": "all wrong", "?": "never written"}


@dataclass(frozen=True, eq=False)
class Mismatch:
    """All arrays have the tensor's shape."""

    name: str
    actual: Array
    expected: Array
    wrong: Array
    unwritten: Array | None = None
    """Of the wrong elements, those that no dispatch stored to. Only the checker can tell."""

    def __str__(self) -> str:
        counts = f"{np.count_nonzero(self.wrong):,} of {self.wrong.size:,} wrong"
        if self.unwritten is not None and (self.unwritten != self.wrong).any():
            counts += f", {np.count_nonzero(self.unwritten):,} never written"
        return f"{self.describe(int(self.wrong.argmax()))} ({counts})"

    def position(self, index: int) -> str:
        return f"{self.name}{[int(each) for each in np.unravel_index(index, self.wrong.shape)]}"

    def describe(self, index: int) -> str:
        """The element at this flat index."""
        is_unwritten = self.unwritten is not None and self.unwritten.flat[index]
        state = "was never written" if is_unwritten else f"is {self.actual.flat[index]!s}"
        return f"{self.position(index)} {state}, expected {self.expected.flat[index]!s}"

    @property
    def table_shape(self) -> tuple[int, int]:
        """As rows and columns. A row runs along the last axis that is longer than 1."""
        columns = next((extent for extent in reversed(self.wrong.shape) if extent > 1), 1)
        return self.wrong.size // columns, columns

    def picture(self) -> str:
        """As JSON. Each of its `cells` stands for a block of elements, by a character of CELLS."""
        rows, columns = self.table_shape
        height, width = math.ceil(rows / PICTURE_ROWS), math.ceil(columns / PICTURE_COLUMNS)

        def blocks(combine: np.ufunc, mask: Array) -> Array:
            across = combine.reduceat(mask.reshape(rows, columns), np.arange(0, columns, width), axis=1)
            return np.asarray(combine.reduceat(across, np.arange(0, rows, height), axis=0))

        level = blocks(np.logical_or, self.wrong).astype(int) + blocks(np.logical_and, self.wrong)
        if self.unwritten is not None:
            level[(level > 0) & ~blocks(np.logical_or, self.wrong & ~self.unwritten)] = 3
        cells = ["".join(row) for row in np.array(list(CELLS))[level]]
        title = f"{self.name}, {rows:,} x {columns:,}" + f", in cells of {height:,} x {width:,}" * (height * width > 1)
        return json.dumps({"title": title, "cells": cells})
