"""A copy of a trained network has not followed it. Is it a target, or meant to stay, as a KL penalty's reference is?

Twins scramble what the copy computes, and show what it is used for.
"""

from concurrent.futures import Future

import numpy as np

from harness.history.audit_events import CopyTried, CopyUse, LayerScrambled, Unmeasured, WeightSeen
from harness.trials.audit.bench import calls_of
from harness.trials.audit.experiment import Comparison
from harness.trials.audit.gradients import Followed, Measured
from harness.trials.audit.heads import Change, comparable
from harness.trials.audit.lab import Twin, finished
from harness.trials.audit.recording import Array
from harness.trials.audit.values import Located

_NUDGES = (-3.0, -1e4, 1e4)  # the great ones turn round an error that Huber's loss has capped
_SAME_CREDIT = 0.01  # a share; the sum of two gradients is rounded


def try_copies(measured: Measured, stale: list[WeightSeen], role: str) -> CopyTried:
    if not measured.followed:
        obstacle = next((event.reason for event in measured.events if isinstance(event, Unmeasured)), "")
        return CopyTried(use="unknown", obstacle=obstacle)
    copies = _Copies(measured, measured.followed, stale, role)
    if not finished(copies.scrambled).history.of(LayerScrambled):
        return CopyTried(use="unknown", obstacle="it was not used in the first updates")
    return CopyTried(use=copies.use())


class _Copies:
    def __init__(self, measured: Measured, followed: Followed, stale: list[WeightSeen], role: str) -> None:
        self._bench, self._role = measured.bench, role
        self._learner, self._values, self._ends = followed
        self._layers = [weight.layer for weight in stale]
        self._sources = [source for weight in stale for source in weight.sources]
        self.scrambled = self._scramble("scrambled", self._layers)
        self._change = self._compared(self.scrambled, len(self._bench.calls))

    def use(self) -> CopyUse:
        if self._changes_actions(self.scrambled):
            # Beside its source, it may be an opponent, or the base of a residual policy.
            return "other" if self._changes_actions(self._scramble("source-scrambled", self._sources)) else "acting"
        if self._bootstraps():
            return "bootstrap"
        return "ratio" if self._scales_credit() else "other"

    def _scramble(self, role: str, layers: list[str], rewards: list[list[int]] | None = None) -> Future[Twin]:
        estimates = {**self._values.watched, "scrambled": layers}
        return self._bench.start(f"{self._role}-{role}", estimates, actions=True, rewards=rewards or [])

    def _compared(self, twin: Future[Twin], calls: int) -> Comparison:
        return Comparison(self._bench, self._learner, twin, [], [], calls)

    def _changes_actions(self, twin: Future[Twin]) -> bool:
        """In an env that is trained on."""
        both = [finished(each).recording.actions for each in (self._values.base, twin)]
        for env in self._learner.coverage.envs:
            before, after = (actions["checksum"][actions["env"] == env] for actions in both)
            if (before[: len(after)] != after[: len(before)]).any():
                return True
        return False

    def _bootstraps(self) -> bool:
        """It is a value layer, or feeds one. Each is tried alone, since a target and a reference may both be stale."""
        if not self._estimates_values:
            return False
        layers = self._values.copies | (self._ends.bootstrapping_layers if self._ends else frozenset())
        stale, calls = layers.intersection(self._layers), self._change.calls
        estimates = [self._values.everywhere(layer, calls) for layer in sorted(stale)]
        estimates.append(self._values.locate(finished(self.scrambled), layers - stale, calls))
        return any(self._is_in_targets(located, number) for number, located in enumerate(estimates, 1) if located)

    def _is_in_targets(self, located: Located, number: int) -> bool:
        """The estimate counts, but not at a termination. A penalty that holds a value near it counts there too."""
        terminations = self._bench.rows.last_steps("termination")
        for attempt, size in enumerate(_NUDGES, 1):
            twin = self._values.nudge(f"{self._role}-nudged-{number}-{attempt}", located, size)
            changes = self._compared(twin, self._change.calls).value_changes
            moved = np.concatenate([change.row[_stand_out(change, size)] for change in changes])
            if len(moved):
                return not np.isin(moved, terminations).any() or bool(self._ends and self._ends.bootstraps_terminations)
        return False

    @property
    def _estimates_values(self) -> bool:
        has_values = any(head.reading != "policy" for head in self._learner.heads)
        return has_values or bool(self._ends and self._ends.bootstrapping_layers)

    def _scales_credit(self) -> bool:
        """A penalty in the loss adds to a policy's gradient, and one in the reward changes only the advantages."""
        policies = [change for change in self._change.changes if change.head.reading == "policy"]
        in_the_reward = any(change.noticed for change in self._change.changes if change not in policies)
        # A loss on preferences between whole episodes has its reference inside a sigmoid.
        whole_episodes = any(trace.whole_episode for trace in self._learner.traces)
        if in_the_reward or whole_episodes or not any(change.unweighted_changed for change in policies):
            return False
        rewards = self._bench.rows.address(self._learner.sites)
        started = [self._scramble("rewards", [], rewards), self._scramble("scrambled-rewards", self._layers, rewards)]
        pairs = [(self._bench.calls, calls_of(started[0])), (calls_of(self.scrambled), calls_of(started[1]))]
        count = min(self._change.calls, *(comparable(*pair, same_inputs=True) for pair in pairs))
        for policy in policies:
            plain, scrambled = (Change(policy.head, *pair, count).difference for pair in pairs)
            if np.linalg.norm(scrambled - plain) > _SAME_CREDIT * np.linalg.norm(plain):
                return True
        return False


def _stand_out(change: Change, nudge: float) -> Array:
    """The samples that changed by more than the rounding of a nudged softmax, which is the same but for that."""
    return np.asarray(np.abs(change.amount) > 1e-5 * abs(nudge))
