"""Cut WGSL into declarations, and those into tokens."""

import re
from collections.abc import Iterator

from wgslbench.wgsl.tree import WgslError

MAX_CHARACTERS = 2**20
# Of braces, as in the WGSL specification, and of brackets.
MAX_NESTING = 127

_BLANK = r"\s\u200e\u200f"
NAME = rf"(?:[^\W\d]|[^\x00-\x7f{_BLANK}])(?:\w|[^\x00-\x7f{_BLANK}])*+"
NUMBER = (
    r"0[xX](?:[\da-fA-F]+\.?[\da-fA-F]*|\.[\da-fA-F]+)(?:[pP][+-]?\d+[fh]?|[iu])?"
    r"|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?\d+)?[iufh]?"
)
_TOKEN = re.compile(rf"{NAME}|{NUMBER}|\n|->|(?:\+\+|--)(?=\s*[;)])|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|[^{_BLANK}]")
_FIRST_TOKEN = re.compile(rf"[^;{_BLANK}]")
_COMMENT_START = re.compile(r"//[^\n\v\f\r\x85\u2028\u2029]*|/\*")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_DECLARATION_MARK = re.compile(r"[{};]")

OPEN_TEMPLATE, CLOSE_TEMPLATE = "<template", "template>"


def line_at(code: str, offset: int) -> int:
    return code.count("\n", 0, offset) + 1


def blank(text: str) -> str:
    """Spaces in place of the text, so that what follows stays where it is."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def blank_comments(code: str) -> str:
    pieces, position = [], 0
    while comment := _COMMENT_START.search(code, position):
        end, depth = comment.end(), int(comment[0] == "/*")
        while depth:
            if not (mark := _COMMENT_MARK.search(code, end)):
                raise WgslError("this comment is never closed", line_at(code, comment.start()))
            end, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
        pieces += [code[position : comment.start()], blank(code[comment.start() : end])]
        position = end
    return "".join(pieces) + code[position:]


def declarations(code: str) -> Iterator[tuple[int, str]]:
    """The offset and text of each module-scope declaration, in code without comments."""
    position = 0
    while first := _FIRST_TOKEN.search(code, position):
        depth, position = 0, len(code)
        for mark in _DECLARATION_MARK.finditer(code, first.start()):
            depth += (mark[0] == "{") - (mark[0] == "}")
            if depth > MAX_NESTING:
                raise WgslError(f"braces nest more than {MAX_NESTING} deep", line_at(code, mark.start()))
            if depth <= 0:
                position = mark.end()
                break
        yield first.start(), code[first.start() : position].rstrip()


def tokens(text: str) -> list[str]:
    """With line ends, and with the brackets of template lists told from comparisons by the specification's method."""
    found: list[str] = []
    pending: list[tuple[int, int]] = []  # The position and bracket depth of each `<` that may open a list.
    depth, previous = 0, ""
    for token in _TOKEN.findall(text):
        if token in "([":
            depth += 1
        elif token in (")", "]", "&&", "||"):
            while pending and pending[-1][1] >= depth:
                pending.pop()
            depth -= token in ")]"
        elif token == "<" and previous.isidentifier():
            pending.append((len(found), depth))
        elif pending:
            while token.startswith(">") and pending and pending[-1][1] == depth:
                found[pending.pop()[0]] = OPEN_TEMPLATE
                found.append(CLOSE_TEMPLATE)
                token = token[1:]
            if token in (";", "{", ":", "="):
                pending.clear()
        if depth > MAX_NESTING:
            raise WgslError(f"brackets nest more than {MAX_NESTING} deep", found.count("\n"))
        if token:
            found.append(token)
        if token != "\n":
            previous = token
    return found
