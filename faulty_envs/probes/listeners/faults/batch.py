"""Faults for a batch. Each of its first rows is a worker, which is attended to only in the steps that concern it."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from faulty_envs.effects import Spoil
from faulty_envs.injector import spoiled_by
from faulty_envs.kinds import KINDS, Kind
from faulty_envs.probes.listeners.faults.batch_score import BatchScore
from faulty_envs.probes.listeners.faults.single import Watcher
from faulty_envs.probes.listeners.faults.worker import Rules, Worker
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import NEXT_STEP, Interface, Request
from faulty_envs.score import MOST_WORKERS

#: By row, what is to be done to its data.
_Spoils = dict[int, list[Spoil]]


class BatchWatcher(Watcher):
    def __init__(self, rules: Rules, env: Any, interface: Interface) -> None:
        super().__init__(rules, env, interface)
        np = import_module("numpy")
        assert interface.rows
        self._rows = interface.rows
        count = min(interface.rows, MOST_WORKERS) if rules.recipe.has_faults or rules.note_resets else 1
        later_rules = rules._replace(recipe=rules.recipe.for_later_rows())
        self.workers = [Worker(later_rules if row else rules) for row in range(count)]
        self._score = BatchScore(interface, [worker.number.value for worker in self.workers])
        # For each worker: the steps that its injector has yet to hear of, and how many it may miss in all.
        self._unheard, self._may_miss = np.zeros(count, int), np.zeros(count, int)
        # Under next-step autoreset, a row spends the step after an episode's end on its reset.
        self._resetting = np.zeros(interface.rows, bool) if interface.autoreset == NEXT_STEP else None

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        chosen = self._interface.rows_to_reset(Request(arguments, keywords))
        attended = self._workers_among(chosen) if chosen is None or self._minds_resets else []
        spoils = self._enter(attended, resetting=attended)
        result = reset(*arguments, **keywords)
        self._leave(spoils, resetting=attended)
        self._score.reset(chosen)
        if self._resetting is not None:
            self._resetting[arrays.indices(chosen, self._rows)] = False
        if not any(spoils.values()):
            return result
        return self._interface.write_reset(result, _spoiled(self._interface.read_reset(result), spoils, _OBSERVATION))

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        if self._budget.left <= 0:
            self._budget.run_out()
        interface, request, skipped = self._interface, Request(arguments, keywords), self._resetting
        playing = True if skipped is None else ~skipped[: len(self.workers)]
        resetting = self._workers_among(skipped) if skipped is not None and self._minds_resets else []
        attended = ((self._unheard >= self._may_miss) & playing).nonzero()[0].tolist() + resetting
        spoils = self._enter(attended, resetting) if attended else {}

        actions = interface.actions(request)
        self._score.note_actions(actions)
        if self._poor_luck:
            request = interface.with_actions(request, self._poor_luck.first(actions))
        try:
            result = step(*request.arguments, **request.keywords)
        except Exception:
            self._score.note_refusal()
            raise
        outcome = interface.read(result)
        if self._poor_luck:
            outcome = outcome._replace(rewards=self._poor_luck.lowered(outcome.rewards))

        self._unheard += playing
        self._leave(spoils, resetting)
        self._budget.left -= self._score.step(outcome, skipped)
        if skipped is not None:
            self._resetting = arrays.on_host(outcome.terminated | outcome.truncated).astype(bool)
        if not (any(spoils.values()) or self._poor_luck):
            return result
        observations = _spoiled(outcome.observations, spoils, _OBSERVATION)
        outcome = outcome._replace(observations=observations, rewards=_spoiled(outcome.rewards, spoils, _REWARD))
        self._score.note_corruption(outcome)
        return interface.write(result, outcome)

    def close(self, close: Any, *arguments: Any, **keywords: Any) -> Any:
        self._score.report()
        self._catch_up(range(len(self.workers)))
        self._may_miss[:] = 0
        return super().close(close, *arguments, **keywords)

    def _workers_among(self, chosen: Any) -> list[int]:
        rows = arrays.indices(chosen, self._rows)
        return rows[rows < len(self.workers)].tolist()  # type: ignore[no-any-return]

    def _catch_up(self, rows: Any) -> None:
        for row in rows:
            missed, counts = int(self._unheard[row]), self.workers[row].injectors[0].counts
            counts.steps, counts.produced = counts.steps + missed, counts.produced + missed
            self._unheard[row], self._may_miss[row] = 0, self._may_miss[row] - missed

    def _enter(self, rows: list[int], resetting: list[int]) -> _Spoils:
        """Crash or stall if that is due."""
        self._catch_up(rows)
        spoils = {}
        for row in rows:
            worker = self.workers[row]
            worker.on_fault = self._on_fault
            try:
                spoils[row] = worker.enter_reset()[0] if row in resetting else worker.enter_step()[0]
            finally:
                worker.on_fault = None  # with a cycle, a dropped env would keep its numbers until the next collection
        return spoils

    def _leave(self, spoils: _Spoils, resetting: list[int]) -> None:
        for row, own in spoils.items():
            worker = self.workers[row]
            injector = worker.injectors[0]
            if row in resetting:
                injector.leave_reset((), [])
            else:
                injector.leave_step((), [], good=not own)
            self._unheard[row] = 0
            self._may_miss[row] = 0 if worker.unsettled else injector.due - injector.counts.steps - 1
            self._score.workers[row] = worker.number.value

    def _on_fault(self, kind: Kind) -> None:
        """What breaks one row breaks them all, so the batch that replaces this one gets all their numbers."""
        if not (KINDS[kind].passes or KINDS[kind].spoil):
            self._catch_up(range(len(self.workers)))
            self._may_miss[:] = 0
            self._score.forget()
            for worker in self.workers:
                worker.break_down()


_OBSERVATION, _REWARD = 0, 1  # their places in what a `Spoil` takes


def _spoiled(nested: Any, spoils: _Spoils, place: int) -> Any:
    np = import_module("numpy")

    def spoil(array: Any) -> Any:
        rows = list(arrays.on_host(array))
        shape = rows[0].shape
        for row, own in spoils.items():
            if own:
                spoilt = spoiled_by(own, (rows[row], rows[row]))[place]
                changed = np.asarray(np.nan if spoilt is None else spoilt)
                rows[row] = changed if place == _OBSERVATION else np.resize(changed, rows[row].shape)
                shape = rows[row].shape
        # Rows cannot differ in shape, so a new shape is every row's.
        return arrays.like(array, np.stack([row if row.shape == shape else np.resize(row, shape) for row in rows]))

    return arrays.mapped(spoil, nested) if any(spoils.values()) else nested
