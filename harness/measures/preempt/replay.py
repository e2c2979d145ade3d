"""Restarts that no longer train on the experience that the learner had been replaying.

A row is one observation; `faulty_envs.probes.listeners.experience` says which are followed.
"""

from typing import NamedTuple

from harness.history.model import History
from harness.history.preempt_state import ExperienceMade, FirstTrained
from harness.measures import NoSubject, Unmeasurable, measure, tolerances
from harness.measures.preempt.lives import lives_of
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.ranks import for_each_rank
from harness.measures.preempt.restarts import Restart, clean_resumes, restarts_of

_ADVICE = "its replay buffer starts empty; save and load it, or accept that with --allow replay_kept"


class Replay(NamedTuple):
    restart: Restart
    old_share: float  # of the rows that it trained on before the save
    trained: int  # rows, in the first updates of the new life
    inherited: int  # those of them that were made in the later half of the time before the save

    @property
    def expected(self) -> float:
        """In a buffer that only grows, half the rows are from the later half of the time."""
        return self.old_share * self.trained / 2

    @property
    def is_kept(self) -> bool:
        return self.inherited > tolerances.ROWS_MET_BY_CHANCE * self.expected

    @property
    def is_lost(self) -> bool:
        is_long_enough = self.restart.life.saves.updates >= tolerances.FEWEST_UPDATES_WITHOUT_REPLAY
        return is_long_enough and self.expected >= tolerances.FEWEST_ROWS_EXPECTED and not self.is_kept


@for_each_rank
def replay_losses(history: History) -> list[Loss]:
    losses = []
    for replay in _replays(history):
        if replay.is_lost:
            before = f"before the save, {replay.old_share:.0%} of what it trained on was old"
            after = f"now {replay.inherited} of {replay.trained:,} observations are from the time that led up to it"
            losses.append(Loss(replay.restart, f"its old experience is gone: {before}; {after}", advice=_ADVICE))
    return losses


def replay_seen(history: History) -> Replay:
    """The one that shows the most."""
    if not any(_replays_old_rows(life.own(ExperienceMade)) for life in lives_of(history)) and not replay_losses(
        history
    ):
        raise NoSubject("it was not seen to train on old observations, as a learner with a replay buffer does")
    clean_resumes(history)
    best = max(_replays(history), key=lambda replay: (replay.is_lost, replay.is_kept, replay.inherited), default=None)
    if best is None:
        raise NoSubject("it had not yet trained on old observations when it saved")
    if not best.is_kept and not replay_losses(history):
        advice = "let it make more steps between two saves"
        raise Unmeasurable(f"it replays, but too few observations could be followed over a resume; {advice}")
    return best


@measure
def _replays(history: History) -> list[Replay]:
    return [replay for restart in restarts_of(history) if not restart.hit_save and (replay := _replay(restart))]


def _replay(restart: Restart) -> Replay | None:
    origin = restart.resumed
    if origin is None:
        return None
    made = [event for event in origin.past.life.own(ExperienceMade) if event.n <= origin.n]
    if not _replays_old_rows(made):
        return None
    late, one_in = made[len(made) // 2 :], made[-1].one_in
    old_share = sum(event.old for event in late) / sum(event.trained for event in late)
    # A life that seeds as the first did may make that one's early rows again, where it cannot be seen to.
    late_rows = {row for event in late for row in event.rows}
    trained = inherited = 0
    for event in restart.life.own(FirstTrained):
        if trained < tolerances.FIRST_ROWS_JUDGED:
            trained += sum(not row % one_in for row in (*event.own, *event.others))
            inherited += len(late_rows.intersection(event.others))
    return Replay(restart, old_share, trained, inherited)


def _replays_old_rows(made: list[ExperienceMade]) -> bool:
    """Lately: at first, no row is old."""
    late = made[len(made) // 2 :]
    repeats, new = sum(event.repeats for event in late), sum(len(event.rows) for event in late)
    if repeats > tolerances.MOST_REPEATED_ROWS * (repeats + new):
        return False
    with_old = sum(event.updates_with_old for event in late)
    return with_old > 0 and with_old >= tolerances.UPDATES_THAT_REPLAY * sum(event.updates for event in late)
