"""Varied data for a case with constant inputs, on which a shader that reads the wrong element would pass.

A right shader must still pass under its op's own check, which may be exact. So floats are a few powers of two near the
constant, whose sums and products are exact in any order, and integers stay as near to it as an index or divisor needs.
"""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from wgslbench.kernel.dtypes import Array, float_info, is_float, whole_range
from wgslbench.kernel.op import Problem, Tensors
from wgslbench.kernel.plugin import Kernel
from wgslbench.spec.data import as_outputs, generated, reference_outputs

# Enough different integers to tell neighbours apart, and few enough to index most axes.
SPREAD = 7


def varied(
    kernel: Kernel, problem: Problem, inputs: Tensors, expected: Tensors
) -> tuple[dict[str, Array], dict[str, Array]] | None:
    """Replacements for the constant inputs, and the outputs to expect then. None if the op takes none."""
    for makers in _candidates(kernel, problem, inputs):
        try:
            with np.errstate(all="ignore"):
                changed = {name: make() for name, make in makers.items()}
                outputs = reference_outputs(kernel, problem, {**inputs, **changed})
        except (MemoryError, OSError):
            raise
        except Exception:
            # `validate` refuses them, or the reference does in its own way, such as by an IndexError.
            continue
        if _hazards(problem, outputs) <= _hazards(problem, expected):
            return changed, outputs
    return None


def _candidates(kernel: Kernel, problem: Problem, inputs: Tensors) -> Iterator[dict[str, Callable[[], Array]]]:
    """Seeded replacements, from the most varied to the least: for all constant inputs at once, and then for each."""
    makers = {}
    for name, array in inputs.items():
        if _is_constant(array):
            seed = zlib.crc32(f"varied {name}".encode())
            pools = _pools(array)
            makers[name] = [partial(_drawn, pool, array, seed) for pool in pools]
            # Offsets and segment numbers must ascend.
            makers[name] += [partial(_ascending, pool, array) for pool in pools[:2]]
            if kernel.op.declared(name) in kernel.op.generate:
                makers[name].insert(0, partial(generated, kernel.op, problem, name, seed))
    groups = [list(makers), *([name] for name in makers)] if len(makers) > 1 else [[name] for name in makers]
    for names in groups:
        for level in range(max(len(makers[name]) for name in names)):
            yield {name: makers[name][min(level, len(makers[name]) - 1)] for name in names}


def _is_constant(array: Array) -> bool:
    """A single element is a setting rather than data, and is left as it is."""
    bits = array.reshape(-1).view(f"u{array.itemsize}")
    return bits.size > 1 and all(bool((part == bits[0]).all()) for part in (bits[:64], bits))


def _pools(array: Array) -> list[Sequence[float]]:
    """The values to draw from, the widest choice first."""
    dtype, constant = array.dtype.name, array.flat[0]
    if is_float(dtype):
        return _float_pools(float(constant), dtype)
    low, high = whole_range(dtype)
    constant = int(constant)
    # Zero is no divisor, and NumPy takes a negative index that a shader need not.
    reach = constant if abs(constant) > 1 else -SPREAD if constant < 0 else SPREAD
    sign = -1 if constant < 0 else 1
    wide = {min(abs(constant), 1) * sign, *(reach * step // 64 or sign for step in range(1, 65))}
    pools = [wide, {constant, constant + sign}, {constant, constant - sign} if constant else set()]
    fitting = (sorted(value for value in pool if low <= value <= high) for pool in pools)
    return [pool for pool in fitting if len(pool) > 1]


def _float_pools(constant: float, dtype: str) -> list[Sequence[float]]:
    # Near the ends of the type's range, a fraction of the constant would be subnormal, or a difference infinite.
    is_ordinary = 8 * float(float_info(dtype).smallest_normal) <= abs(constant) <= float(float_info(dtype).max) / 8
    top = math.copysign(2.0 ** (math.frexp(constant)[1] - 1), constant) if is_ordinary else 1.0
    smaller = [top, top / 2, top / 4, top / 8]
    opposite, near = [-value for value in smaller], constant if is_ordinary else top
    # After the widest: for a domain of one sign, one that ends at the constant, a long product, and a narrow domain.
    pools = [smaller + opposite, smaller, [top, 2 * top], [top, -top], opposite]
    return [*pools, *([near, near * (1 + step)] for step in (-1 / 8, 1 / 8, -1 / 128, 1 / 128))]


def _drawn(pool: Sequence[float], like: Array, seed: int) -> Array:
    random = np.random.default_rng(seed)
    values = random.permutation(_typed(pool, like))
    flat = values[random.integers(len(values), size=like.size, dtype=np.uint8)]
    # However few the elements are, they differ.
    flat[: len(values)] = values[: flat.size]
    return flat.reshape(like.shape)


def _ascending(pool: Sequence[float], like: Array) -> Array:
    return _typed(sorted(pool), like)[np.arange(like.size) * len(pool) // like.size].reshape(like.shape)


def _typed(pool: Sequence[float], like: Array) -> Array:
    return np.array(pool, np.float64 if is_float(like.dtype.name) else object).astype(like.dtype)


def _hazards(problem: Problem, expected: Tensors) -> set[tuple[str, str]]:
    """The values that WGSL need not get right, by output."""
    found = set()
    for name, array in as_outputs(problem, expected).items():
        if is_float(array.dtype.name):
            size, tiny = np.abs(array), float_info(array.dtype).smallest_normal
            with np.errstate(invalid="ignore"):
                kinds = {"not finite": ~np.isfinite(size), "subnormal": (size > 0) & (size < tiny)}
            found |= {(name, kind) for kind, where in kinds.items() if where.any()}
    return found
