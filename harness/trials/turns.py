"""Twins run side by side, unless they need something that only one can have: a GPU's memory, a port, or a lock."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turn:
    had_company = False  # another twin ran at some time during it


class Turns:
    def __init__(self) -> None:
        self.one_at_a_time = False
        self._changed = threading.Condition()
        self._running: list[Turn] = []
        self._wanting_solitude = 0  # twins that run alone, or wait to

    @contextmanager
    def take(self, alone: bool = False) -> Iterator[Turn]:
        turn = Turn()
        with self._changed:
            self._wanting_solitude += alone
            self._changed.wait_for(lambda: self._has_room(alone))
            self._running.append(turn)
            for each in self._running:
                each.had_company |= len(self._running) > 1
        try:
            yield turn
        finally:
            with self._changed:
                self._running.remove(turn)
                self._wanting_solitude -= alone
                self._changed.notify_all()

    def _has_room(self, alone: bool) -> bool:
        if alone:
            return not self._running
        return not self._wanting_solitude and not (self.one_at_a_time and self._running)
