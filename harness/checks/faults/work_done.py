"""Did a script that met faults do as much as its twin that met none?"""

from itertools import pairwise
from typing import NamedTuple

from faulty_envs.probes.file_names import family
from harness.checks.common import counted
from harness.history import events as ev
from harness.history import twins
from harness.history.file_events import FileRead, FileWritten, inherited_files
from harness.history.model import History
from harness.history.probe_events import Update
from harness.history.returns import worst_agent
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.endings import failure, finished

# The share of the twin's work that may be missing: where every worker came back, and where one did not.
_SLACK, _SLACK_FOR_A_LOST_WORKER = 0.1, 0.01
# A fault may cost the round that it hit, but all of them together no more than this share.
_MOST_FOR_ROUNDS = 1 / 3


class _Work(NamedTuple):
    steps: int
    updates: int
    episodes: int

    @classmethod
    def of(cls, history: History) -> "_Work":
        return cls(history.env_steps, len(history.of(Update)), len(history.returns.episodes))

    def __str__(self) -> str:
        return counted(self.steps, "step") + (f" and {counted(self.updates, 'update')}" if self.updates else "")

    def share_of(self, whole: "_Work") -> float:
        sampled = self.steps / max(whole.steps, 1)
        return min(sampled, self.updates / whole.updates if whole.updates else 1.0)


def work_done(history: History, faults: list[ev.Fault]) -> Finding:
    twin = history.twin(twins.PLAIN)
    if problem := _no_measure(twin):
        return problem
    own, whole = _Work.of(history), _Work.of(twin)
    lost = [fault for fault in faults if not _replaced(history, twin, fault)]
    blows = sum(not fault.nature.passes for fault in faults)
    slack = _SLACK_FOR_A_LOST_WORKER if lost else max(_SLACK, min(blows * _round(twin), _MOST_FOR_ROUNDS))
    summary = f"{own}, where a twin with no faults did {whole}"
    if own.share_of(whole) >= 1 - slack:
        unseen = "" if whole.updates else "; no torch optimizer stepped, so only steps were compared"
        return passed(f"the work got done after {counted(len(faults), 'fault')}: {summary}{unseen}")
    if old := _head_start(history, twin):
        reason = f"it did {summary}; but it read {old[0]}, old output that the twin lacks, and may have resumed from it"
        return inconclusive(f"{reason}; set `scratch: true`, so that both start afresh")

    again = history.twin(twins.PLAIN_AGAIN)
    if problem := _no_measure(again):
        return problem
    other = _Work.of(again)
    if not lost and _played_its_episodes(own, whole, other, blows):
        return passed(f"the work got done: {counted(own.episodes, 'episode')}, as in a twin with no faults")
    if not lost and _ran_its_time(history, twin, again):
        return passed(f"the work got done: it played for as long as a twin with no faults, and did {own}")
    spread = 1 - min(whole.share_of(other), other.share_of(whole))
    if max(own.share_of(whole), own.share_of(other)) >= 1 - slack - 2 * spread or _ends_on_a_goal(history, twin):
        reason = f"it did {summary}, and another {other}; its amount of work varies, so give it a fixed one"
        return inconclusive(f"{reason}, or set budget.env_steps")
    evidence = [f"no good step after: {fault}" for fault in lost[:10]] or [f"after: {faults[0]}"]
    opening = f"worker {lost[0].worker} never stepped again" if lost else "the work did not get done"
    fault = (lost or faults)[0]
    return failed(f"{opening}: {summary}", *evidence, worker=fault.worker, seconds=fault.t)


def _no_measure(twin: History) -> Finding | None:
    if finished(twin) and twin.env_steps:
        return None
    error = failure(twin)
    how = f"ended with {error.summary}" if error else "timed out" if twin.of(ev.TimedOut) else "took no step"
    reason = f"the twin with no faults {how}, so there is no measure of the work; its run is under twins/"
    return inconclusive(reason, *([error.detail] if error else []))


def _head_start(history: History, twin: History) -> list[str]:
    """Earlier output that only the run in the user's own folder had."""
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


def _played_its_episodes(own: _Work, whole: _Work, other: _Work, blows: int) -> bool:
    """A script that is set a number of episodes takes as many steps as its luck gives it."""
    if whole.episodes != other.episodes or not whole.episodes:
        return False
    enough = own.episodes >= max(whole.episodes - blows, whole.episodes * (1 - _MOST_FOR_ROUNDS))
    went_on_learning = not whole.updates or own.updates / whole.updates >= min(own.steps / whole.steps, 1) * (
        1 - _MOST_FOR_ROUNDS
    )
    return enough and went_on_learning


def _ran_its_time(history: History, twin: History, again: History) -> bool:
    """A script that is set a time takes as many steps as the machine gives it."""
    ends = [run.of(ev.Episode) for run in (history, twin, again)]
    spans = [episodes[-1].t - episodes[0].t if episodes else 0.0 for episodes in ends]
    own, whole, other = map(_Work.of, (history, twin, again))
    timed = min(spans) > max(spans) * (1 - _SLACK / 2)
    return timed and whole.steps != other.steps and own.share_of(whole) >= 1 / 2


def _ends_on_a_goal(history: History, twin: History) -> bool:
    """A script may stop once it has solved its task, and a fault can bring that forward as well as put it off."""
    own, goal, updates = history.eval_return, twin.eval_return, history.of(Update)
    if own is None or goal is None or not updates:
        return False
    start = worst_agent(twin.returns.episodes[: twin.scenario.expect.eval_episodes])
    twin_learnt = goal - start > abs(start) / 2
    got_there = own >= goal - _SLACK * (goal - start)
    near_the_end = history.env_steps * (1 - _SLACK)
    steps_at = history.returns.counted_until
    trained_on = steps_at(history.of(ev.Fault)[-1].t) < near_the_end <= steps_at(updates[-1].t)
    return twin_learnt and got_there and trained_on
