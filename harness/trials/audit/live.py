"""The twins that really learn: what happens to the weights, and whether an episode's end makes the script crash."""

from concurrent.futures import Future
from typing import Any

import numpy as np
from msgspec.structs import replace

from harness.history import events as ev
from harness.history.audit_events import CrashedAtEnd, WeightsWatched
from harness.trials.audit.copies import try_copies
from harness.trials.audit.gradients import Measured
from harness.trials.audit.lab import Lab, Twin, finished
from harness.trials.audit.obstacles import why_it_stopped
from harness.trials.audit.recording import ENDS

LIVE = "live"
_MORE_ROWS, _ROWS_AFTER_AN_END = 1000, 50


class LiveTrial:
    """The first twin starts at once."""

    def __init__(self, lab: Lab, prefix: str = "", tape: dict[str, Any] | None = None) -> None:
        self._lab, self._prefix, self._tape = lab, prefix, tape or {}
        self._targets: list[str] = []  # layers that are bootstrapped from, and are no copies
        self._first = self._start(LIVE)

    def _start(self, role: str, most_rows: int | None = None, patient: bool = False, **tape: Any) -> Future[Twin]:
        """One that is `patient` waits long for a target to follow."""
        seconds = self._lab.job.scenario.budget.seconds
        target_seconds = seconds / 2 if patient else seconds / 30
        live = {"seconds": seconds / 10, "target_seconds": target_seconds, "targets": self._targets}
        return self._lab.start(self._prefix + role, {"weights": live, "tape": self._tape | tape}, most_rows)

    @property
    def twin(self) -> Twin:
        return finished(self._first)

    def weights(self, measured: Measured) -> list[ev.Event]:
        twin = self.twin
        if not (watched := twin.history.last(WeightsWatched)):
            return [why_it_stopped(twin, "weights")]
        watched = replace(watched, ran_to_end=twin.ran_to_end)
        self._targets = measured.followed.targets_of_their_own() if measured.followed else []
        if self._targets:
            watched = _with_targets_of(watched, finished(self._start("live-targets")))
        if not watched.stale:
            return [watched]
        tried = try_copies(measured, watched.stale, "copy")
        if tried.use == "other":
            return [watched, tried]
        later = self._wait_for_targets(watched)
        if later.stale and {weight.layer for weight in later.stale} != {weight.layer for weight in watched.stale}:
            tried = try_copies(measured, later.stale, "remaining-copy")
        return [later, tried]

    def _wait_for_targets(self, watched: WeightsWatched) -> WeightsWatched:
        if not watched.ran_to_end:
            watched = _with_targets_of(watched, finished(self._start("live-patient", patient=True)))
        if watched.stale and watched.ran_to_end:
            # A script that counts episodes, or stops at a good return, ends sooner on the tape than it would.
            watched = _with_targets_of(watched, finished(self._start("live-real-env", patient=True, real=True)))
        return watched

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


def _with_targets_of(watched: WeightsWatched, twin: Twin) -> WeightsWatched:
    if not (later := twin.history.last(WeightsWatched)):
        return replace(watched, ran_to_end=False)
    targets = {name: getattr(later, name) for name in ("targets", "followed", "stale", "stale_for", "updates")}
    return replace(watched, **targets, ran_to_end=twin.ran_to_end)
