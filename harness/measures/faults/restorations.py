"""The workers that came back, and what the target told of them."""

from bisect import bisect_right
from typing import NamedTuple

from faulty_envs.kinds import KINDS
from harness.history import events as ev
from harness.history.model import History, Life
from harness.measures import NoSubject, Unmeasurable
from harness.measures.faults.fired import hits


class Sampling(NamedTuple):
    """One delivery of a reborn worker."""

    life: Life
    t: float
    version: int | None  # of the weights that it used; None if the learner never published them
    due: int  # the version that was out when the worker was replaced


def reborn(history: History) -> list[Life]:
    """The later lives whose samples were used; if the target reports no deliveries, those that stepped."""
    later = [life for life in history.lives.values() if life.previous]
    return [life for life in later if (life in history.deliveries if history.target.delivers else life.stepped)]


def restorations(history: History) -> list[ev.Restored] | list[ev.Callback]:
    """The target's own history of them, or if it keeps none, its callbacks."""
    callbacks, count = history.of(ev.Callback), last_count_of_restarts(history)
    told = history.of(ev.Restored) if "restorations" in history.target.witnesses else callbacks
    if not (told or callbacks or reborn(history) or (count and count.restarts)):
        raise _nothing_restored(history)
    return told


def last_count_of_restarts(history: History) -> ev.Iteration | None:
    """The last iteration, if it has the target's count. After a resume, that may have gone back."""
    iteration = history.last(ev.Iteration)
    return iteration if iteration and iteration.restarts is not None and history.driver_at(iteration.t) == 1 else None


def samplings_after_rebirth(history: History) -> list[Sampling]:
    lives, published = reborn(history), history.of(ev.Published)
    if not lives:
        raise _nothing_restored(history)
    # A resume goes back to older versions, so each driver has its own numbering.
    versions = {(history.driver_at(event.t), event.weights): event.version for event in published}
    at_restoration = {history.life_of(event): event.version for event in history.of(ev.Restored)}
    samplings = []
    for life in lives:
        assert life.previous
        index = bisect_right(published, life.previous.last_seen, key=lambda event: event.t)
        due = max(published[index - 1].version if index else 0, at_restoration.get(life, 0))
        for delivered in history.deliveries.get(life, []):
            if delivered.weights is not None:
                samplings.append(Sampling(life, delivered.t, versions.get((life.driver, delivered.weights)), due))
    return samplings


def healed_workers(history: History) -> set[int]:
    """Those that sampled in the heal phase."""
    if not history.of(ev.Healing):
        raise NoSubject("the run ended before its heal phase")
    lives = [history.lives.get((step.worker, step.life)) for step in history.of(ev.Stepped) if step.healed]
    return {life.worker for life in lives if life and (life in history.deliveries or not history.target.delivers)}


def _nothing_restored(history: History) -> NoSubject | Unmeasurable:
    """0 = 0 proves nothing where a restoration was due, or where the crash that calls for one never came."""
    faults, spec = hits(history), history.scenario.faults
    since_resume = [fault for fault in faults if fault.t >= history.target.t]  # a resume starts all workers afresh
    due = any(not (step := history.recovery(fault)) or step.life != fault.life for fault in since_resume)
    never_came = spec.crashes_at_random and not any(fault.nature.family == "crash" for fault in faults)
    planned = any(entry.at != "close" and entry.worker != 0 and not KINDS[entry.kind].passes for entry in spec.plan)
    if due or never_came or (planned and not faults):
        return Unmeasurable("no worker was restored, so there is nothing to compare")
    return NoSubject("no fault ended a worker's life, so no restoration is due")
