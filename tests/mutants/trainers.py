"""The small trainer with one real bug each, as targets: `tests.mutants.trainers:NAME`."""

import subprocess
import sys
from collections import Counter

import numpy as np

from harness.targets.reference import Reference
from harness.trainer import WorkerFailedError
from harness.trainer.actor_manager import ActorManager, Restoration
from harness.trainer.batches import LearnerState
from harness.trainer.rollouts import Sampler


def with_trainer(mixin):
    trainers = {name: type(sound.__name__, (mixin, sound), {}) for name, sound in Reference.trainers.items()}
    return type(mixin.__name__, (Reference,), {"trainers": trainers})


def with_manager(manager):
    return with_trainer(type(manager.__name__, (), {"_manager": manager}))


def with_sampler(sampler):
    return with_manager(type(sampler.__name__, (ActorManager,), {"sampler": sampler}))


class _Telling(ActorManager):
    def _restored(self, actor):
        self.restorations[actor.worker].append(Restoration(actor.pid, *self._standing()))
        self.tell(actor.worker, self._callbacks.on_workers_recreated)


@with_manager
class CallbackDropped(_Telling):
    """It keeps a set of the workers that it has told of, and never clears it. So it takes two faults."""

    def tell(self, worker, callback):
        if len(self.restorations[worker]) == 1:
            callback([worker])


@with_manager
class CallbackDoubled(_Telling):
    def tell(self, worker, callback):
        callback([worker, worker])


@with_manager
class CallbackWrongId(_Telling):
    def tell(self, worker, callback):
        callback([worker - 1])


@with_manager
class CallbackAndHistorySilent(ActorManager):
    def _restored(self, actor):
        pass


@with_manager
class CallbackLostAfterTwoSignals(_Telling):
    """One flag stands for two states, which clash only after both a SIGKILL and a segfault."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.codes = set()

    def _finish(self, actor, grace):
        self.codes.add(code := super()._finish(actor, grace))
        return code

    def tell(self, worker, callback):
        if not self.codes >= {-9, -11}:
            callback([worker])


@with_manager
class StaleWeights(ActorManager):
    """A replacement starts from the weights that the first workers got."""

    first = None

    def sample(self, worker, weights, env_steps):
        self.first = self.first or weights
        new = self.restorations[worker] and not self.actors[worker].received
        super().sample(worker, self.first if new else weights, env_steps)


@with_manager
class StalledWorkerKept(ActorManager):
    """It takes a process that exists for one that works."""

    def _look_for_trouble(self):
        for worker in self.actors:
            self.roster.heard(worker)
        super()._look_for_trouble()


@with_manager
class GivesUpWhenAllAreDown(ActorManager):
    def _bury(self, actor):
        lost = super()._bury(actor)
        if all(other.exited for other in self.actors.values()):
            raise WorkerFailedError("no healthy worker is left")
        return lost


@with_manager
class CauseHidden(ActorManager):
    def _bury(self, actor):
        raise EOFError


@with_manager
class DroppedStepsUncounted(ActorManager):
    def _finish(self, actor, grace):
        del self.actors[actor.worker]
        return actor.finish(grace)


@with_manager
class CloseWaitsForEver(ActorManager):
    def close(self):
        for actor in self.actors.values():
            actor.ask_to_close()
            actor.finish(None)


class _CarriesOn(Sampler):
    def _guarded(self, action, sub_env, reply):
        return super()._guarded(action, sub_env, reply) or not reply.fatal

    def _abandon(self, sub_env):
        sub_env.broken, sub_env.observations = True, {}


class _OneLongEpisode(Sampler):
    ending = False

    def _end_segment(self, sub_env, agent):
        if self.ending:
            super()._end_segment(sub_env, agent)

    def _end_segments(self, sub_env):
        self.ending = True
        super()._end_segments(sub_env)
        self.ending = False


class _Trusting(Sampler):
    def _checked(self, env, outcomes):
        return {agent: (np.float32(outcome[0]), *outcome[1:]) for agent, outcome in outcomes.items()}


class _ChecksTheEnv(Sampler):
    def _make(self, name, index):
        agents = super()._make(name, index)
        agents.reset(None)
        return agents


class _Unwrapping(Sampler):
    def _make(self, name, index):
        agents = super()._make(name, index)
        agents.env = agents.env.unwrapped
        return agents


TransitionAcrossCrash = with_sampler(_CarriesOn)
TransitionAcrossEpisodes = with_sampler(_OneLongEpisode)
NanLetThrough = with_sampler(_Trusting)
ExtraReset = with_sampler(_ChecksTheEnv)
WrappersBypassed = with_sampler(_Unwrapping)


@with_trainer
class WeightsScaledByZeroSpread:
    """It rescales the weights by the spread of the fragments' lengths, which is 0 until a worker fails."""

    def _next_update(self):
        update = super()._next_update()
        with np.errstate(all="ignore"):
            scaled = update.state.weights / np.std([len(f) for f in update.fragments], dtype=np.float32)
        return update._replace(state=update.state._replace(weights=scaled))


@with_trainer
class UpdatesNeverPublished:
    def _next_update(self):
        return super()._next_update()._replace(state=self.learner_state)


@with_trainer
class ForgetsLate:
    """Late in the run, its schedule puts back the weights that it began with."""

    def _next_update(self):
        update = super()._next_update()
        fresh = LearnerState.fresh(self._layout.initial_weights(self.config.seed))
        return update._replace(state=fresh) if self.env_steps > 9000 else update


@with_trainer
class ChildLeaked:
    def _start(self, checkpoint):
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"], start_new_session=True)
        super()._start(checkpoint)


@with_trainer
class LogsCutAtResume:
    def __init__(self, folder, *arguments, **keywords):
        (folder / "result.json").open("w").close()
        super().__init__(folder, *arguments, **keywords)


@with_trainer
class OptimizerNotRestored:
    def _start_learner(self, state):
        return super()._start_learner(LearnerState.fresh(state.weights))


@with_trainer
class CountersNotRestored:
    def _restore_counters(self, state):
        super()._restore_counters(state | {"env_steps": 0})


class SavesInPlace(Reference):
    def saver(self):
        _, _, old, new = super().saver()

        def save(path, arrays):
            with path.open("wb") as file:
                np.savez(file, **arrays)

        return save, lambda path: dict(np.load(path)), old, new


class _Strict:
    """No bug: a user's rule, run in the learner thread, that the first failure of a worker ends the training."""

    def _start(self, checkpoint):
        errors = Counter()

        def refuse(steps):
            if errors:
                raise RuntimeError(next(iter(errors)))

        self._callbacks.on_worker_failed = lambda worker, error: errors.update([error])
        self._callbacks.on_batch_learned = refuse
        super()._start(checkpoint)


Strict = with_trainer(_Strict)


@with_trainer
class LearnerDeathSwallowed(_Strict):
    def _thread_died(self, name, cause):
        pass
