"""The frozen twin that others are held against."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from harness.history.audit_events import ActionsDeclared
from harness.history.audit_twins import Twin, ask_for_twin
from harness.history.model import History
from harness.history.recordings import GradientCall, Rows
from harness.measures import NoSubject, Unmeasurable
from harness.measures.audit.obstacles import why_it_stopped

T = TypeVar("T")


class StepsUnknown(Unmeasurable):
    """Equal twins agree, but a gradient cannot be tied to single steps of the tape."""


class BaseTwin:
    """It starts at once. `tape` and `frozen` are its listeners' settings, and `prefix` begins each role."""

    def __init__(self, history: History, prefix: str = "", tape: dict[str, Any] | None = None, **frozen: Any) -> None:
        self._history, self._prefix, self._tape, self._frozen = history, prefix, tape or {}, frozen
        self.twin = ask_for_twin(history, f"{prefix}base", {"tape": self._tape, "gradients": frozen})
        self.outcomes: dict[object, object] = {}

    @property
    def rows(self) -> Rows:
        return self.twin.rows

    @property
    def calls(self) -> list[GradientCall]:
        return self.twin.calls

    @property
    def seconds(self) -> float:
        """The scenario's budget for each twin."""
        return self._history.scenario.budget.seconds

    @functools.cached_property
    def last_layers(self) -> dict[str, Any]:
        """The probe's settings for the heads, and for any actor, which is no head where a critic judges its action."""
        shapes = {name.split()[1] for call in self.calls for name in call.named("layer")}
        sizes = {space.size for space in self.twin.history.of(ActionsDeclared) if space.kind == "continuous"}
        return {"shapes": sorted(shapes), "widths": sorted(sizes | {2 * size for size in sizes})}

    @functools.cached_property
    def entries(self) -> dict[str, str]:
        """The shape of each one's weight."""
        names = {name for call in self.calls for name in call.named("entry")}
        return {name.split()[0]: name.split()[1] for name in sorted(names)}

    def vary(
        self,
        role: str,
        estimates: dict[str, Any] | None = None,
        listeners: dict[str, Any] | None = None,
        **changes: Any,
    ) -> Twin:
        """A twin with these changes to its tape, which goes as far as this one. `estimates` are the probe's."""
        frozen = self._frozen | {"calls": len(self.calls), "estimates": estimates}
        settings = {"tape": self._tape | changes, "gradients": frozen} | (listeners or {})
        return ask_for_twin(self._history, self._prefix + role, settings, most_rows=3 * len(self.rows) + 10_000)

    def play(self, role: str, most_rows: int, listeners: dict[str, Any] | None = None, **tape: Any) -> Twin:
        """A frozen twin that records no gradients. It shows how the script plays, and what further `listeners` hear."""
        settings = {"tape": self._tape | tape, "gradients": {"idle": True}} | (listeners or {})
        return ask_for_twin(self._history, self._prefix + role, settings, most_rows)

    def sibling(self, prefix: str, tape: dict[str, Any] | None = None, **frozen: Any) -> "BaseTwin":
        """Another base, with these settings on top of this one's."""
        return BaseTwin(self._history, self._prefix + prefix, self._tape | (tape or {}), **self._frozen | frozen)

    def repeat(self) -> Twin:
        """An equal twin. It also records the actions, what they are drawn from, and what the last layers compute."""
        return self.vary("again", self.last_layers | {"outputs": True}, {"choices": {}}, actions=True)

    def further(self, role: str, rows: int, **tape: Any) -> Twin:
        """It records all that this one and its `repeat` do, and goes on until it has played so many rows."""
        frozen = self._frozen | {"rows": rows, "estimates": self.last_layers | {"outputs": True}}
        settings = {"tape": self._tape | tape | {"actions": True}, "gradients": frozen, "choices": {}}
        return ask_for_twin(self._history, self._prefix + role, settings, most_rows=3 * rows + 10_000)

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
