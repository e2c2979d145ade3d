"""Did a script that met faults do as much as its twin that met none?"""

from itertools import pairwise
from typing import NamedTuple

from faulty_envs.probes.file_names import family
from harness.history import events as ev
from harness.history import twins
from harness.history.file_events import FileRead, FileWritten, inherited_files
from harness.history.model import History
from harness.history.probe_events import Update
from harness.history.returns import worst_agent
from harness.measures import NoSubject, Unmeasurable, measure, tolerances
from harness.measures.endings import Failure, failure, finished
from harness.measures.faults.closes import failed_in_close
from harness.measures.faults.fired import blows, hits_to_recover_from


class Work(NamedTuple):
    steps: int
    updates: int
    episodes: int

    @classmethod
    def of(cls, history: History) -> "Work":
        return cls(history.env_steps, len(history.of(Update)), len(history.returns.episodes))

    def share_of(self, whole: "Work") -> float:
        sampled = self.steps / max(whole.steps, 1)
        return min(sampled, self.updates / whole.updates if whole.updates else 1.0)


class WorkCompared(NamedTuple):
    own: Work
    whole: Work  # the twin's
    lost: list[ev.Fault]  # those whose worker never came back
    least_share: float  # of the twin's work, after what these faults may cost
    head_start: list[str]  # earlier output that only the run in the user's own folder had

    @property
    def is_enough(self) -> bool:
        return self.own.share_of(self.whole) >= self.least_share


class SecondTwin(NamedTuple):
    """What a second twin with no faults shows of a run that did less than the first."""

    work: Work
    played_its_episodes: bool
    ran_its_time: bool
    varies: bool  # so much that the run may have done less by chance


def break_before_closing(history: History) -> Failure | ev.TimedOut | None:
    """What kept a script from the end of its work."""
    error, late = failure(history), history.last(ev.TimedOut)
    if error and not failed_in_close(history):
        return error
    return late if late and late.phase != "close" else None


@measure
def work_compared(history: History) -> WorkCompared | None:
    """None for a run that broke off, or met no fault."""
    faults = hits_to_recover_from(history)
    if break_before_closing(history):
        return None
    if not finished(history):
        raise NoSubject("the run did not get through its closing")
    if not faults:
        return None
    twin = _finished_twin(history, twins.PLAIN)
    lost = [fault for fault in faults if not _replaced(history, twin, fault)]
    spoiled_rounds = min(len(blows(history)) * _round(twin), tolerances.WORK_LOST_TO_FAULTS)
    slack = tolerances.WORK_MISSING_WITH_A_LOST_WORKER if lost else max(tolerances.WORK_MISSING, spoiled_rounds)
    return WorkCompared(Work.of(history), Work.of(twin), lost, 1 - slack, _head_start(history, twin))


def second_twin(history: History) -> SecondTwin | None:
    """None where the first twin settles it."""
    first = work_compared(history)
    if first is None or first.is_enough or first.head_start:
        return None
    twin, again = history.twin(twins.PLAIN), _finished_twin(history, twins.PLAIN_AGAIN)
    own, whole, other = first.own, first.whole, Work.of(again)
    spread = 1 - min(whole.share_of(other), other.share_of(whole))
    best_share = max(own.share_of(whole), own.share_of(other))
    within_spread = best_share >= first.least_share - tolerances.WORK_SPREAD_FACTOR * spread
    return SecondTwin(
        other,
        played_its_episodes=_played_its_episodes(own, whole, other, len(blows(history))),
        ran_its_time=_ran_its_time(history, twin, again),
        varies=within_spread or _ends_on_a_goal(history, twin),
    )


def _finished_twin(history: History, role: str) -> History:
    twin = history.twin(role)
    if finished(twin) and twin.env_steps:
        return twin
    error = failure(twin)
    how = f"ended with {error.summary}" if error else "timed out" if twin.of(ev.TimedOut) else "took no step"
    reason = f"the twin with no faults {how}, so there is no measure of the work; its run is under twins/"
    raise Unmeasurable(reason, *([error.detail] if error else []))


def _head_start(history: History, twin: History) -> list[str]:
    shared = {family(read.path) for read in twin.of(FileRead) if read.old}
    inherited = inherited_files(history.of(FileRead), [*history.of(FileWritten), *twin.of(FileWritten)])
    return [path for path in inherited if family(path) not in shared]


def _replaced(history: History, twin: History, fault: ev.Fault) -> bool:
    """The worker stepped again, or a new one took its place."""
    if fault.nature.passes or fault.nature.spoil or history.recovery(fault):
        return True
    came_later = any(life.born.t > fault.t and life.stepped for life in history.lives.values())
    return came_later and len(history.lives) > len(twin.lives)  # or it was only a slow starter


def _round(twin: History) -> float:
    """The longest stretch between two updates, or the longest episode, as a share of all steps."""
    at_updates = [twin.returns.counted_until(update.t) for update in twin.of(Update)]
    stretches = [later - earlier for earlier, later in pairwise([0, *at_updates])]
    return max([*stretches, *(episode.length for episode in twin.of(ev.Episode))], default=0) / twin.env_steps


def _played_its_episodes(own: Work, whole: Work, other: Work, spoiled: int) -> bool:
    """A script that is set a number of episodes takes as many steps as its luck gives it."""
    if whole.episodes != other.episodes or not whole.episodes:
        return False
    least_share = 1 - tolerances.WORK_LOST_TO_FAULTS
    enough = own.episodes >= max(whole.episodes - spoiled, whole.episodes * least_share)
    sampled = min(own.steps / whole.steps, 1)
    went_on_learning = not whole.updates or own.updates / whole.updates >= sampled * least_share
    return enough and went_on_learning


def _ran_its_time(history: History, twin: History, again: History) -> bool:
    """A script that is set a time takes as many steps as the machine gives it."""
    ends = [run.of(ev.Episode) for run in (history, twin, again)]
    spans = [episodes[-1].t - episodes[0].t if episodes else 0.0 for episodes in ends]
    own, whole, other = map(Work.of, (history, twin, again))
    timed = min(spans) > max(spans) * (1 - tolerances.SAME_PLAYING_TIME)
    return timed and whole.steps != other.steps and own.share_of(whole) >= tolerances.WORK_IN_A_SET_TIME


def _ends_on_a_goal(history: History, twin: History) -> bool:
    """A script may stop once it has solved its task, and a fault can bring that forward as well as put it off."""
    own, goal, updates = history.eval_return, twin.eval_return, history.of(Update)
    if own is None or goal is None or not updates:
        return False
    start = worst_agent(twin.returns.episodes[: twin.scenario.expect.eval_episodes])
    twin_learnt = goal - start > abs(start) * tolerances.RISE_THAT_IS_LEARNING
    got_there = own >= goal - tolerances.GOAL_MISSED_BY * (goal - start)
    near_the_end = history.env_steps * (1 - tolerances.END_OF_A_RUN)
    steps_at = history.returns.counted_until
    trained_on = steps_at(history.of(ev.Fault)[-1].t) < near_the_end <= steps_at(updates[-1].t)
    return twin_learnt and got_there and trained_on
