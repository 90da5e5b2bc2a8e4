"""Make the first use of each wgpu call quick.

cffi parses a C type's name when it first meets it, and declares all of wgpu's types again each time. That adds up
to most of a second in every process. Declaring only the types that the name mentions gives the same result.
"""

import copy
import re
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi


def _parse_type(name: str) -> Any:
    parser, mentioned = copy.copy(ffi._parser), {f"typedef {word}" for word in re.findall(r"\w+", name)}
    parser._declarations = {
        key: declared
        for key, declared in parser._declarations.items()
        if key in mentioned or not key.startswith("typedef ")
    }
    return type(parser).parse_type(parser, name)


def speed_up() -> None:
    ffi._parser.parse_type = _parse_type
