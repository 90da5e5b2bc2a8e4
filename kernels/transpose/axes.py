"""Reduce a permutation to the fewest axes that describe it."""

import math
from dataclasses import dataclass

from wgslbench.kernel import Problem

from . import permutation


@dataclass(frozen=True)
class Axis:
    extent: int
    source_stride: int
    target_stride: int


def merged_axes(problem: Problem) -> list[Axis]:
    """In the output's order, the fastest first. Unit axes go, and axes that stay neighbours become one."""
    shape = problem.inputs["x"].shape
    axes: list[Axis] = []
    target_stride = 1
    for number in reversed(permutation(problem)):
        extent, source_stride = shape[number], math.prod(shape[number + 1 :])
        if axes and source_stride == axes[-1].extent * axes[-1].source_stride:
            axes[-1] = Axis(axes[-1].extent * extent, axes[-1].source_stride, axes[-1].target_stride)
        elif extent > 1:
            axes.append(Axis(extent, source_stride, target_stride))
        target_stride *= extent
    return axes or [Axis(1, 1, 1)]
