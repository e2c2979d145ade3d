"""Journal a recurrent state that is advanced twice on one observation, as by a pass that only wanted a value."""

from __future__ import annotations

from typing import Any

from faulty_envs import journal
from faulty_envs.probes import frames, records
from faulty_envs.probes.taps.learner import recurrence

_CALLS_KEPT = 4  # a pass for a bootstrap comes soon after the env's step, and learning later


def install(settings: dict[str, Any]) -> None:
    layers: dict[Any, _Layer] = {}
    recurrence.stepped.subscribe(lambda module, step: layers.setdefault(module, _Layer()).see(step))


class _Layer:
    """The last call before a step of the envs is the one that acts."""

    def __init__(self) -> None:
        self._played = -1
        self._earlier: list[tuple[recurrence.Step, int, str]] = []  # since that step, each with its stack and line
        self._repeated: str | None = None  # the line of the call that the last one repeated
        self._last: recurrence.Step | None = None

    def see(self, step: recurrence.Step) -> None:
        if (played := records.rows_played()) != self._played:
            if self._repeated and self._last and _goes_on_from(step, self._last).any():
                journal.write("state_advanced_twice", line=self._repeated)
            self._played, self._earlier = played, []
        stack = frames.call_path()
        # A loop that feeds one input several times means to.
        repeated = (line for other, its_stack, line in self._earlier if its_stack != stack and _repeats(step, other))
        self._repeated, self._last = next(repeated, None), step
        if len(self._earlier) < _CALLS_KEPT:
            self._earlier.append((step, stack, frames.users_line()))


def _goes_on_from(step: recurrence.Step, other: recurrence.Step) -> Any:
    """For each sequence."""
    if step.before is None or step.before.shape != other.after.shape:
        return other.after[:0].any(1)
    return (step.before == other.after).all(1) & other.after.any(1)


def _repeats(step: recurrence.Step, other: recurrence.Step) -> bool:
    goes_on = _goes_on_from(step, other)
    return bool(goes_on.any() and ((step.inputs == other.inputs).all(1) & goes_on).any())
