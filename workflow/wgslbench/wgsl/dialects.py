"""Browsers and wgpu differ in what they ask of a shader. These functions leave every line where it is."""

from collections.abc import Mapping

from wgslbench.wgsl import tree
from wgslbench.wgsl.module import parse
from wgslbench.wgsl.tokens import blank


def for_browsers(code: str) -> str:
    """With the directive for subgroups, which they require."""
    module = parse(code)
    return f"enable subgroups; {code}" if "subgroups" in module.features - module.enabled else code


def for_wgpu(code: str, entry_point: str | None = None, overrides: Mapping[str, float] | None = None) -> str:
    """Without the directive for subgroups, which it rejects."""
    module = parse(code)
    for item in module.declarations:
        if isinstance(item.head, tree.Directive) and "subgroups" in (words := tree.words(item.head.arguments)):
            others = ",".join(word for word in words if word != "subgroups")
            kept = f"enable {others};" if others else ""
            code = code[: item.offset] + kept + _blank_but(item.text, len(kept)) + code[item.offset + len(item.text) :]
    return code


def _blank_but(text: str, count: int) -> str:
    return blank(text).replace(" ", "", count)
