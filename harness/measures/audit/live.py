"""The twins that really learn, and whether an episode's end makes them crash."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.history.audit_events import End
from harness.history.audit_twins import Twin, ask_for_twin
from harness.history.model import History
from harness.history.recordings import ENDS
from harness.measures import tolerances

LIVE = "live"
_MORE_ROWS = 1000


@dataclass(frozen=True)
class Crash:
    """With no end of an episode, the script does not raise this error."""

    end: End
    error: str
    output: str


class LiveTwins:
    """On one tape. The `first` starts at once."""

    def __init__(self, history: History, prefix: str, tape: dict[str, Any]) -> None:
        self._history, self._prefix, self.tape = history, prefix, tape
        self.started: list[Twin] = []
        self.first = self.start(LIVE)

    def start(
        self,
        role: str,
        most_rows: int | None = None,
        targets: list[str] | None = None,
        patient: bool = False,
        **tape: Any,
    ) -> Twin:
        """`targets` are layers that count as such though they are no copies. A `patient` twin waits long for them."""
        seconds = self._history.scenario.budget.seconds
        target_seconds = seconds / 2 if patient else seconds / 30
        weights = {"seconds": seconds / 10, "target_seconds": target_seconds, "targets": targets or []}
        settings = {"weights": weights, "tape": self.tape | tape}
        self.started.append(ask_for_twin(self._history, self._prefix + role, settings, most_rows))
        return self.started[-1]

    @cached_property
    def crash(self) -> Crash | None:
        """If the first crashed, more twins differ from it in their ends alone."""
        error = self.first.error
        if not error or not self.first.rows.end.any():
            return None
        rows = self.first.rows
        most_rows = 2 * len(rows) + _MORE_ROWS
        endless, real = self.start("endless", most_rows, endless=True), self.start("real-env", most_rows, real=True)
        if endless.failed:
            return None
        alone = {end: self.start(f"only-{end}s", most_rows, only_end=code) for end, code in ENDS.items()}
        suspects = [end for end, twin in alone.items() if twin.error and twin.error.kind == error.kind] or list(ENDS)
        # The script may count on something that the real env gives with such an end, such as a key of `info`.
        survived = real.rows.end[: -tolerances.ROWS_AFTER_AN_END]
        if not real.failed and np.isin(survived, [ENDS[end] for end in suspects]).any():
            return None
        latest = max(suspects, key=lambda end: rows.t[rows.end == ENDS[end]].max(initial=0))
        return Crash(latest, str(error), self.first.output)
