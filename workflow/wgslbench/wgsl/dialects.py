"""Browsers and wgpu differ in what they ask of a shader. These functions leave every line where it is."""

import re
from collections.abc import Mapping

from wgslbench.wgsl import tree
from wgslbench.wgsl.module import Declaration, parse
from wgslbench.wgsl.tokens import NAME
from wgslbench.wgsl.zeroing import zero_workgroup_memory

_UNINITIALISED = re.compile(rf"(\bvar\b\s*(?:<\s*function\s*>\s*)?{NAME}\s*:([^=;:]+));")


def for_browsers(code: str) -> str:
    """With the directive for subgroups, which they require."""
    module = parse(code)
    return f"enable subgroups; {code}" if "subgroups" in module.features - module.enabled else code


def for_wgpu(code: str, entry_point: str | None = None, overrides: Mapping[str, float] | None = None) -> str:
    """The shader that does under wgpu what WGSL says that `code` does."""
    module = parse(code)
    for item in reversed(module.declarations):
        if (text := _rewritten(item)) != item.text:
            code = code[: item.offset] + text + code[item.offset + len(item.text) :]
    return zero_workgroup_memory(parse(code).entry_point(entry_point, overrides))


def _rewritten(item: Declaration) -> str:
    if isinstance(item.head, tree.Directive) and "subgroups" in (words := tree.words(item.head.arguments)):
        # wgpu has subgroups, and rejects their directive.
        others = ", ".join(word for word in words if word != "subgroups")
        return f"enable {others};" * bool(others) + "\n" * item.text.count("\n")
    if isinstance(item.head, tree.Directive) and "subgroup_uniformity" in item.text:
        # Chrome's rule, about which wgpu prints an error each time.
        return "\n" * item.text.count("\n")
    if not item.words.isdisjoint(("for", "while", "loop")):
        # In a loop, wgpu lets a variable without an initialiser keep its value from the turn before.
        return _UNINITIALISED.sub(lambda found: f"{found[1]} = {' '.join(found[2].split())}();", item.text)
    return item.text
