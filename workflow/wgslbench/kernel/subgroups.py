"""A probe for what kernels assume of subgroups, and WGSL does not promise: full runs of consecutive threads."""

from functools import cache
from pathlib import Path

from wgslbench.kernel.program import Binding, Shader, Step

# A device may lay out the first workgroup differently from those that follow it.
_WORKGROUPS = 4


@cache
def _shader() -> Shader:
    path = Path(__file__).with_suffix(".wgsl")
    return Shader(path.name, path.read_text(encoding="utf-8"), (), ())


def probe(threads: int) -> tuple[Step, int]:
    """A step with workgroups of that size, and what it adds to the word in the buffer `agreeing` if all is well."""
    bindings = (Binding(0, "agreeing", 0, 4, True),)
    return Step(_shader(), bindings, (_WORKGROUPS, 1, 1), overrides={"THREADS": threads}), _WORKGROUPS * threads
