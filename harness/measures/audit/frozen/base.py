"""The frozen twin that others are held against."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from harness.history.audit_twins import Twin, ask_for_twin
from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable
from harness.measures.audit.obstacles import why_it_stopped

T = TypeVar("T")


class StepsUnknown(Unmeasurable):
    """Equal twins agree, but a gradient cannot be tied to single steps of the tape."""


class BaseTwin:
    """To make one waits for it. `tape` and `frozen` are its listeners' settings, and `prefix` begins each role."""

    def __init__(self, history: History, prefix: str = "", tape: dict[str, Any] | None = None, **frozen: Any) -> None:
        self._history, self._prefix, self._tape, self._frozen = history, prefix, tape or {}, frozen
        self.twin = ask_for_twin(history, f"{prefix}base", {"tape": self._tape, "gradients": frozen})
        self.rows, self.calls = self.twin.rows, self.twin.calls
        self.outcomes: dict[object, object] = {}

    def vary(self, role: str, estimates: dict[str, Any] | None = None, **changes: Any) -> Twin:
        """A twin with these changes to its tape, which goes as far as this one. `estimates` are the probe's."""
        frozen = self._frozen | {"calls": len(self.calls), "estimates": estimates}
        settings = {"tape": self._tape | changes, "gradients": frozen}
        return ask_for_twin(self._history, self._prefix + role, settings, most_rows=3 * len(self.rows) + 10_000)

    def play(self, role: str, most_rows: int, **tape: Any) -> Twin:
        """A twin that only shows how the script steps and resets its envs."""
        settings = {"tape": self._tape | tape, "gradients": {"idle": True}}
        return ask_for_twin(self._history, self._prefix + role, settings, most_rows)

    def sibling(self, prefix: str, tape: dict[str, Any] | None = None, **frozen: Any) -> "BaseTwin":
        """Another base, with these settings on top of this one's."""
        return BaseTwin(self._history, self._prefix + prefix, self._tape | (tape or {}), **self._frozen | frozen)

    def repeat(self) -> Twin:
        return self.vary("again")

    def demand_repetition(self) -> None:
        """Call this before a difference is trusted."""
        again = self.repeat().calls
        pairs = zip(self.calls, again, strict=False)
        agree = all(one.agrees_with(other, "input", "head", "weights") for one, other in pairs)
        if agree and len(again) < len(self.calls) and self.repeat().failed:
            raise why_it_stopped(self.repeat())
        if not agree or len(again) < len(self.calls):
            raise Unmeasurable(
                "two equal twins took different gradients, so a difference would prove nothing; "
                "look for a seed from the clock or the system, or for threads that race"
            )

    def steps_unknown(self, reason: str) -> StepsUnknown:
        """The error to raise. Twins that do not repeat would explain it better, so that is ruled out first."""
        self.demand_repetition()
        return StepsUnknown(reason)


def once_for_each_base(compute: Callable[[BaseTwin], T]) -> Callable[[BaseTwin], T]:
    """Like `measure`, for an experiment that may be made on several tapes."""

    @functools.wraps(compute)
    def remembered(base: BaseTwin) -> T:
        if compute not in base.outcomes:
            try:
                base.outcomes[compute] = compute(base)
            except (NoSubject, Unmeasurable) as obstacle:
                base.outcomes[compute] = obstacle
        if isinstance(outcome := base.outcomes[compute], Exception):
            raise outcome
        return cast(T, outcome)

    return remembered
