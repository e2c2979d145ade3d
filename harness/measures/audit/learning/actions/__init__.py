"""Is the action that a sample credits the one that the env got at that step? A loss shows its action in three ways:

| Learner | The credited action is |
| --- | --- |
| Discrete actions | The output that stands out in the sample's gradient. It must be the env's, for every sample. |
| Any other policy gradient | Where the gradient points, unweighted. It must go with the env's action. |
| A critic that is given the action | One of its inputs. That must never fall where the env's action rises. |

A wrapper may renumber, rescale or clip the actions, and none of these notices.
"""

from harness.history.model import History
from harness.measures import NotAsked, measure
from harness.measures.audit.acting.steered import action_space
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.learning import roles
from harness.measures.audit.learning.actions.choices import by_choices
from harness.measures.audit.learning.actions.credited import Credited
from harness.measures.audit.learning.actions.directions import by_directions
from harness.measures.audit.learning.actions.inputs import by_inputs
from harness.measures.audit.learning.mixing import mixing
from harness.measures.audit.learning.targets import gradients_into_targets


@measure
def credited_actions(history: History) -> Credited:
    base = base_with_whole_episodes(history)
    if not reward_paths(base).are_aligned or mixing(history).mixtures or gradients_into_targets(history).trained:
        raise NotAsked("a step's gradient is not its own alone, so mend the other failure first")
    space, taken = action_space(base), roles.actions_taken(base.rows, base.repeat())
    if not taken.values.shape[1]:
        raise NotAsked("the env's actions are not numbers")
    found = by_choices(base, space, taken) or by_directions(base, space, taken) or by_inputs(base, space, taken)
    if not found:
        raise NotAsked("the loss does not show which action a sample stands for")
    return found
