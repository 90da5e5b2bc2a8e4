"""Which names a declaration takes from outside itself."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wgslbench.wgsl import tree
from wgslbench.wgsl.tokens import NAME, NUMBER

# The arguments of these are words of the language, whatever the shader declares.
NO_EXPRESSIONS = ("builtin", "diagnostic", "interpolate")
_WORD = re.compile(rf"({NAME})|{NUMBER}|\.\s*{NAME}")
_LOCAL = re.compile(rf"(?:let|const|var(?:\s*<[^<>]*>)?)(?=\W*({NAME}))")


def free_names(node: tree.Node, hidden: set[str] | None = None) -> Iterator[tree.Name]:
    """Each mention of a name that no parameter or local declaration hides."""
    hidden = set() if hidden is None else hidden
    if isinstance(node, tree.Attribute) and node.name in NO_EXPRESSIONS:
        return
    if isinstance(node, tree.Name) and node.name not in hidden:
        yield node
    if isinstance(node, tree.Block | tree.For):
        hidden = set(hidden)
    for child in tree.children(node):
        if isinstance(node, tree.Function) and child is node.body:
            hidden = {parameter.name for parameter in node.parameters}
        yield from free_names(child, hidden)
    if isinstance(node, tree.Declare) and node.kind != "field":
        hidden.add(node.name)


@lru_cache(maxsize=2**15)
def names_in(node: tree.Node) -> frozenset[str]:
    return frozenset(name.name for name in free_names(node))


@lru_cache(maxsize=8192)
def skim(body: str) -> tuple[frozenset[str], frozenset[str]]:
    """Without parsing a function's body: the words in it, and at least those of them that it may declare itself."""
    words = frozenset(_WORD.findall(body))
    return words, words if "@" in body else frozenset(_LOCAL.findall(body))
