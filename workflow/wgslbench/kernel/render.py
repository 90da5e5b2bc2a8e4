"""Turn shader templates into plain WGSL, remembering where each line came from."""

import re
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from wgslbench.errors import UserError
from wgslbench.kernel.plan import Value
from wgslbench.kernel.preprocess import Preprocessed, preprocess
from wgslbench.kernel.program import Shader
from wgslbench.kernel.sources import Sources
from wgslbench.wgsl import WgslError, unroll

_MARK = re.compile("\x01[^\x02]*\x02")
_MARK_OF_CODE = re.compile(r"\x01([^\x02]*)\x02\s*[^\s\x01]")
_TAG_OR_COMMENT = re.compile(
    r"^[ \t]*#[^\n]*|\{\{.*?\}\}|\{%.*?%\}|(?P<comment>//[^\n]*|/\*)", re.MULTILINE | re.DOTALL
)
_BLOCK_EDGE = re.compile(r"/\*|\*/")
_DIRECTIVE = re.compile(r"\s*((enable|requires)\s+\w|diagnostic\s*\()")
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
    """Renders shaders, which go by the names that `Sources` gives. A line that starts with `#` is a Jinja statement."""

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
        self.globals.update(min=min, max=max, zip=zip)
        self.sources = Sources(folder, read)
        self._loaded: set[str] = set()
        # Jinja keeps some imports, so what a file names is remembered from every time that it ran.
        self._named_by: dict[str, set[str]] = defaultdict(set)
        self._sought: set[str] = set()
        self._preprocessed: dict[tuple[str, str], Preprocessed] = {}

    def find(self, shader: str | PathLike[str], op_folder: str) -> str:
        """The name of the file that a dispatch means."""
        return self._first(self.sources.places(shader, f"{self.sources.kernels}/{op_folder}/"), self._sought)

    def join_path(self, template: str, parent: str) -> str:
        name = self._first(self.sources.places(template, parent), self._named_by[parent])
        self._loaded.add(name)
        return name

    def _first(self, places: list[str], sought: set[str]) -> str:
        for name in places:
            sought.add(name)
            if self.sources.exists(name):
                return name
        return places[0]

    def _source(self, name: str) -> tuple[str, str, None]:
        try:
            return self.sources.text(name), str(self.sources.path(name)), None
        except OSError as error:
            raise jinja2.TemplateNotFound(name, f"cannot read {name}: {error.strerror}") from error

    def take_dependencies(self) -> list[Path]:
        """Every file that the shaders since the last call may have asked for, whether or not it was there."""
        found, self._sought = self._sought, set()
        while more := set().union(*(self._named_by[name] for name in found)) - found:
            found |= more
        return [self.sources.path(name) for name in sorted(found)]

    def shader(self, name: str, variables: Mapping[str, Any], defines: Mapping[str, Value] | None = None) -> Shader:
        """With `defines`, through the C preprocessor."""
        self._sought.add(name)
        lines, files = self._template(name, variables) if defines is None else self._preprocess(name, defines)
        code = "".join([f"\n{text}" for text, _ in lines])
        undeclared = set(_CAPITALISED.findall(code)) - set(re.findall(r"\nconst\s+(\w+)", code))
        constants = [
            (f"const {key} = {_literal(value)};", f"{name}:1")
            for key, value in variables.items()
            if key in undeclared and key.isupper() and isinstance(value, int | float | np.number | np.bool)
        ]
        directives = [line for line in lines if _DIRECTIVE.match(line[0])]
        lines = [*directives, *constants, *(line for line in lines if line not in directives)]
        if unroll.MARK.search(code):
            lines = _unrolled(lines)
        origins = tuple([origin for _, origin in lines])
        files = files | {origin.rpartition(":")[0] for origin in set(origins)}
        return Shader(name, "".join([f"{text}\n" for text, _ in lines]), origins, tuple(sorted(files)))

    def _preprocess(self, name: str, defines: Mapping[str, Value]) -> Preprocessed:
        key = name, repr(defines)
        if key not in self._preprocessed:
            self._preprocessed[key] = preprocess(name, defines, self.sources, self._named_by[name])
        return self._preprocessed[key]

    def _template(self, name: str, variables: Mapping[str, Any]) -> Preprocessed:
        self._loaded = {name}
        try:
            return _code_lines(self.get_template(name).render(variables), f"{name}:1"), self._loaded
        except UserError:
            raise
        except Exception as error:
            raise UserError(self._describe(error)) from error

    def _describe(self, error: Exception) -> str:
        """Led by the innermost line of a template, which may lie anywhere."""
        cause = f"{type(error).__name__}: {getattr(error, 'message', error)}"
        if isinstance(error, jinja2.TemplateSyntaxError):
            cause += " (for `#define` and `#ifdef`, or a bare `{{`, give the dispatch `defines`, if only `{}`)"
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if not frame.filename.endswith(".py") and Path(frame.filename).is_absolute():
                return f"{self.sources.name(frame.filename)}:{frame.lineno}: {cause}"
        return cause


def _unrolled(lines: list[tuple[str, str]]) -> list[tuple[str, str]]:
    try:
        return [(text, lines[number - 1][1]) for text, number in unroll.unroll("\n".join([text for text, _ in lines]))]
    except WgslError as error:
        raise UserError(f"{lines[min(error.line or 1, len(lines)) - 1][1]}: {error}") from error


def _literal(value: float | np.generic) -> str:
    value = value.item() if isinstance(value, np.generic) else value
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
