"""Whether rewards reach the update at all."""

from dataclasses import dataclass

from harness.history.model import History
from harness.measures import Unmeasurable, measure
from harness.measures.audit.frozen.base import BaseTwin, StepsUnknown
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.tapes import chosen_tape

_LONGER = 2  # times as many rows, before rewards are said to be ignored


@dataclass(frozen=True)
class RewardUse:
    gradients: int  # that a twin with other rewards took
    differing: int  # from the base's
    line: str


@measure
def reward_use(history: History) -> RewardUse:
    base = chosen_tape(history).base
    try:
        paths = reward_paths(base)
    except StepsUnknown:
        return _change_every_reward(base)
    pairs = zip(base.calls, paths.calls, strict=False)
    differing = sum(not one.agrees_with(other, "head") for one, other in pairs)
    return RewardUse(len(paths.calls), differing, paths.heads[0].line)


def _change_every_reward(base: BaseTwin) -> RewardUse:
    """Let the twins learn, and compare their weights, since a script may weigh its gradients by hand.

    They go further than the base, since the first updates may only prepare a network.
    """
    learning = base.sibling("learning-", learns=True, rows=_LONGER * len(base.rows))
    twin = learning.vary("other-rewards", other_rewards=True)
    learning.demand_repetition()
    if not learning.calls or not twin.calls:
        raise Unmeasurable("the script took no gradient once its rewards were changed")
    pairs = zip(learning.calls, twin.calls, strict=False)
    alike = sum(one.agrees_with(other, "weights") for one, other in pairs)
    return RewardUse(len(twin.calls), len(learning.calls) - alike, twin.calls[-1].line)
