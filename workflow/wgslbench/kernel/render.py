"""Turn shader templates into plain WGSL, remembering where each line came from."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import xxhash
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from wgslbench.kernel.program import Shader

_MARK = re.compile("\x01[^\x02]*\x02")
_MARK_OF_CODE = re.compile(r"\x01([^\x02]*)\x02\s*[^\s\x01]")
_TAG_OR_COMMENT = re.compile(
    r"^[ \t]*#[^\n]*|\{\{.*?\}\}|\{%.*?%\}|(?P<comment>//[^\n]*|/\*)", re.MULTILINE | re.DOTALL
)
_BLOCK_EDGE = re.compile(r"/\*|\*/")
_DIRECTIVE = re.compile(r"\s*(enable|requires|diagnostic)\b")
_CAPITALISED = re.compile(r"[A-Z](?<!\w.)\w*")


class _MarkOrigins(Extension):
    """Drop comments, and put a mark with the file and line before every piece of literal text."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        """Jinja would act on a `{{` or `#` in a comment. Within its own tags, `//` divides."""
        kept, position = "", 0
        while found := _TAG_OR_COMMENT.search(source, position):
            if found["comment"]:
                end = _comment_end(source, found)
                kept += source[position : found.start()] + " " + "\n" * source.count("\n", found.start(), end)
            else:
                end = found.end()
                kept += source[position:end]
            position = end
        return kept + source[position:]

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                lines = enumerate(token.value.split("\n"), token.lineno)
                text = "\n".join(f"\x01{stream.name}:{at}\x02{line}" if line else "" for at, line in lines)
                token = Token(token.lineno, "data", text)
            yield token


class Renderer(jinja2.Environment):
    """Renders the templates under one folder. A line that starts with `#` is a Jinja statement."""

    def __init__(self, folder: Path, read: Callable[[Path], bytes] = Path.read_bytes) -> None:
        """Every file is read through `read`, which lets the cache hash the very bytes that are rendered."""
        super().__init__(
            loader=jinja2.FunctionLoader(self._source),
            extensions=[_MarkOrigins],
            line_statement_prefix="#",
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._folder, self._read = folder, cache(read)
        self.globals.update(min=min, max=max, zip=zip)
        self._prefix = folder.name
        self._loaded: set[str] = set()
        # Jinja keeps some imports, so what a template names is remembered from every time that it ran.
        self._named_by: dict[str, set[str]] = defaultdict(set)
        self._rendered: set[str] = set()

    def join_path(self, template: str, parent: str) -> str:
        """A bare name is a neighbour of the file that names it."""
        path = template if "/" in template else posixpath.join(posixpath.dirname(parent), template)
        self._loaded.add(path)
        self._named_by[parent].add(path)
        return path

    def _source(self, name: str) -> tuple[str, str, None]:
        path = self._folder / name
        try:
            return self._read(path).decode("utf-8-sig").replace("\r\n", "\n"), str(path), None
        except OSError as error:
            raise jinja2.TemplateNotFound(name, f"cannot read {self._prefix}/{name}: {error.strerror}") from error

    def digest(self, name: str) -> str:
        """Of a template, or of why it cannot be read."""
        try:
            text = self._source(name)[0]
        except (OSError, UnicodeError) as error:
            text = f"\0{error}"
        return xxhash.xxh3_64_hexdigest(text.encode())

    def take_dependencies(self) -> list[Path]:
        """Every file that the shaders since the last call may have asked for, whether or not they rendered."""
        found, self._rendered = self._rendered, set()
        while more := set().union(*(self._named_by[name] for name in found)) - found:
            found |= more
        return [self._folder / name for name in sorted(found)]

    def shader(self, name: str, variables: Mapping[str, Any]) -> Shader:
        self._loaded = {name}
        self._rendered.add(name)
        lines = _code_lines(self.get_template(name).render(variables), f"{name}:1")
        code = "".join([f"\n{text}" for text, _ in lines])
        undeclared = set(_CAPITALISED.findall(code)) - set(re.findall(r"\nconst\s+(\w+)", code))
        constants = [
            (f"const {key} = {_literal(value)};", f"{name}:1")
            for key, value in variables.items()
            if key in undeclared and key.isupper() and isinstance(value, int | float)
        ]
        directives = [line for line in lines if _DIRECTIVE.match(line[0])]
        body = [line for line in lines if line not in directives]
        # wgpu rejects the directive that browsers require for subgroups. An export puts it back.
        lines = [*(line for line in directives if line[0].split() != ["enable", "subgroups;"]), *constants, *body]
        files = self._loaded | {origin.rpartition(":")[0] for origin in {origin for _, origin in lines}}
        return Shader(
            f"{self._prefix}/{name}",
            "".join([f"{text}\n" for text, _ in lines]),
            tuple([f"{self._prefix}/{origin}" for _, origin in lines]),
            tuple(sorted(f"{self._prefix}/{file}" for file in files)),
        )


def _literal(value: float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value}u" if value >= 0 else f"{value}i"
    return f"{value!r}f"


def _code_lines(rendered: str, origin: str) -> list[tuple[str, str]]:
    """Each line that holds code, with its origin."""
    lines = []
    for marked, plain in zip(rendered.split("\n"), _MARK.sub("", rendered).split("\n"), strict=True):
        if text := plain.rstrip():
            origin = found[1] if (found := _MARK_OF_CODE.search(marked)) else origin
            lines.append((text, origin))
    return lines


def _comment_end(source: str, opening: re.Match[str]) -> int:
    if opening[0].startswith("//"):
        return opening.end()
    # Block comments nest in WGSL.
    depth = 0
    for edge in _BLOCK_EDGE.finditer(source, opening.start()):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    raise jinja2.TemplateSyntaxError("this comment is never closed", source.count("\n", 0, opening.start()) + 1)
