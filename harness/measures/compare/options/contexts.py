"""A *context* is a way to run the script while options are changed: as it is, on the tape, or with a flag turned on.

Its leader has none of those changes, and each follower has one or more.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal

from faulty_envs.probes.listeners.options.command import MARK
from harness.history import compare_events as ce
from harness.history import events as ev
from harness.history import options_events as oe
from harness.history.audit_twins import Twin
from harness.history.file_events import ConnectionStopped, WriteDenied, WriteStopped
from harness.measures import Unmeasurable
from harness.measures.compare.bands import Bands
from harness.measures.compare.lanes import UNTIL_UNEQUAL, Lane, Side, updates_of
from harness.measures.compare.options import echoes
from harness.measures.compare.options.changes import Change, as_settings
from harness.measures.compare.options.found import Found
from harness.measures.compare.suspects import Pair

#: `refused` includes a crash. `unparsed` is a value that the parser refused, and so the script never saw.
Effect = Literal["learning", "output", "refused", "unparsed", "not applied", "none"]
REAL = ("learning", "output", "refused")
Changes = tuple[Change, ...]

_PAUSE = 1.1  # seconds: longer than the last digit of any time that a script prints


@dataclass
class Shared:
    """What all the contexts of one script have in common."""

    found: Found
    most_steps: int  # of envs, in a twin with changed options
    repeats_exactly: bool = True  # and not only to rounding, as on a GPU
    equal_runs: dict[str, list[echoes.Output]] = field(default_factory=dict)  # by context: a leader and its controls
    numbers: Iterator[int] = field(default_factory=lambda: count(1))


class Context:
    def __init__(self, lane: Lane, shared: Shared, changes: Changes = (), conditions: tuple[str, ...] = ()) -> None:
        self.lane, self.shared = lane, shared
        self.changes = changes  # that both sides have
        self.conditions = conditions  # in words
        self.leader = lane.old  # it starts now, ahead of the followers that must wait for it
        self._followers: dict[tuple[Changes, bool], Lane] = {}
        self._effects: dict[Changes, Effect] = {}
        self._controls: list[Twin] = []
        self._has_paused = False
        self._outputs: dict[str, echoes.Output] = {}

    def derive(self, condition: str, changes: Changes = (), lane: Lane | None = None, **settings: Any) -> "Context":
        lane, changes = lane or self.lane, self.changes + changes
        listeners = lane.listeners | self._listener(**settings, **as_settings(changes, self.shared.found))
        lane = replace(lane, name=f"context-{next(self.shared.numbers)}", listeners=listeners)
        return Context(lane, self.shared, changes, (*self.conditions, condition))

    def add_control(self, for_the_output: bool) -> Lane:
        """The leader once more. The first that is to show noise in the output waits, so that its times are others."""
        pause = _PAUSE if for_the_output and not self._has_paused else 0
        self._has_paused |= for_the_output
        lane = replace(self.lane, side=Side(f"again-{len(self._controls) + 1}", self._listener(pause=pause)))
        self._controls.append(lane.new)
        return lane

    def start(self, changes: Changes, **settings: Any) -> Twin:
        """The follower that has these changes."""
        is_exact = self.shared.repeats_exactly
        if (changes, is_exact) not in self._followers:
            listener = self._listener(**settings, **as_settings(self.changes + changes, self.shared.found))
            side = Side(f"changed-{len(self._followers) + 1}", listener | {UNTIL_UNEQUAL: is_exact})
            self._followers[changes, is_exact] = replace(self.lane, side=side)
        return self._followers[changes, is_exact].new

    def effects(self, tries: Sequence[Changes]) -> list[Effect]:
        """They run side by side. A difference in the output is believed only if a second run shows it too."""
        new = [changes for changes in tries if changes not in self._effects]
        for changes in new:
            self.start(changes)
        if self.shared.repeats_exactly and self._rounding_varies(new):
            self.shared.repeats_exactly = False  # its control came out equal by chance
            return self.effects(tries)
        first_looks = {changes: self._first_look(changes) for changes in new}
        in_doubt = [changes for changes in new if first_looks[changes] == "output"]
        if in_doubt or (not self._controls and set(first_looks.values()) - {"none"}):
            # It comes after them, so a date that has changed since the leader's run is seen to be noise.
            self.add_control(for_the_output=bool(in_doubt))
        second_runs = {changes: self._again(changes) for changes in in_doubt}
        if not self.repeats():
            first_looks = dict.fromkeys(new, "none")
        for changes, twin in second_runs.items():
            if not self._output_differs(changes, [self.start(changes), twin]):
                first_looks[changes] = "none"
        self._effects |= first_looks
        return [self._effects[changes] for changes in tries]

    def repeats(self) -> bool:
        return not any(self._learns_otherwise(each) or self._ends_otherwise(each) for each in self._controls)

    def _listener(self, **settings: Any) -> dict[str, Any]:
        return {"options": self.lane.listeners["options"] | {"survey": False} | settings}

    def _output_of(self, twin: Twin) -> echoes.Output:
        if twin.role not in self._outputs:
            self._outputs[twin.role] = echoes.Output(twin.history)
        return self._outputs[twin.role]

    def _again(self, changes: Changes) -> Twin:
        lane = self._followers[changes, self.shared.repeats_exactly]
        return replace(lane, side=replace(lane.side, name=f"{lane.side.name}-again")).new

    def _rounding_varies(self, tries: list[Changes]) -> bool:
        """A difference in the last places alone is an option's doing only if a second run has the very same."""
        second_runs = {changes: self._again(changes) for changes in tries if _differs_faintly(self.start(changes))}
        return not all(_have_the_same_gaps(self.start(changes), twin) for changes, twin in second_runs.items())

    def _first_look(self, changes: Changes) -> Effect:
        twin = self.start(changes)
        if self._fails_otherwise(twin):
            return "refused" if all(_was_parsed(change, twin) for change in changes) else "unparsed"
        if self._learns_otherwise(twin) or self._ends_otherwise(twin):
            return "learning"
        if not all(_was_applied(change, twin) for change in changes):
            return "not applied"
        return "output" if self._output_differs(changes, [twin]) else "none"

    def _fails_otherwise(self, twin: Twin) -> bool:
        return _trouble(twin) != _trouble(self.leader) and bool(_trouble(twin))

    def _ends_otherwise(self, twin: Twin) -> bool:
        return (updates_of(twin), _trouble(twin)) != (updates_of(self.leader), _trouble(self.leader))

    def _learns_otherwise(self, twin: Twin) -> bool:
        history = twin.history
        has_gaps = bool(history.of(ce.Gap))
        is_unmatched = bool(history.of(ce.EnvUnmatched)) or bool(history.of(ce.WeightUnmatched))
        if is_unmatched or (has_gaps and self.shared.repeats_exactly):
            return True
        if not updates_of(self.leader):  # so there are no weights to pair
            return bool(history.of(ce.Mismatch))
        try:
            return bool(Pair(self.leader, twin, False).suspects(Bands(twin, self.lane.placebo if has_gaps else None)))
        except Unmeasurable:  # their weights cannot even be paired
            return True

    def _output_differs(self, changes: Changes, twins: list[Twin]) -> bool:
        changed, shared = list(map(self._output_of, twins)), self.shared
        if any(echoes.uses_as_a_label(change, changed[0], shared.found.options) for change in changes):
            return True
        unchanged = shared.equal_runs[self.lane.name] = list(map(self._output_of, [self.leader, *self._controls]))
        others = [runs for runs in shared.equal_runs.values() if runs is not unchanged]
        return echoes.differs(changes, unchanged, changed, others)


def env_steps_of(leader: Twin) -> int:
    return sum(env.steps for traced in leader.history.of(ce.Traced) for env in traced.envs)


def timed_out(twin: Twin) -> bool:
    return bool(twin.history.of(ev.TimedOut))


def _differs_faintly(twin: Twin) -> bool:
    gaps, bands = twin.history.of(ce.Gap), Bands(twin, None)
    return bool(gaps) and not twin.history.of(ce.Mismatch) and all(gap.gap <= bands.of(gap) for gap in gaps)


def _have_the_same_gaps(first: Twin, second: Twin) -> bool:
    """As far as both went: each is stopped soon after its first."""
    ours, theirs = _gaps_by_place(first), _gaps_by_place(second)
    in_both = ours.keys() & theirs.keys()
    return bool(in_both) and all(ours[place] == theirs[place] for place in in_both)


def _gaps_by_place(twin: Twin) -> dict[tuple[int, str, int, int], float]:
    return {(each.rank, each.what, each.subject, each.n): each.gap for each in twin.history.of(ce.Gap)}


def _trouble(twin: Twin) -> list[str]:
    history = twin.history
    stops = [kind.__name__ for kind in (ev.TimedOut, WriteStopped, WriteDenied) if history.of(kind)]
    stops += [stop.host for stop in history.of(ConnectionStopped)][:1]
    stops += [mark for stop in history.of(WriteStopped) for mark in re.findall(rf"{MARK}[a-z]+", stop.path)]
    return stops + ([twin.error.kind if twin.error else "an exit status"] if twin.failed else [])


def _was_applied(change: Change, twin: Twin) -> bool:
    if change.option.form == "file":
        return any(read.name == change.option.file for read in twin.history.of(oe.SettingsRead))
    return any(seen.is_changed for seen in twin.history.of(oe.CommandSeen))


def _was_parsed(change: Change, twin: Twin) -> bool:
    """A parser's own refusal, as of a value outside a range, does not show that the script uses what it accepts."""
    option = change.option
    parsed = [each for parsing in twin.history.of(oe.OptionsParsed) for each in parsing.options]
    return not option.has_a_parser or any(each.name == option.name and each.value != option.value for each in parsed)
