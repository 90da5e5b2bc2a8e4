"""Workers compile and check side by side, and one that times has the machine to itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

# A worker that stands aside does nothing that could disturb one that times, so none waits for it.
Turn = Literal["beside", "alone", "aside"]


class Turns:
    """Each thread stands for its worker. One that wants to be alone waits for the others to give way."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._turns: dict[int, Turn] = {}
        self._wanting_alone: list[int] = []

    @contextmanager
    def working(self) -> Iterator[None]:
        self.take("beside")
        try:
            yield
        finally:
            with self._changed:
                self._leave()

    def take(self, turn: Turn) -> None:
        """End this thread's turn, and wait for its next."""
        own = threading.get_ident()
        with self._changed:
            self._leave()
            if turn == "alone":
                self._wanting_alone.append(own)
                self._changed.wait_for(lambda: {*self._turns.values()} <= {"aside"} and self._wanting_alone[0] == own)
            elif turn == "beside":
                self._changed.wait_for(lambda: not self._wanting_alone)
            self._turns[own] = turn

    @property
    def is_working(self) -> bool:
        return threading.get_ident() in self._turns

    def _leave(self) -> None:
        own = threading.get_ident()
        self._turns.pop(own, None)
        self._wanting_alone = [other for other in self._wanting_alone if other != own]
        self._changed.notify_all()
