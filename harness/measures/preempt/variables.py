"""The variables that steer training, and that a resume does not keep."""

from typing import NamedTuple

from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable, measure
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.places import places_lost
from harness.measures.preempt.snapshots import comparisons, restart_to_judge
from harness.measures.preempt.twins import Outcome, TwinWanted, put_to_the_test

_ADVICE = "save and load it with the rest, and let no load change it"
_NAMES_SHOWN = 3


class VariablesSeen(NamedTuple):
    loss: Loss | None
    followed: int
    twins: Outcome


@measure
def variables_seen(history: History) -> VariablesSeen:
    lost = places_lost(history)
    try:
        twins = put_to_the_test(history, known={suspect.key for suspect, _ in lost})
    except (NoSubject, Unmeasurable) as doubt:
        if not lost or isinstance(doubt, TwinWanted):
            raise
        twins = Outcome([], [], [], 0)
    followed = sum(len(each.resumed.values.keys() & each.fresh.values.keys()) for each in comparisons(history))
    # Each rank has the same loop.
    culprits = list({suspect.key: (suspect, effect) for suspect, effect in reversed(twins.culprits + lost)}.values())[
        ::-1
    ]
    if not culprits:
        return VariablesSeen(None, followed, twins)
    what = "; ".join(str(suspect) for suspect, _ in culprits[:_NAMES_SHOWN]) + (
        "; ..." if culprits[_NAMES_SHOWN:] else ""
    )
    details = [f"lost:   {suspect}: {effect}" for suspect, effect in culprits]
    return VariablesSeen(Loss(restart_to_judge(history), what, details, _ADVICE), followed, twins)
