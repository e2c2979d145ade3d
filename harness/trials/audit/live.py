"""The twins that really learn: what happens to the weights, and whether an episode's end makes the script crash."""

from concurrent.futures import Future
from typing import Any

import numpy as np
from msgspec.structs import replace

from harness.history import events as ev
from harness.history.audit_events import CrashedAtEnd, WeightsWatched
from harness.trials.audit.lab import Lab, Twin, finished
from harness.trials.audit.obstacles import why_it_stopped
from harness.trials.audit.recording import ENDS

LIVE = "live"
_MORE_ROWS, _ROWS_AFTER_AN_END = 1000, 50


class LiveTrial:
    """The first twin starts at once."""

    def __init__(self, lab: Lab, prefix: str = "", tape: dict[str, Any] | None = None) -> None:
        self._lab, self._prefix, self._tape = lab, prefix, tape or {}
        self._first = self._start(LIVE)

    def _start(self, role: str, most_rows: int | None = None, **tape: Any) -> Future[Twin]:
        seconds = self._lab.job.scenario.budget.seconds
        settings = {"live": {"seconds": seconds / 10, "target_seconds": seconds / 2}, "tape": self._tape | tape}
        return self._lab.start(self._prefix + role, settings, most_rows)

    @property
    def twin(self) -> Twin:
        return finished(self._first)

    def weights(self) -> list[ev.Event]:
        twin = self.twin
        if not (watched := twin.history.last(WeightsWatched)):
            return [why_it_stopped(twin, "weights")]
        if watched.stale and twin.ran_to_end:
            # A script that counts episodes, or stops at a good return, ends sooner on the tape than it would.
            real = finished(self._start("live-real-env", real=True))
            if not (later := real.history.last(WeightsWatched)):
                return [watched]
            targets = {name: getattr(later, name) for name in ("targets", "followed", "stale", "stale_for", "updates")}
            return [replace(watched, **targets, ran_to_end=real.ran_to_end)]
        return [replace(watched, ran_to_end=twin.ran_to_end)]

    def crash_at_an_end(self) -> CrashedAtEnd | None:
        """More twins differ from one that crashed in their ends alone."""
        rows, error = self.twin.recording.rows, self.twin.error
        if not error or not rows.end.any():
            return None
        most_rows = 2 * len(rows) + _MORE_ROWS
        endless, real = self._start("endless", most_rows, endless=True), self._start("real-env", most_rows, real=True)
        if finished(endless).failed:
            return None
        alone = {end: self._start(f"only-{end}s", most_rows, only_end=code) for end, code in ENDS.items()}
        fatal = [end for end, twin in alone.items() if (other := finished(twin).error) and other.kind == error.kind]
        # The script may count on something that the real env gives with such an end, such as a key of `info`.
        survived = finished(real).recording.rows.end[:-_ROWS_AFTER_AN_END]
        codes = [ENDS[end] for end in fatal or ENDS]
        if not finished(real).failed and np.isin(survived, codes).any():
            return None
        latest = max(fatal or ENDS, key=lambda end: rows.t[rows.end == ENDS[end]].max(initial=0))
        return CrashedAtEnd(end=latest, error=str(error), output=self.twin.output)
