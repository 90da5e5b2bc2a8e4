"""A model's symbolic sizes, and what `--dim` says of them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from wgslbench.errors import UserError
from wgslbench.kernel.formulas import Formula
from wgslbench.kernel.op import MAX_ELEMENTS

Spans = dict[str, tuple[int, int]]


def parse_dims(options: Sequence[str]) -> Spans:
    """The least and the greatest size for each name."""
    spans: Spans = {}
    for option in options:
        if not (match := re.fullmatch(r"\s*(.+?)\s*=\s*(\d{1,12})\s*(?::\s*(\d{1,12})\s*)?", option, re.ASCII)):
            raise UserError(f"--dim {option}: give NAME=N or NAME=LOW:HIGH, in whole numbers")
        span = int(match[2]), int(match[3] or match[2])
        if not span[0] <= span[1] <= MAX_ELEMENTS:
            raise UserError(f"--dim {option}: LOW must not be above HIGH, nor that above {MAX_ELEMENTS:,}")
        if spans.setdefault(match[1], span) != span:
            raise UserError(f"--dim {option}: {match[1]} is given twice")
    return spans


def samples(spans: Spans) -> list[dict[str, int]]:
    """The sizes to follow a graph at: the greatest, the least, and enough others to tell which extent is which dim."""
    low, high = ({name: span[end] for name, span in spans.items()} for end in (0, 1))
    middle = {name: (low[name] + high[name]) // 2 for name in spans}
    every = [high, low, middle, *(low | {name: high[name]} for name in spans)]
    return [sizes for number, sizes in enumerate(every) if sizes not in every[:number]]


class Sizes:
    def __init__(self, given: Mapping[str, int]) -> None:
        self.given = given
        self.met: set[str] = set()
        """Each name that the model could have been given."""

    def find(self, name: str) -> int | None:
        """Exporters also write sizes such as `past + 1`, which follow from others."""
        self.met.add(name)
        if name not in self.given and not name.isidentifier():
            with suppress(ValueError):
                formula = Formula(name, {})
                self.met.update(formula.names)
                if isinstance(size := formula(**self.given), int | float) and size >= 0 and size % 1 == 0:
                    return int(size)
        return self.given.get(name)

    def is_given(self, dim: Any) -> bool:
        return bool(dim.HasField("dim_value") or (dim.dim_param and self.find(dim.dim_param) is not None))

    def extents(self, tensor: str, dims: Sequence[Any]) -> list[int | str]:
        """A number for each of a shape's dims, or its name if that is left open."""
        names = [dim.dim_param.strip() for dim in dims]
        names = [f"{tensor}[{axis}]" if name in ("", "?") else name for axis, name in enumerate(names)]
        found = [
            dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else self.find(name)
            for dim, name in zip(dims, names, strict=True)
        ]
        return [name if size is None else size for size, name in zip(found, names, strict=True)]
