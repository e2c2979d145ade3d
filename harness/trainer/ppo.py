"""Synchronous PPO: each worker gives the same number of steps, then the learner takes them all."""

from harness.trainer.algorithm import Algorithm
from harness.trainer.batches import Batch, LearnerState, Learnt
from harness.trainer.messages import Fragment


class PPO(Algorithm):
    """Without timeouts, a seed repeats bit for bit, crashes and all."""

    name = "ppo"

    def _next_update(self) -> Learnt:
        fragments = self._sample()
        batch = Batch.of(fragments)
        self._callbacks.on_batch_loaded(len(batch.ends))
        losses = self._learner.update(batch)
        self._callbacks.on_batch_learned(len(batch.ends))
        return Learnt(fragments, self._learner.state(), losses)

    def _sample(self) -> list[Fragment]:
        owed = dict.fromkeys(self.restorations, self.config.fragment_length)
        while any(owed.values()):
            for worker in self.workers.idle():
                if owed[worker]:
                    self.workers.sample(worker, self.weights, owed[worker])
            if isinstance(fragment := self._poll(), Fragment):
                owed[fragment.worker] -= fragment.env_steps
        return sorted(self._unlearned, key=lambda fragment: fragment.worker)  # not in the order of arrival


class RandomActions(PPO):
    """PPO's sampling with no learner, and so no torch. The untrained policy acts at random."""

    name = "none"
    _learns = False

    def _start_learner(self, state: LearnerState) -> LearnerState:
        return state

    def _next_update(self) -> Learnt:
        return Learnt(self._sample(), self.learner_state, {})
