"""Find the suspects that steer training.

A twin is a life that starts from the same files as the restart, with the same seeds. In the *control* nothing is put
back. In each other twin some suspects are, at the first update. If its weights then differ, one of those matters, and
halving the group finds it. A live trial runs each twin that is asked for, and a stored run has them in its journals.
"""

from collections.abc import Iterator
from typing import NamedTuple

from harness.history.model import History, grouped
from harness.history.preempt_events import Weighed
from harness.history.preempt_state import BlankTrained, TwinOrders, Values, VariablePassed
from harness.measures import NoSubject, Unmeasurable
from harness.measures.preempt.lives import ScriptLife, twins_of
from harness.measures.preempt.losses import first_between_saves
from harness.measures.preempt.rates import rate_losses
from harness.measures.preempt.replay import replay_losses
from harness.measures.preempt.snapshots import comparisons, snapshots_in
from harness.measures.preempt.suspects import Suspect, is_set_back, name_of, starting_points, suspects_of

_MOST_TWINS = 32  # each costs a start
_NAMES_SHOWN = 5


class TwinWanted(Unmeasurable):
    def __init__(self, orders: TwinOrders) -> None:
        super().__init__("evidence is missing: it needs a twin that was not run")
        self.orders = orders


class _OutOfTwins(Exception):
    pass


class Effect(NamedTuple):
    """Of putting variables back."""

    update: int  # the first that it changed
    on: str  # the weights, the rate or the end

    def __str__(self) -> str:
        if self.on == "end":
            return "it counts towards the end of the job, so that work is done again"
        what = "learning rate" if self.on == "rate" else "weights"
        return f"a twin in which it was put back had other {what} from its update {self.update:,} on"


class Outcome(NamedTuple):
    culprits: list[tuple[Suspect, str]]  # each with its effect
    harmless: list[str]  # names
    undecided: list[str]  # putting them back made the script crash, hang or stop
    updates: int  # that were compared


def put_to_the_test(history: History, known: set[str]) -> Outcome:
    """`known` are the keys that need no twin."""
    suspects = {key: each for key, each in suspects_of(history).items() if key not in known}
    if not suspects:
        return Outcome([], [], [], 0)
    if not history.scenario.twin:
        raise NoSubject(f"the scenario allows no twin, and only one can tell whether these matter: {some_of(suspects)}")
    return _Search(history, suspects).run()


def some_of(keys: dict[str, list[Suspect]] | list[str]) -> str:
    names = list(dict.fromkeys(map(name_of, keys)))
    return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if names[_NAMES_SHOWN:] else "")


class _Search:
    def __init__(self, history: History, suspects: dict[str, list[Suspect]]) -> None:
        self._history, self._suspects = history, suspects
        self._used: dict[str, ScriptLife] = {}
        self._undecided: list[str] = []
        self._control = self._twin(TwinOrders(role="control", watched=self._values(list(suspects))))
        self._window = self._control.saves.updates

    def run(self) -> Outcome:
        if not self._window:
            raise Unmeasurable(
                f"a twin made no update, so it cannot tell whether these matter: {some_of(self._suspects)}"
            )
        keys = [key for key in self._lasting(list(self._suspects), self._control) if self._is_lost_in_the_control(key)]
        culprits: list[tuple[Suspect, str]] = []
        try:
            for group, effect in self._culprits(keys):
                together = f" (along with {some_of(group)})" if len(group) > 1 else ""
                culprits += [(self._suspects[key][0], f"{effect}{together}") for key in group]
        except _OutOfTwins:
            if not culprits:
                raise Unmeasurable(
                    f"{_MOST_TWINS} twins did not isolate which of these matters: {some_of(keys)}"
                ) from None
            return Outcome(culprits, [], [], self._window)
        accounted_for = {*self._undecided, *(suspect.key for suspect, _ in culprits)}
        return Outcome(culprits, [key for key in keys if key not in accounted_for], self._undecided, self._window)

    def _culprits(self, keys: list[str]) -> Iterator[tuple[list[str], Effect]]:
        if not keys:
            return
        twin = self._putting_back(keys)
        effect, has_broken_down = self._effect_in(twin), self._has_broken_down(twin)
        if not effect and not has_broken_down:
            return
        if (lasting := self._lasting(keys, twin)) != keys:
            yield from self._culprits(lasting)
        elif effect and not self._controls_agree(keys, effect):
            return
        elif len(keys) > 1:
            half, found = len(keys) // 2, False
            for culprit in (each for part in (keys[:half], keys[half:]) for each in self._culprits(part)):
                found = True
                yield culprit
            if effect and not found and self._takes_them_all(keys) and self._is_to_blame(keys, twin, effect):
                yield keys, effect
        elif not effect:
            self._undecided += keys
        elif self._is_to_blame(keys, twin, effect):
            yield keys, effect

    def _takes_them_all(self, keys: list[str]) -> bool:
        halves = [self._putting_back(part) for part in (keys[: len(keys) // 2], keys[len(keys) // 2 :])]
        return not any(self._effect_in(twin) or self._has_broken_down(twin) for twin in halves)

    def _is_to_blame(self, keys: list[str], twin: ScriptLife, effect: Effect) -> bool:
        again = self._putting_back(keys, role="again")
        if self._effect_in(again) != effect or first_difference(twin, again, self._window):
            raise self._unrepeatable(keys)
        if self._lasting(keys, again) != keys or self._is_another_checks(again, effect):
            return False
        return not any(self._is_made_up_for(key, effect) for key in keys)

    def _is_another_checks(self, twin: ScriptLife, effect: Effect) -> bool:
        """The size of a lost buffer points into its empty rows. A count that moves the rate is the lost schedule."""
        if twin.of(BlankTrained) and not self._control.of(BlankTrained) and replay_losses(self._history):
            return True
        return effect.on == "rate" and first_between_saves(rate_losses(self._history)) is not None

    def _is_made_up_for(self, key: str, effect: Effect) -> bool:
        """A count may rightly start over, where the script adds it to a starting point that it has loaded."""
        suspect = self._suspects[key][0]
        if not (isinstance(suspect.saved, int) and isinstance(suspect.resumed, int) and suspect.is_a_count):
            return False
        saved, points = suspect.saved, {each.rank: starting_points(each) for each in comparisons(self._history)}
        # It may count rounds of many steps, from 0 or from 1.
        moves = {name: abs(new - old) for name, (old, new) in points[suspect.rank].items()}
        alike = {name: move for name, move in moves.items() if any(not move % (saved + more) for more in (-1, 0, 1))}
        if not alike or effect.on == "end":
            return bool(alike)
        nearest = min(alike.values(), key=lambda move: abs(move - saved))
        values = self._values([key])
        for each in self._suspects[key]:
            if abs(nearest - saved) <= 1 and isinstance(each.resumed, int):  # it may first have filled a buffer
                values[each.rank][key] = each.resumed + nearest
            values[each.rank] |= {name: old for name, (old, _) in points[each.rank].items() if name in alike}
        orders = TwinOrders(role=f"{key} and its starting point", watched={}, put_back=values, window=self._window)
        return not first_difference(self._control, self._twin(orders), self._window)

    def _controls_agree(self, keys: list[str], effect: Effect) -> bool:
        """False if the job was about to end anyway."""
        runs_on = effect.on == "end"
        role = "control, for longer" if runs_on else "control, again"
        second = self._twin(TwinOrders(role=role, watched={}, window=self._window, runs_on=runs_on))
        if first_difference(self._control, second, self._window) or second.saves.updates < self._window:
            raise self._unrepeatable(keys)
        return not runs_on or second.saves.updates > effect.update

    def _unrepeatable(self, keys: list[str]) -> Unmeasurable:
        return Unmeasurable(
            "two starts from the same checkpoint and seeds train differently, "
            f"so no twin can tell whether these matter: {some_of(keys)}",
            *(f"set back: {self._suspects[key][0]}" for key in keys[: 2 * _NAMES_SHOWN]),
            "so:     save and load them, make the script repeatable for this test, or give --no-twin (twin: false)",
        )

    def _effect_in(self, twin: ScriptLife) -> Effect | None:
        if difference := first_difference(self._control, twin, self._window):
            return difference
        # Only a count is the job's work. A limit on time, or a flag that asks for a stop, rightly holds for one life.
        has_finished = twin.has_exited and not twin.crash and bool(twin.began.twin and twin.began.twin.counts)
        is_as_the_control = self._control.has_exited and twin.saves.updates >= self._window
        return Effect(twin.saves.updates, "end") if has_finished and not is_as_the_control else None

    def _has_broken_down(self, twin: ScriptLife) -> bool:
        """It crashed, hung or stopped. Not once its counts were put far ahead, which no script need bear."""
        return twin.saves.updates < self._window

    def _lasting(self, keys: list[str], twin: ScriptLife) -> list[str]:
        passed = {
            each.name for each in twin.of(VariablePassed) if not (each.fell and self._suspects[each.name][0].may_wrap)
        }
        return [key for key in keys if key not in passed]

    def _is_lost_in_the_control(self, key: str) -> bool:
        """With its other seeds. If not, the restart had it set back by chance."""
        suspect = self._suspects[key][0]
        value = next((each.values.get(key) for each in snapshots_in(self._control, suspect.rank)), None)
        return is_set_back(suspect.resumed, suspect.due, value)

    def _putting_back(self, keys: list[str], role: str = "put back") -> ScriptLife:
        values, counts = self._values(keys), [key for key in keys if self._suspects[key][0].is_a_count]
        runs_on = bool(counts) and not self._control.has_exited
        orders = TwinOrders(
            role=f"{role}: {' '.join(keys)}",
            watched=values,
            put_back=values,
            window=self._window,
            counts=counts,
            runs_on=runs_on,
            # The first shows which variables last, and so does each that confirms a culprit.
            stops_early=role == "put back" and len(self._used) > 1,
        )
        return self._twin(orders)

    def _values(self, keys: list[str]) -> dict[int, Values]:
        by_rank = grouped((suspect for key in keys for suspect in self._suspects[key]), lambda suspect: suspect.rank)
        return {rank: {suspect.key: suspect.due for suspect in suspects} for rank, suspects in by_rank.items()}

    def _twin(self, orders: TwinOrders) -> ScriptLife:
        if orders.role not in self._used:
            if len(self._used) >= _MOST_TWINS:
                raise _OutOfTwins
            if orders.role not in twins_of(self._history):
                raise TwinWanted(orders)
            self._used[orders.role] = twins_of(self._history)[orders.role]
        return self._used[orders.role]


def first_difference(one: ScriptLife, other: ScriptLife, window: int) -> Effect | None:
    """On any rank, as far as both came."""
    effects = []
    for rank in one.learners:
        for old, new in zip(_updates_of(one, rank)[:window], _updates_of(other, rank), strict=False):
            if (old.changed, old.rates) != (new.changed, new.rates):
                effects.append(Effect(old.n, "rate" if old.rates != new.rates else "weights"))
                break
    return min(effects, default=None)


def _updates_of(life: ScriptLife, rank: int) -> list[Weighed]:
    return [update for update in life.of(Weighed) if update.pid == life.learners.get(rank)]
