"""A reward is raised. Does the update then favour the action that earned it? That is a product of signs:

| Learner | The signs |
| --- | --- |
| Policy gradient | The sample's weight rises; its gradient favours its action; the script follows the outputs |
| Q-learning | The value of the action rises; the script chooses the highest |
| An actor with a critic | The value of the action rises; the actor's loss falls where the value rises |

Each is turned round for a layer whose weights move along their gradient. So costs in place of rewards pass too.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.history.audit_events import Place, WeightMoved
from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import NoSubject, NotAsked, Unmeasurable, measure, tolerances
from harness.measures.audit import correlation
from harness.measures.audit.acting.steered import Steered, acting_base, steered
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.heads import HeadChange
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.learning import roles
from harness.measures.audit.learning.actions import credited_actions
from harness.measures.audit.learning.actions.directions import directions
from harness.measures.audit.learning.discount import error_by_nudge
from harness.measures.audit.learning.mixing import mixing
from harness.measures.audit.tapes import chosen_tape


@dataclass(frozen=True)
class Direction:
    learner: Literal["policy", "choice", "actor"]  # as in the table
    favours: bool
    value_rises: bool | None  # None for a policy gradient
    value_climbs_its_error: bool
    changed: Place
    line: str


@measure
def direction(history: History) -> Direction:
    base = base_with_whole_episodes(history)
    paths = reward_paths(base)
    if _credits_another_action(history):
        raise NotAsked("another action is credited than the env got, so mend actions_aligned first")
    if not paths.are_aligned or mixing(history).mixtures:
        raise NotAsked("a step's gradient is not its own alone, so mend the other failure first")
    signs = _Signs(history, base)
    changed = base.rows.place(paths.rewards[0], paths.coverage.envs)
    policies = roles.policy_changes(base)
    if any(judged := [signs.of_a_policy(change) for change in policies]):
        favours = max(judged) > 0  # an adversary may learn beside the agent
        return Direction("policy", favours, None, signs.value_climbs_its_error(), changed, policies[0].head.line)
    if not policies and (value := signs.of_the_value()):
        actor, line = signs.of_an_actor()
        if actor:
            return Direction("actor", value * actor > 0, value > 0, False, changed, line)
        if choice := signs.of_a_choice():
            return Direction("choice", value * choice > 0, value > 0, False, changed, paths.heads[0].line)
    raise NotAsked("it was not seen how the heads that a reward reaches choose an action")


def _credits_another_action(history: History) -> bool:
    try:
        return bool(credited_actions(history).instead)
    except NotAsked:
        return False


class _Signs:
    """Each is 1, -1, or 0 if it was not seen."""

    def __init__(self, history: History, base: BaseTwin) -> None:
        self._base, self._paths = base, reward_paths(base)
        self._moves = chosen_tape(history).live.first.history.of(WeightMoved)
        self._acted: Steered = steered(acting_base(history))
        self._taken = roles.actions_taken(base.rows, base.repeat())

    def descends(self, shape: str | None = None, fingerprint: float = np.inf) -> int:
        """Whether that layer moves against its gradient, or else those of its shape. With no shape, whether all do."""
        clear = [move for move in self._moves if abs(move.cosine or 0) > tolerances.COSINE_OF_A_DIRECTION]
        alike = [move for move in clear if shape in (None, move.shape)]
        own = [move for move in alike if abs((move.fingerprint or 0) - fingerprint) < tolerances.SAME_FINGERPRINT]
        return _agreed(np.array([-(move.cosine or 0) for move in own or alike]))

    def of_a_policy(self, change: HeadChange) -> int:
        head, space = change.head, self._acted.space
        shape, fingerprint = head.layer(self._base.calls)
        if (found := directions(self._base, head, self._taken)) is None:
            return 0
        rows, plain = found
        response, actions = self._acted.response_to(shape, fingerprint), self._taken.values[rows]
        if space.kind == "discrete" and plain.shape[1] in (space.choices, space.choices + 1):
            chosen = actions[:, :1] - space.start == np.arange(space.choices)
            along = np.diagonal(correlation.correlations(plain[:, : space.choices], chosen))
            follows = np.full(len(along), 1 if response is None else response[0])
        elif response is not None:
            size = min(len(response), plain.shape[1])
            noise = correlation.unexplained(actions[:, :size], self._taken.level[rows])
            along, follows = np.diagonal(correlation.correlations(plain[:, :size], noise)), response[:size]
        else:
            return 0
        clear = np.array([correlation.is_clear(each, len(rows)) for each in along])
        return -self._weight_change(change) * _agreed(along * follows * clear) * self.descends(shape, fingerprint)

    def _weight_change(self, change: HeadChange) -> int:
        """At the raised rewards' own steps, in units of the plain gradient."""
        own = np.isin(change.row, self._paths.rewards) & change.has_gradient
        if change.head.is_policy:
            return _agreed(change.amount[own])
        plain = change.head.gather(self._base.calls, "unweighted", len(self._base.calls))[: len(own)]
        return _agreed(change.difference[own, 1] * plain[own, 1])

    def of_the_value(self) -> int:
        found = []
        for reader in self._paths.readers:
            head = reader.head
            if head.reading == "value" and reader.unit:
                found.append(-np.sign(reader.unit) * self.descends(*head.layer(self._base.calls)))
        return _agreed(np.array(found))

    def of_an_actor(self) -> tuple[int, str]:
        """An actor's loss has the same gradient at each of the critic's outputs that it takes."""
        twin, calls = self._base.repeat(), self._base.calls
        critics = [head.layer(calls)[1] for head in self._paths.heads if head.reading == "value"]
        pulls, line = [], ""
        for pull in twin.pulls:
            use, entries = twin.uses.get(pull.name), pull.gradient[pull.gradient != 0]
            is_a_critic = use and any(abs(use.fingerprint - own) < tolerances.SAME_FINGERPRINT for own in critics)
            # Where two critics tie for the minimum, each gets half.
            is_even = (
                len(entries) > 1 and np.abs(entries).max() <= (2 + tolerances.SLIGHT_CHANGE) * np.abs(entries).min()
            )
            if is_a_critic and pull.follows_a_use and is_even and pull.call < len(calls):
                pulls.append(_agreed(entries))
                line = calls[pull.call].line
        shapes = {self._acted.layers[layer].shape for layer in self._acted.drivers}
        descends = self.descends() or _agreed(np.array([self.descends(shape) for shape in shapes]))
        return -_agreed(np.array(pulls)) * descends, line

    def of_a_choice(self) -> int:
        """It is taken to choose the highest, unless it was seen not to, or something else may choose."""
        calls, space = self._base.calls, self._acted.space
        if space.kind != "discrete":
            return 0
        reached = [change.head for change in roles.trained_changes(self._base)]
        seen = [self._acted.response_to(*head.layer(calls)) for head in reached]
        if responses := [response[0] for response in seen if response is not None]:
            return _agreed(np.array(responses))
        trained_heads = {name.split()[0] for call in calls for name in call.named("layer")}
        return int(not self._acted.drivers and trained_heads <= {change.head.name for change in self._paths.changes})

    def value_climbs_its_error(self) -> bool:
        """A higher estimate lowers the gradient at it, where a loss that is minimised would raise that."""
        try:
            head, at_terminations = error_by_nudge(self._base)
        except (NoSubject, Unmeasurable):
            return False
        value_falls = self.of_the_value() < 0
        return value_falls and at_terminations * self.descends(*head.layer(self._base.calls)) < 0


def _agreed(numbers: Array) -> int:
    """The sign of all of those that are not zero. 0 if they disagree."""
    signs = set(np.sign(numbers[numbers != 0]).tolist())
    return int(signs.pop()) if len(signs) == 1 else 0
