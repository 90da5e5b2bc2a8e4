"""Cut a dispatch into parts whose buffers each fit in one binding."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wgslbench.errors import Unsupported
from wgslbench.kernel.op import TensorType
from wgslbench.kernel.plan import Dispatch, ceil_div
from wgslbench.kernel.symbolic import least, most, whole

# The largest minStorageBufferOffsetAlignment that WebGPU allows.
OFFSET_ALIGNMENT = 256
VECTOR_BYTES = 16
# A window begins and ends on aligned addresses, so it binds up to this much more than it reaches.
WINDOW_SLACK_BYTES = 2 * OFFSET_ALIGNMENT


@dataclass(frozen=True)
class Span:
    """Unlike a `range`, it can hold symbolic numbers."""

    start: int
    size: int


@dataclass(frozen=True)
class Window:
    grid: dict[str, Span]
    spans: dict[str, Span]
    """The bytes that are bound, for each buffer that cannot be bound whole."""


def padded(nbytes: int) -> int:
    """Buffers end on a whole vec4, so that the widest load is always allowed."""
    return most(ceil_div(nbytes, VECTOR_BYTES), 1) * VECTOR_BYTES


def whole_vectors(limit: int) -> int:
    """The bytes of as many vec4 as fit in `limit`."""
    return limit - limit % VECTOR_BYTES


def windows(dispatch: Dispatch, buffers: Mapping[str, TensorType], limit: int) -> Iterator[Window]:
    """`buffers` is keyed by the shader's names for them."""
    large = [name for name in dispatch.reach if padded(buffers[name].nbytes) > limit]

    def span(name: str, grid: Mapping[str, Span]) -> Span:
        reach, tensor = dispatch.reach[name], buffers[name]
        first = reach.start + sum(grid[axis].start * stride for axis, stride in reach.strides.items())
        last = first + sum((grid[axis].size - 1) * stride for axis, stride in reach.strides.items())
        # One vector of slack, for loads that round their address down.
        start = most(least(first, tensor.size) * tensor.bits // 8 - VECTOR_BYTES, 0)
        start -= start % OFFSET_ALIGNMENT
        stop = ceil_div(least(last + reach.extent, tensor.size) * tensor.bits, 8)
        return Span(whole(start), whole(padded(stop) - start))

    def cut(grid: dict[str, Span]) -> Iterator[Window]:
        spans = {name: span(name, grid) for name in large}
        if most(0, *(bound.size for bound in spans.values())) <= limit:
            yield Window(grid, spans)
            return
        widest = max(spans, key=lambda name: spans[name].size)
        if span(widest, {axis: Span(cells.start, 1) for axis, cells in grid.items()}).size > limit:
            raise too_large(widest, spans[widest].size, limit)
        strides = dispatch.reach[widest].strides
        axis = max(strides, key=lambda axis: (grid[axis].size - 1) * strides[axis])
        cells, half = grid[axis], ceil_div(grid[axis].size, 2)
        yield from cut(grid | {axis: Span(cells.start, half)})
        yield from cut(grid | {axis: Span(cells.start + half, cells.size - half)})

    yield from cut({axis: Span(0, whole(count)) for axis, count in (dispatch.grid or {}).items()})


def too_large(name: str, nbytes: int, limit: int) -> Unsupported:
    return Unsupported(f"{name} needs {nbytes:,} bytes bound at once; maxStorageBufferBindingSize is {limit:,}")
