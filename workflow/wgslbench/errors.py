"""Errors whose message is all that the user needs: they are shown without a traceback."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path


class UserError(Exception):
    """Something that the user can put right."""


class InvalidProblem(UserError, ValueError):
    """Tensors or attributes that the op does not accept."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(field, cause)

    def __str__(self) -> str:
        return ": ".join(self.args)


class Unsupported(UserError):
    """A valid problem or point that this device cannot run. The message names the limit."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and offer the nearest match."""
    choices = {choice.lower(): choice for choice in known}
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean {choices[nearest[0]]!r}? " if nearest else ""
    return f"unknown {kind} {name!r}; {hint}Known: {', '.join(choices.values()) or 'none'}"


def describe(error: BaseException, workspace: Path) -> str:
    """One line for an exception, led by the innermost line of the workspace's kernels that it passed."""
    if isinstance(error, UserError):
        return str(error)
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    cause = str(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        cause = error.msg
    for file, line in reversed(places):
        if Path(file).is_relative_to(workspace / "kernels"):
            return f"{Path(file).relative_to(workspace).as_posix()}:{line}: {type(error).__name__}: {cause}"
    return f"{type(error).__name__}: {cause}"
