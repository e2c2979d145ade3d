"""A copy of a trained network has not followed it. Is it a target, or meant to stay, as a KL penalty's reference is?

Twins scramble what the copy computes, and show what it is used for.
"""

from typing import Literal, NamedTuple

import numpy as np

from harness.history.audit_events import LayerScrambled, WeightSeen
from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import Unmeasurable, tolerances
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.bootstrapping import ends_experiment, value_layers
from harness.measures.audit.frozen.effects import TwinComparison
from harness.measures.audit.frozen.heads import HeadChange, comparable
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.frozen.values import GREAT_NUDGES, NUDGE, Located


class CopyUse(NamedTuple):
    """What stale copies are used for.

    - bootstrap: their estimate of a later value is in a step's target
    - acting: they choose the actions, and their sources do not
    - ratio: they scale the credit that a reward gives, as PPO's old policy does
    - other: none of those, as with the reference of a KL penalty
    """

    kind: Literal["bootstrap", "acting", "ratio", "other", "unknown"]
    obstacle: str = ""  # why it is unknown


def use_of_copies(history: History, stale: list[WeightSeen], role: str) -> CopyUse:
    try:
        copies = _Copies(base_with_whole_episodes(history), stale, role)
    except Unmeasurable as obstacle:
        return CopyUse("unknown", obstacle.args[0])
    return copies.use()


class _Copies:
    def __init__(self, base: BaseTwin, stale: list[WeightSeen], role: str) -> None:
        self._base, self._role = base, role
        self._paths, self._values = reward_paths(base), value_layers(base)
        self._ends = ends_experiment(base) if self._paths.are_aligned else None
        self._layers = [weight.layer for weight in stale]
        self._sources = [source for weight in stale for source in weight.sources]
        self._scrambled = self._scramble("scrambled", self._layers)
        self._change = TwinComparison(base, self._scrambled, [], [])

    def use(self) -> CopyUse:
        if not self._scrambled.history.of(LayerScrambled):
            return CopyUse("unknown", "it was not used in the first updates")
        if self._changes_actions(self._scrambled):
            # Beside its source, it may be an opponent, or the base of a residual policy.
            source_acts = self._changes_actions(self._scramble("source-scrambled", self._sources))
            return CopyUse("other" if source_acts else "acting")
        if self._bootstraps():
            return CopyUse("bootstrap")
        return CopyUse("ratio" if self._scales_credit() else "other")

    def _scramble(self, role: str, layers: list[str], rewards: list[list[int]] | None = None) -> Twin:
        estimates = {**self._values.watched, "scrambled": layers}
        return self._base.vary(f"{self._role}-{role}", estimates, actions=True, rewards=rewards or [])

    def _changes_actions(self, twin: Twin) -> bool:
        """In an env that is trained on."""
        for env in self._paths.coverage.envs.tolist():
            before, after = (each.actions.values[each.actions.env == env] for each in (self._values.unchanged, twin))
            if not np.array_equal(before[: len(after)], after[: len(before)], equal_nan=True):
                return True
        return False

    def _bootstraps(self) -> bool:
        """It is a value layer, or feeds one. Each is tried alone, since a target and a reference may both be stale."""
        bootstrapping = self._ends.bootstrapping_layers if self._ends else frozenset()
        if not self._paths.has_values and not bootstrapping:
            return False
        layers = self._values.copies | bootstrapping
        stale, calls = layers.intersection(self._layers), self._change.calls
        estimates = [self._values.everywhere(layer, calls) for layer in sorted(stale)]
        estimates.append(self._values.locate(self._scrambled, layers - stale, calls))
        return any(self._is_in_targets(located, number) for number, located in enumerate(estimates, 1) if located)

    def _is_in_targets(self, located: Located, number: int) -> bool:
        """The estimate counts, but not at a termination. A penalty that holds a value near it counts there too."""
        terminations = self._base.rows.last_steps("termination")
        for attempt, size in enumerate((NUDGE, *GREAT_NUDGES), 1):
            twin = self._values.nudge(f"{self._role}-nudged-{number}-{attempt}", located, size)
            changes = TwinComparison(self._base, twin, [], [], self._change.calls).value_changes
            moved = np.concatenate([change.row[_stand_out(change, size)] for change in changes])
            if len(moved):
                return not np.isin(moved, terminations).any() or bool(self._ends and self._ends.bootstraps_terminations)
        return False

    def _scales_credit(self) -> bool:
        """A penalty in the loss adds to a policy's gradient, and one in the reward changes only the advantages."""
        policies = [change for change in self._change.changes if change.head.is_policy]
        in_the_reward = any(change.noticed for change in self._change.changes if change not in policies)
        # A loss on preferences between whole episodes has its reference inside a sigmoid.
        whole_episodes = any(reader.whole_episode for reader in self._paths.readers)
        if in_the_reward or whole_episodes or not any(change.unweighted_changed for change in policies):
            return False
        rewards = self._base.rows.address(self._paths.rewards)
        rewarded = self._scramble("rewards", [], rewards)
        scrambled_and_rewarded = self._scramble("scrambled-rewards", self._layers, rewards)
        pairs = [(self._base.calls, rewarded.calls), (self._scrambled.calls, scrambled_and_rewarded.calls)]
        count = min(self._change.calls, *(comparable(*pair, same_inputs=True) for pair in pairs))
        for policy in policies:
            plain, scrambled = (HeadChange(policy.head, *pair, count).difference for pair in pairs)
            if np.linalg.norm(scrambled - plain) > tolerances.SAME_CREDIT * np.linalg.norm(plain):
                return True
        return False


def _stand_out(change: HeadChange, nudge: float) -> Array:
    """The samples that changed by more than the rounding of a nudged softmax, which is the same but for that."""
    return np.asarray(np.abs(change.amount) > tolerances.GRADIENT_ROUNDING * abs(nudge))
