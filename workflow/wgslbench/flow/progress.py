"""One line of progress on a terminal; elsewhere, a line now and then."""

import shutil
import sys
import time

QUIET_S = 10


class Progress:
    def __init__(self) -> None:
        self.total = self._started = 0
        self._last_line = time.monotonic()

    def step(self, name: str) -> None:
        self._started += 1
        line = f"[{self._started}/{self.total}] {printable(name)}"
        if not self.total:
            return
        if sys.stderr.isatty():
            print(f"\r\033[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._last_line >= QUIET_S:
            self._last_line = time.monotonic()
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """A case's name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
