"""Hand out tapes, under numbers that do not depend on which process is quicker."""

from __future__ import annotations

import os
import threading
from itertools import count
from typing import Any

from faulty_envs.probes import ending, records
from faulty_envs.probes.listeners.tape.tape import Tape

ENVS_IN_A_PROCESS = 2**16


class Deck:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings, self._lock = settings, threading.Lock()
        self._pid, self._real_envs = 0, count()
        self._satisfied = str(records.folder() / records.SATISFIED)

    def take(self) -> Tape:
        with self._lock:
            if self._pid != os.getpid():
                self._pid, self._taken = os.getpid(), 0
                self._returned: list[Tape] = []
            if self._returned:  # a script may make a new env for each episode
                return self._returned.pop(0)
            self._taken += 1
            return Tape(_first_number() + self._taken - 1, self.settings)

    def give_back(self, tapes: list[Tape]) -> None:
        with self._lock:
            self._returned += tapes

    def number_for_a_real_env(self) -> int:
        return _first_number() + next(self._real_envs)

    def end_if_satisfied(self) -> None:
        if os.path.exists(self._satisfied) and not records.rank():
            ending.enough()


def _first_number() -> int:
    """Odd and even numbers take turns."""
    process = records.process_number()
    return process * ENVS_IN_A_PROCESS + process % 2
