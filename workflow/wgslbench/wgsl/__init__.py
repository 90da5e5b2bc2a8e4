"""The one WGSL parser. It serves reflection, limits, layout, zeroing and the sanitiser."""

from wgslbench.wgsl.dialects import for_browsers, for_wgpu
from wgslbench.wgsl.module import EntryPoint, Module, Names, Override, Resource, parse
from wgslbench.wgsl.tokens import blank_comments
from wgslbench.wgsl.tree import WgslError
from wgslbench.wgsl.types import Array, Atomic, Matrix, Member, Opaque, Scalar, Struct, Type, Vector

__all__ = [
    "Array",
    "Atomic",
    "EntryPoint",
    "Matrix",
    "Member",
    "Module",
    "Names",
    "Opaque",
    "Override",
    "Resource",
    "Scalar",
    "Struct",
    "Type",
    "Vector",
    "WgslError",
    "blank_comments",
    "for_browsers",
    "for_wgpu",
    "parse",
]
