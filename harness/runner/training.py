"""The course of a run: train until the faults and the return are in, then stop the faults and heal."""

import math
import time
from pathlib import Path
from statistics import fmean

from faulty_envs.lives import HEAL
from harness.history import events as ev
from harness.history.saver import SAVE_CHECKS
from harness.measures import tolerances
from harness.measures.faults.fired import still_missing
from harness.runner.driver_faults import IdleFaults, LearnerFaults
from harness.runner.observer import Observer
from harness.targets.base import Progress, Target

# A short look decides whether the full evaluation is worth its time. Only the full one counts.
_PROBE_EPISODES = 3
# A worker is idle only once it has answered the calls that an iteration left in flight.
_SETTLE_SECONDS = 1.0


class Training:
    def __init__(self, target: Target, run: Path) -> None:
        self._target, self._scenario, self._run = target, target.scenario, run
        self._seen = Observer(run)
        self._idle_faults = IdleFaults(self._scenario, self._seen)
        self._steps = self._longest_iteration = 0
        self._can_evaluate = type(target).evaluate is not Target.evaluate
        target.resuming = self._seen.drivers > 0
        target._reached = self._idle_faults.fire
        learner_faults = LearnerFaults(self._scenario)
        learner_faults.watch_optimizers()
        target._updating = learner_faults.updating

    def run(self) -> None:
        if self._scenario.budget.env_steps:
            self._train()
            self._heal()
        elif "logs_kept" in self._scenario.expect.checks and (logger := self._target.logger()):
            from harness.conformance.log_resume import try_new_metrics

            ev.record(try_new_metrics(logger, self._target.folder / "new-metrics"))
        if self._scenario.expect.reset_budget and self._can_evaluate:
            self._evaluate(self._scenario.expect.reset_budget, "reset_budget")
        if "saves_atomically" in self._scenario.expect.checks and (saver := self._target.saver()):
            from harness.conformance.saves.launch import try_saver

            ev.record(ev.SaverTried(seen=try_saver(saver, self._target._save_checks or SAVE_CHECKS)))

    def _train(self) -> None:
        budget, wanted = self._scenario.budget.env_steps, self._scenario.expect.min_return
        if wanted is None or not self._can_evaluate:
            while self._steps < budget:
                self._iterate()
            return
        episodes = self._scenario.expect.eval_episodes
        to_the_end = "stays_learnt" in self._scenario.expect.checks
        # A return that is reached past the budget does not count, so stop short of it.
        while self._steps + self._longest_iteration <= budget:
            self._iterate()
            if (
                not still_missing(self._scenario, self._seen.faults, before_close=True)
                and (episodes <= _PROBE_EPISODES or self._evaluate(_PROBE_EPISODES, "probe") >= wanted)
                and self._evaluate(episodes, "score") >= wanted
            ):
                return self._train_on() if to_the_end else None
        self._evaluate(episodes, "score")

    def _train_on(self) -> None:
        """To the end of the budget, with a full evaluation at even distances."""
        reached_at, budget = self._steps, self._scenario.budget.env_steps
        for look in range(1, tolerances.LATER_LOOKS + 1):
            due = reached_at + (budget - reached_at) * look / tolerances.LATER_LOOKS
            if self._steps < due:
                while self._steps < due:
                    self._iterate()
                self._evaluate(self._scenario.expect.eval_episodes, "later")

    def _heal(self) -> None:
        self._idle_faults.stop()
        (self._run / HEAL).touch()
        ev.record(ev.Healing())
        while not all(self._seen.healed(worker + 1) for worker in range(self._scenario.workers)):
            self._iterate()

    def _iterate(self) -> None:
        progress = self._target.train()
        if not isinstance(progress, Progress):
            cause = f"{type(self._target).__name__}.train() must return a harness.Progress, not {progress!r}"
            ev.record(ev.Refused(error=f"target: {cause}", key="target", cause=cause))  # the stack is not to blame
            raise TypeError(cause)
        steps = int(progress.env_steps)
        if self._steps or not self._target.resuming:
            self._longest_iteration = max(self._longest_iteration, steps - self._steps)
        self._steps = steps
        ev.record(
            ev.Iteration(
                n=self._seen.iterations + 1,
                env_steps=steps,
                train_return=None if progress.train_return is None else float(progress.train_return),
                weights_finite=None if progress.weights_finite is None else bool(progress.weights_finite),
                restarts=None if progress.restarts is None else int(progress.restarts),
            )
        )
        self._seen.update()
        if self._idle_faults.due_after_iteration():
            pause = self._target.options.pause_s
            time.sleep(min(pause, _SETTLE_SECONDS))
            if self._idle_faults.fire() and pause:
                time.sleep(pause)
                self._target._await_restarts()
            self._seen.update()

    def _evaluate(self, episodes: int, purpose: ev.Purpose) -> float:
        """The worst agent's mean, as the evaluation envs saw it: the target's own figure is not asked for."""
        self._seen.episodes.clear()
        began = time.perf_counter()
        self._target.evaluate(episodes)
        self._seen.update()
        # One that is abandoned counts as it stands, unless it was only left over from the last evaluation.
        played = [e for e in self._seen.episodes if e.abandoned is None or e.t - e.abandoned >= began]
        whole = [episode for episode in played if episode.abandoned is None]
        counted = played if len(whole) >= episodes * self._scenario.num_agents else whole
        by_agent = [
            [episode.total for episode in counted if episode.agent == agent][:episodes]
            for agent in range(self._scenario.num_agents)
        ]
        sound = all(totals and None not in totals for totals in by_agent)
        score = min(fmean(total or 0.0 for total in totals) for totals in by_agent) if sound else None
        finished = min(map(len, by_agent))
        ev.record(
            ev.Evaluated(
                episodes=episodes, finished=finished, eval_return=score, env_steps=self._steps, purpose=purpose
            )
        )
        return -math.inf if score is None else score
