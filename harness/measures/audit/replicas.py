"""Do the ranks of a distributed job hold the same weights?

A weight is a *replica* if two ranks began with the same numbers in it, or got the same first gradient for it. The
shards of a weight have neither.
"""

from collections import defaultdict
from dataclasses import dataclass

from harness.history.audit_events import ReplicaDigested
from harness.history.audit_twins import Twin, ask_for_twin
from harness.history.model import History
from harness.history.probe_events import Update
from harness.measures import NoSubject, Unmeasurable, measure, tolerances
from harness.measures.audit.obstacles import why_it_stopped
from harness.measures.audit.tapes import live_twin


@dataclass(frozen=True)
class Drift:
    """A replica that differs between the first rank and another."""

    shape: str
    rank: int
    since: int  # steps of its optimizer; it was never alike again
    line: str


@dataclass(frozen=True)
class Replicas:
    ranks: int
    count: int
    steps: int  # that were compared
    drifts: list[Drift]


@measure
def replicas(history: History) -> Replicas:
    live = live_twin(history)
    if not any(update.rank for update in live.history.of(Update)):
        raise NoSubject("the script trains in one rank")

    tape = live.request.settings["tape"]

    def watched(role: str, steps: int) -> Replicas:
        settings = {"replicas": {"steps": steps, "seconds": history.scenario.budget.seconds / 10}, "tape": tape}
        return _compared(ask_for_twin(history, role, settings))

    found = watched("replicas", tolerances.STEPS_OF_REPLICAS)
    # Some jobs let their ranks go apart, and average the weights now and then.
    return watched("replicas-patient", tolerances.STEPS_TO_COME_TOGETHER) if found.drifts else found


def _compared(twin: Twin) -> Replicas:
    courses: defaultdict[tuple[int, int], list[ReplicaDigested]] = defaultdict(list)
    for event in twin.history.of(ReplicaDigested):
        courses[event.rank, event.optimizer].append(event)
    if not courses:
        raise why_it_stopped(twin)
    drifts: dict[tuple[int, int], Drift] = {}  # by optimizer, and place in it
    counted, steps = set(), 0
    for (rank, optimizer), others in sorted(courses.items()):
        pairs = list(zip(courses.get((0, optimizer), ()), others, strict=False)) if rank else []
        steps = max(steps, len(pairs) - 1)
        for place in _replicas_in(*pairs[0]) if pairs else ():
            counted.add((optimizer, place))
            since = _apart_since([one.weights[place] == other.weights[place] for one, other in pairs])
            if since is not None:
                shape = str(others[0].weights[place]).partition(":")[0]
                drifts.setdefault((optimizer, place), Drift(shape, rank, since, others[0].line))
    if not steps:
        raise Unmeasurable("no two ranks took two steps each, so their weights cannot be compared")
    if not counted:
        raise NoSubject("no weight is held by two ranks: they have shards, or networks of their own")
    return Replicas(len({rank for rank, _ in courses}), len(counted), steps, list(drifts.values()))


def _replicas_in(one: ReplicaDigested, other: ReplicaDigested) -> list[int]:
    """Their places in the optimizer, given two ranks' first steps."""
    if len(one.weights) != len(other.weights):
        return []
    gradients = enumerate(zip(one.gradients, other.gradients, strict=True))
    same_gradient = {place for place, (own, others) in gradients if own and own == others}
    return [
        place
        for place, weight in enumerate(one.weights)
        if weight and (weight == other.weights[place] or place in same_gradient)
    ]


def _apart_since(alike: list[bool]) -> int | None:
    """None if they never parted, or came together again."""
    if all(alike):
        return None
    parted = alike.index(False)
    return None if any(alike[parted:]) else parted
