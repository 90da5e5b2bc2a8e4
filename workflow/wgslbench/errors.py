"""Errors whose message is all that the user needs: they are shown without a traceback."""

import difflib
import sysconfig
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

_LIBRARIES = [
    str(Path(__file__).parent),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")),
]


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


class WriteError(UserError):
    """A file could not be written. It is no fault of a case, so it ends the run."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and offer the nearest match."""
    choices = {choice.lower(): choice for choice in known}
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean {choices[nearest[0]]!r}? " if nearest else ""
    return f"unknown {kind} {name!r}; {hint}Known: {', '.join(choices.values()) or 'none'}"


def describe(error: BaseException, workspace: Path) -> str:
    """One line for an exception, led by the user's line that it came from."""
    if isinstance(error, UserError):
        return str(error)
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    cause = str(error)
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno))
        cause = error.msg
    return ": ".join(filter(None, (locate(frames, workspace), type(error).__name__, cause)))


def locate(frames: Sequence[tuple[str, int | None]], workspace: Path) -> str:
    """`file:line` of a stack's innermost frame in `kernels/`, and of one in the user's other files below that."""
    places: list[str] = []
    for file, line in reversed(frames):
        path = Path(file)
        in_kernels = path.is_relative_to(workspace / "kernels")
        if in_kernels or (
            not places and path.is_file() and not any(path.is_relative_to(folder) for folder in _LIBRARIES)
        ):
            places.append(f"{path.relative_to(workspace) if path.is_relative_to(workspace) else path}:{line}")
        if in_kernels:
            break
    return ": ".join(reversed(places))
