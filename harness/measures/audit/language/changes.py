"""What other rewards change, at each token. A KL term, a bonus or a loss on given text is the same, and drops out."""

from dataclasses import dataclass

import numpy as np

from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import Unmeasurable, measure, tolerances
from harness.measures.audit.language.completions import Completion, change
from harness.measures.audit.language.twins import SOME_ARE_BEST, Frozen, LanguageTwins, language_twins
from harness.measures.audit.reward_use import RewardUse

#: Far beyond any reward that the script may add to the one that is taped.
_GREAT_REWARDS = -1000


@dataclass(frozen=True)
class Changed:
    completion: Completion  # in the base twin
    by_step: dict[int, Array]  # where there is any change


def changes_in(twins: LanguageTwins, other: Frozen) -> list[Changed]:
    """For each completion of their shared rounds that either twin learnt from."""
    rounds, found = twins.rounds_shared_with(other), []
    for key, completion in twins.base.completions.items():
        counterpart = other.completions.get(key)
        if key.round < rounds and (completion.calls or (counterpart and counterpart.calls)):
            found.append(Changed(completion, change(completion, counterpart)))
    return found


@measure
def _by_all_rewards(history: History) -> list[Changed]:
    twins = language_twins(history)
    changes = changes_in(twins, twins.reversed)
    if not any(each.by_step for each in changes):
        changes = changes_in(twins, twins.vary("great-rewards", {"scale": _GREAT_REWARDS, **SOME_ARE_BEST}))
    return changes


@measure
def use_of_rewards(history: History) -> RewardUse:
    base = language_twins(history).base
    differing = sum(bool(each.by_step) for each in _by_all_rewards(history))
    return RewardUse(differing=differing, gradients=base.twin.tokens.pulls[-1].call, line=base.line)


@measure
def policy_gradients(history: History) -> list[Changed]:
    """Of the completions that have one, and that are known for sure."""
    changes = [each for each in _by_all_rewards(history) if each.by_step]
    if not changes:
        raise Unmeasurable("no reward changes the update")
    sizes = [float(np.linalg.norm(moved)) for each in changes for moved in each.by_step.values()]
    if not np.isfinite(sizes).all():
        raise Unmeasurable("the gradient is not finite, though every reward is, and no two are equal")
    least = tolerances.SMALLEST_CHANGE * max(sizes)
    clear = [each for each in changes if not each.completion.is_blurred]
    clear = [each for each in clear if any(np.linalg.norm(moved) > least for moved in each.by_step.values())]
    if len(clear) < tolerances.FEWEST_COMPLETIONS:
        raise Unmeasurable("the completions are too alike to be told apart in the loss; let them be longer")
    return clear
