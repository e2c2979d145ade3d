"""The snapshots of a script's variables that a resume is judged by."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.history.model import History
from harness.history.preempt_events import EnvWatched
from harness.history.preempt_state import Value, Values, Variables
from harness.measures import NoSubject, measure
from harness.measures.preempt.lives import ScriptLife
from harness.measures.preempt.restarts import Restart, clean_resumes, restarts_of


class Snapshot(NamedTuple):
    event: Variables
    values: Values


class Comparison(NamedTuple):
    """Of one rank."""

    rank: int
    first_life: list[Snapshot]
    updates: int  # that the checkpoint holds
    resumed: Snapshot  # at the new life's first update
    resumed_again: Snapshot | None  # the same, in a life that went on from a save of the new one
    has_episodes: bool  # or may have, in an env of its own making

    @property
    def fresh(self) -> Snapshot:
        return self.first_life[0]

    @property
    def until_the_save(self) -> list[Snapshot]:
        return [each for each in self.first_life if each.event.n <= self.updates]

    @property
    def due(self) -> Snapshot:
        """The best match for `resumed`: within the update that followed the save, if the first life came that far."""
        return self.until_the_save[-1]

    @property
    def is_in_phase(self) -> bool:
        """`due` is of that update, so even a variable that goes in cycles should be as it is there."""
        return self.due.event.n == self.updates and not self.due.event.at_a_save

    @property
    def was_seen_saving(self) -> bool:
        """Not if another thread or rank saves."""
        return any(each.event.at_a_save and each.event.n == self.updates for each in self.first_life)

    def at_the_save(self, key: str) -> Value | None:
        """Or as shortly before it as is known."""
        earlier = self.until_the_save[:-1] if self.is_in_phase else self.until_the_save
        return next((each.values[key] for each in reversed(earlier) if key in each.values), None)


def snapshots_in(life: ScriptLife, rank: int) -> list[Snapshot]:
    return list(_snapshots_in(life, rank))


def _snapshots_in(life: ScriptLife, rank: int) -> Iterator[Snapshot]:
    values: Values = {}
    for event in life.of(Variables):
        if event.pid == life.learners.get(rank):
            values = {key: value for key, value in values.items() if key not in event.gone} | event.changed
            yield Snapshot(event, values)


@measure
def restart_to_judge(history: History) -> Restart:
    """The first that went on from a save of the latest fresh start, after a fault between saves."""
    if not history.of(Variables):
        raise NoSubject("no variables were recorded")
    direct = [each for each in clean_resumes(history) if each.resumed and each.resumed.past is each.pasts[0]]
    if not direct:
        raise NoSubject("no life went on from a save of a fresh start")
    return next(restart for restart in direct if restart.first is direct[-1].first)


@measure
def comparisons(history: History) -> list[Comparison]:
    restart = restart_to_judge(history)
    assert restart.resumed
    heirs = [
        each.life
        for each in restarts_of(history)
        if each.resumed and each.resumed.past.life.cut is restart.cut and not each.hit_save
    ]
    found = []
    for rank in restart.first.ranks_in_step:
        first_life, resumed = snapshots_in(restart.first, rank), snapshots_in(restart.life, rank)
        again = [snapshot for life in heirs for snapshot in snapshots_in(life, rank)[:1]]
        if first_life and resumed:
            has_episodes = bool(restart.first.of(EnvWatched)) or first_life[-1].event.acts
            found.append(
                Comparison(rank, first_life, restart.resumed.n, resumed[0], next(iter(again), None), has_episodes)
            )
    return found
