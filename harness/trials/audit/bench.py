"""A frozen twin that repeats, and the twins that are held against it."""

from concurrent.futures import Future
from typing import Any

from harness.trials.audit.lab import Lab, Twin, finished
from harness.trials.audit.obstacles import Obstacle
from harness.trials.audit.recording import Call


class Bench:
    """`tape` and `frozen` are the settings of `base`, and `prefix` begins the name of each twin."""

    def __init__(self, lab: Lab, prefix: str = "", tape: dict[str, Any] | None = None, **frozen: Any) -> None:
        self._lab, self._prefix, self._tape, self._frozen = lab, prefix, tape or {}, frozen
        self.base = finished(lab.start(f"{prefix}base", {"tape": self._tape, "gradients": frozen}))
        self.rows, self.calls = self.base.recording.rows, self.base.recording.calls

    def start(self, role: str, estimates: dict[str, Any] | None = None, **changes: Any) -> Future[Twin]:
        """A twin with these changes to its tape, which goes as far as the base. `estimates` are the probe's."""
        frozen = self._frozen | {"calls": len(self.calls), "estimates": estimates}
        settings = {"tape": self._tape | changes, "gradients": frozen}
        return self._lab.start(self._prefix + role, settings, most_rows=3 * len(self.rows) + 10_000)

    def play(self, role: str, most_rows: int, **tape: Any) -> Future[Twin]:
        """A twin that only shows how the script steps and resets its envs."""
        return self._lab.start(self._prefix + role, {"tape": self._tape | tape, "gradients": {"idle": True}}, most_rows)

    def sibling(self, prefix: str, tape: dict[str, Any] | None = None, **frozen: Any) -> "Bench":
        """With a base of its own."""
        return Bench(self._lab, self._prefix + prefix, self._tape | (tape or {}), **self._frozen | frozen)

    def demand_repetition(self, again: Future[Twin]) -> None:
        calls = calls_of(again)
        same = all(
            one.agrees_with(other, "input", "head", "weights") for one, other in zip(self.calls, calls, strict=False)
        )
        if not same or len(calls) < len(self.calls):
            reason = (
                "two equal twins took different gradients, so a difference would prove nothing; "
                "look for a seed from the clock or the system, or for threads that race"
            )
            raise Obstacle("gradients", reason)


def calls_of(twin: Future[Twin]) -> list[Call]:
    return finished(twin).recording.calls
