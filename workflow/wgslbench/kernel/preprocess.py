"""Run a shader through the C preprocessor, remembering where each line came from."""

import io
from collections.abc import Container, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np
import pcpp

from wgslbench import wgsl
from wgslbench.errors import UserError
from wgslbench.kernel.plan import Value
from wgslbench.kernel.sources import Sources

MAX_INCLUDE_DEPTH = 64
Preprocessed = tuple[list[tuple[str, str]], set[str]]
"""Each line of code with its `file:line`, and the files that were read."""


def preprocess(name: str, defines: Mapping[str, Value], sources: Sources, sought: set[str]) -> Preprocessed:
    """Adds to `sought` every file that it looks for."""
    preprocessor = _Preprocessor(defines, sources, sought)
    for macro, given in defines.items():
        value = given.item() if isinstance(given, np.generic) else given
        if not macro.isidentifier() or not isinstance(value, int | float | str) or "\n" in str(value):
            raise UserError(f"{name}: defines: {macro!r} must be a name for a number, a boolean or one line of text")
        if value is not False:
            preprocessor.define(f"{macro} {1 if value is True else value}")
    path = sources.path(name)
    for folder in (path.parent, sources.path(sources.kernels)):
        preprocessor.add_path(str(folder))
    preprocessor.rewrite_paths = []
    try:
        preprocessor.parse(preprocessor.code_of(name), str(path))
        return list(preprocessor.lines()), preprocessor.files
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from error
    except (IndexError, RecursionError) as error:
        # pcpp takes for granted that a directive is complete.
        raise UserError(f"{preprocessor.place() or name}: this directive is incomplete or nests too deeply") from error


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    """The methods that begin with `on_` are pcpp's hooks."""

    def __init__(self, given: Container[str], sources: Sources, sought: set[str]) -> None:
        super().__init__()
        self._given, self._sources, self._sought = given, sources, sought
        self.files: set[str] = set()

    def code_of(self, name: str) -> str:
        """Without comments, which nest in WGSL and not in C."""
        self._sought.add(name)
        text = self._sources.text(name)
        self.files.add(name)
        try:
            return wgsl.blank_comments(text) + "\n"
        except wgsl.WgslError as error:
            raise UserError(f"{name}:{error.line}: {error}") from error

    def lines(self) -> Iterator[tuple[str, str]]:
        text, origin = "", ""
        for token in iter(self.token, None):
            if token.value == "\n":
                if origin:
                    yield text.rstrip(), origin
                text, origin = "", ""
                continue
            if not origin and token.value.strip():
                origin = self.place(token)
            # `a-STEP` must not become `a--1`.
            text += " " * (token.value in ("-", "+") and text.endswith(token.value)) + token.value

    def place(self, token: Any = None) -> str:
        """`file:line` of a token, or of the latest directive."""
        token = token or self.lastdirective
        return f"{self._sources.name(token.source)}:{token.lineno}" if token else ""

    def on_directive_handle(self, directive: Any, tokens: list[Any], *others: Any) -> Any:
        """A dispatch's value wins over the file's own `#define`, which would otherwise undo all tuning unseen."""
        handling = super().on_directive_handle(directive, tokens, *others)
        if directive.value == "define" and tokens[0].value in self._given and tokens[0].value in self.macros:
            raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)
        return handling

    def on_file_open(self, is_system_include: bool, includepath: str) -> io.StringIO:
        if self.include_depth > MAX_INCLUDE_DEPTH:
            raise UserError(f"{self.place()}: includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}")
        return io.StringIO(self.code_of(self._sources.name(includepath)))

    def on_error(self, file: str, line: int, message: str) -> NoReturn:
        raise UserError(f"{f'{self._sources.name(file)}:{line}' if file else self.place()}: {message}")

    def on_directive_unknown(self, directive: Any, tokens: list[Any], *_: Any) -> bool:
        if directive.value in ("pragma", "warning"):
            return True
        words = "".join(token.value for token in tokens)
        cause = f"#error {words}" if directive.value == "error" else f"the C preprocessor has no #{directive.value}"
        raise UserError(f"{self.place(directive)}: {cause}")
