"""Faults and the score for a native vector env, which has no single envs inside. Each of its rows is a worker."""

from __future__ import annotations

from typing import Any

from faulty_envs.effects import Spoil
from faulty_envs.injector import spoiled_by
from faulty_envs.probes.listeners.faults import finite
from faulty_envs.probes.listeners.faults.single import Watcher
from faulty_envs.probes.listeners.faults.worker import Rules, Worker
from faulty_envs.score import REPORT_EVERY

#: Later rows are scored, but get no faults: each worker costs an open file, and a call in every step.
_MOST_WORKERS = 256


class VectorWatcher(Watcher):
    def __init__(self, rules: Rules, env: Any) -> None:
        import numpy as np

        super().__init__(rules, env)
        rows = env.num_envs
        with_faults = rules.recipe.has_faults or rules.note_resets
        self.workers = [Worker(rules) for _ in range(min(rows, _MOST_WORKERS) if with_faults else 1)]
        self._score = self.workers[0].score
        self._returns, self._lengths = np.zeros(rows), np.zeros(rows, int)
        # Under next-step autoreset, a row spends the step after an episode's end on its reset.
        mode = env.metadata.get("autoreset_mode", "NextStep" if not hasattr(env, "step_async") else "SameStep")
        self._mode = getattr(mode, "value", mode)
        self._resetting = np.zeros(rows, bool)

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        chosen = (keywords.get("options") or {}).get("reset_mask", [True] * len(self._returns))
        spoiled = {row: worker.enter_reset()[0] for row, worker in enumerate(self.workers) if chosen[row]}
        observations, infos = reset(*arguments, **keywords)
        self._returns[chosen], self._lengths[chosen], self._resetting[chosen] = 0.0, 0, False
        for row, spoils in spoiled.items():
            self.workers[row].injectors[0].leave_reset((), [])
            observations = _spoil_row(spoils, row, observations, None)[0]
        return observations, infos

    def step(self, step: Any, actions: Any) -> Any:
        if self._budget.left <= 0:
            self._budget.run_out()
        spoiled = [self._enter(worker, self._resetting[row]) for row, worker in enumerate(self.workers)]
        result = self._poor_luck.step(step, actions) if self._poor_luck else step(actions)
        observations, rewards, terminations, truncations, infos = result
        for row, (worker, spoils) in enumerate(zip(self.workers, spoiled)):
            if self._resetting[row]:
                worker.injectors[0].leave_reset((), [])
            else:
                worker.injectors[0].leave_step((), [], not spoils)
        self._keep_score(_on_host(rewards), _on_host(terminations | truncations).astype(bool), observations)
        for row, spoils in enumerate(spoiled):
            observations, rewards = _spoil_row(spoils, row, observations, rewards)
        finite.note(self._score.worker, observations, rewards, actions)
        return observations, rewards, terminations, truncations, infos

    def _enter(self, worker: Worker, resetting: bool) -> list[Spoil]:
        if resetting:
            return worker.enter_reset()[0]
        if worker.unsettled:
            worker.go_on()
        return worker.injectors[0].enter_step()

    def _keep_score(self, rewards: Any, done: Any, observations: Any) -> None:
        playing = ~self._resetting
        steps = int(playing.sum())
        self._budget.left -= steps
        self._score.unreported += steps
        self._returns += rewards * playing
        self._lengths += playing
        for row in done.nonzero()[0]:
            worker = self.workers[row if row < len(self.workers) else 0].score.worker
            last = None if isinstance(observations, (dict, tuple)) else observations[row]
            self._score.record_episode(worker, [float(self._returns[row])], int(self._lengths[row]), last)
            self._returns[row], self._lengths[row] = 0.0, 0
        if self._mode == "NextStep":
            self._resetting = done
        if self._score.unreported >= REPORT_EVERY:
            self._score.report()


def _on_host(values: Any) -> Any:
    import numpy as np

    return np.array(values.tolist()) if not isinstance(values, np.ndarray) else values


def _spoil_row(spoils: list[Spoil], row: int, observations: Any, rewards: Any) -> tuple[Any, Any]:
    if not spoils:
        return observations, rewards
    if rewards is not None:
        rewards = _with_row(rewards, row, lambda reward: spoiled_by(spoils, (0.0, reward))[1])
    return _with_row(observations, row, lambda observation: spoiled_by(spoils, (observation, 0.0))[0]), rewards


def _with_row(batch: Any, row: int, change: Any) -> Any:
    """A copy with one row changed. Rows cannot differ in shape, so a new shape is every row's."""
    import numpy as np

    if isinstance(batch, dict):
        return {key: _with_row(part, row, change) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(_with_row(part, row, change) for part in batch)
    rows = list(_on_host(batch))
    rows[row] = np.asarray(change(rows[row]))
    changed = np.stack([np.resize(each, rows[row].shape) for each in rows])
    return batch.new_tensor(changed) if hasattr(batch, "new_tensor") else changed
