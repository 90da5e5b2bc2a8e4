"""Cut a dispatch into parts whose buffers each fit in one binding."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wgslbench.errors import Unsupported
from wgslbench.kernel.op import TensorType
from wgslbench.kernel.plan import Dispatch, ceil_div

# The largest minStorageBufferOffsetAlignment that WebGPU allows.
OFFSET_ALIGNMENT = 256
VECTOR_BYTES = 16
# A window begins and ends on aligned addresses, so it binds up to this much more than it reaches.
WINDOW_SLACK_BYTES = 2 * OFFSET_ALIGNMENT


@dataclass(frozen=True)
class Window:
    grid: dict[str, range]
    spans: dict[str, range]
    """The bytes that are bound, for each buffer that cannot be bound whole."""


def padded(nbytes: int) -> int:
    """Buffers end on a whole vec4, so that the widest load is always allowed."""
    return max(ceil_div(nbytes, VECTOR_BYTES), 1) * VECTOR_BYTES


def whole_vectors(limit: int) -> int:
    """The bytes of as many vec4 as fit in `limit`."""
    return limit - limit % VECTOR_BYTES


def windows(dispatch: Dispatch, buffers: Mapping[str, TensorType], limit: int) -> Iterator[Window]:
    """`buffers` is keyed by the shader's names for them."""
    large = [name for name in dispatch.reach if padded(buffers[name].nbytes) > limit]

    def span(name: str, grid: Mapping[str, range]) -> range:
        reach, tensor = dispatch.reach[name], buffers[name]
        first = reach.start + sum(grid[axis][0] * stride for axis, stride in reach.strides.items())
        last = reach.start + sum(grid[axis][-1] * stride for axis, stride in reach.strides.items())
        # One vector of slack, for loads that round their address down.
        start = max(min(first, tensor.size) * tensor.bits // 8 - VECTOR_BYTES, 0)
        stop = ceil_div(min(last + reach.extent, tensor.size) * tensor.bits, 8)
        return range(start - start % OFFSET_ALIGNMENT, padded(stop))

    def cut(grid: dict[str, range]) -> Iterator[Window]:
        spans = {name: span(name, grid) for name in large}
        widest = max(spans, key=lambda name: len(spans[name]), default=None)
        if widest is None or len(spans[widest]) <= limit:
            yield Window(grid, spans)
            return
        if len(span(widest, {axis: cells[:1] for axis, cells in grid.items()})) > limit:
            raise too_large(widest, len(spans[widest]), limit)
        strides = dispatch.reach[widest].strides
        axis = max(strides, key=lambda axis: (len(grid[axis]) - 1) * strides[axis])
        half = ceil_div(len(grid[axis]), 2)
        yield from cut(grid | {axis: grid[axis][:half]})
        yield from cut(grid | {axis: grid[axis][half:]})

    yield from cut({axis: range(count) for axis, count in (dispatch.grid or {}).items()})


def too_large(name: str, nbytes: int, limit: int) -> Unsupported:
    return Unsupported(f"{name} needs {nbytes:,} bytes bound at once; maxStorageBufferBindingSize is {limit:,}")
