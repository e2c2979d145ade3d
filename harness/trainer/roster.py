"""The actor manager's decisions, as a pure state machine: who starts, who is overdue, and when to give up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from harness.trainer.config import Config

# Starting Python and importing is not silence, and on a busy Windows machine it is slow.
BOOT_SECONDS = 120.0
_FIRST_DELAY, _LONGEST_DELAY = 0.01, 0.5


class State(Enum):
    DOWN = auto()  # no process; the next starts at `due`
    BOOTING = auto()
    STARTING = auto()  # building its envs
    IDLE = auto()
    BUSY = auto()
    CLOSING = auto()  # it has said that it failed, and is closing its envs
    LOST = auto()  # it may not be restarted


@dataclass
class _Standing:
    state: State = State.DOWN
    due: float = -math.inf
    launches: int = 0
    failures_in_a_row: int = 0


class Roster:
    def __init__(self, config: Config, clock: Callable[[], float]) -> None:
        self._config, self._clock = config, clock
        self._entries = {worker: _Standing() for worker in range(1, config.workers + 1)}

    def state(self, worker: int) -> State:
        return self._entries[worker].state

    def those(self, state: State) -> list[int]:
        return [worker for worker, entry in self._entries.items() if entry.state is state]

    def to_launch(self) -> list[int]:
        return [worker for worker in self.those(State.DOWN) if self._entries[worker].due <= self._clock()]

    def overdue(self) -> list[int]:
        now = self._clock()
        return [worker for worker, entry in self._entries.items() if entry.state is not State.DOWN and entry.due < now]

    def seconds_to_next_decision(self) -> float:
        return max(0.0, min(entry.due for entry in self._entries.values()) - self._clock())

    def launched(self, worker: int) -> int:
        """How many processes this worker has now had."""
        self._move(worker, State.BOOTING, BOOT_SECONDS)
        self._entries[worker].launches += 1
        return self._entries[worker].launches

    def booted(self, worker: int) -> None:
        self._move(worker, State.STARTING, self._config.worker_timeout_s)

    def ready(self, worker: int) -> bool:
        """True if this is a restoration."""
        self._move(worker, State.IDLE, math.inf)
        return self._entries[worker].launches > 1

    def asked(self, worker: int) -> None:
        self._move(worker, State.BUSY, self._config.worker_timeout_s)

    def heard(self, worker: int, building: bool = False) -> None:
        """A sign of life: a slow worker is not a silent one."""
        if (state := self.state(worker)) in (State.STARTING, State.BUSY):
            self._move(worker, state, self._config.worker_timeout_s + (self._config.slow_start_s if building else 0))

    def answered(self, worker: int, useful: bool) -> None:
        self._move(worker, State.IDLE, math.inf)
        if useful:
            self._entries[worker].failures_in_a_row = 0

    def failing(self, worker: int) -> None:
        self._move(worker, State.CLOSING, self._config.close_timeout_s)

    def died(self, worker: int) -> str | None:
        """Schedules the replacement, or says why there will be none."""
        entry = self._entries[worker]
        entry.failures_in_a_row += 1
        failures, limit = entry.failures_in_a_row, self._config.max_restarts_in_a_row
        if not self._config.restart_failed_workers or failures > limit:
            self._move(worker, State.LOST, math.inf)
            if not self._config.restart_failed_workers:
                return "restart_failed_workers is off"
            return f"it was restarted {limit} times in a row (max_restarts_in_a_row) without giving a sample"
        delay = 0.0 if failures == 1 else min(_FIRST_DELAY * 2 ** min(failures - 2, 20), _LONGEST_DELAY)
        self._move(worker, State.DOWN, delay)
        return None

    def _move(self, worker: int, state: State, seconds: float) -> None:
        entry = self._entries[worker]
        entry.state, entry.due = state, self._clock() + seconds
