"""Workers compile and check side by side, and one that times has the machine to itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """Each thread stands for its worker. One that wants to be alone waits for the others to give way."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._working: set[int] = set()
        self._wanting_alone: list[int] = []

    @contextmanager
    def working(self) -> Iterator[None]:
        self.take(alone=False)
        try:
            yield
        finally:
            with self._changed:
                self._leave()

    def take(self, *, alone: bool) -> None:
        """End this thread's turn, and wait for its next."""
        own = threading.get_ident()
        with self._changed:
            self._leave()
            if alone:
                self._wanting_alone.append(own)
                self._changed.wait_for(lambda: not self._working and self._wanting_alone[0] == own)
            else:
                self._changed.wait_for(lambda: not self._wanting_alone)
            self._working.add(own)

    @property
    def is_working(self) -> bool:
        return threading.get_ident() in self._working

    def _leave(self) -> None:
        own = threading.get_ident()
        self._working.discard(own)
        self._wanting_alone = [other for other in self._wanting_alone if other != own]
        self._changed.notify_all()
