"""Asynchronous PPO: workers sample at their own pace, a loader thread forms batches, a learner thread learns."""

import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from harness.trainer.algorithm import Algorithm
from harness.trainer.batches import Batch, LearnerState, Learnt
from harness.trainer.errors import ThreadDiedError
from harness.trainer.messages import Fragment

# Samplers wait while this many batches are unlearnt: one with the learner, and one ready for it.
_QUEUED_BATCHES = 2


class APPO(Algorithm):
    name = "appo"
    _threads: tuple[threading.Thread, ...] = ()

    def _start_learner(self, state: LearnerState) -> LearnerState:
        state = super()._start_learner(state)
        self._to_loader: SimpleQueue[Fragment | None] = SimpleQueue()
        self._to_learner: SimpleQueue[tuple[list[Fragment], Batch] | None] = SimpleQueue()
        self._updates: deque[Learnt] = deque()
        self._death: ThreadDiedError | None = None
        self._threads = self._start_thread("loader", self._load), self._start_thread("learner", self._learn)
        return state

    def _next_update(self) -> Learnt:
        while True:
            if self._death:
                raise self._death
            if self._updates:
                return self._updates.popleft()
            self._keep_workers_busy()
            self._poll()

    def _keep_workers_busy(self) -> None:
        queued = sum(fragment.env_steps for fragment in self._unlearned) / self.config.train_batch_size
        for worker in self.workers.idle():
            # A replacement may go ahead of a full queue, so that it soon shows that it works.
            if queued < _QUEUED_BATCHES + (not self.workers.actors[worker].received):
                self.workers.sample(worker, self.weights, self.config.fragment_length)

    def _poll(self) -> Any:
        news = super()._poll()
        if isinstance(news, Fragment):
            self._to_loader.put(news)
        elif isinstance(news, Learnt):
            self._updates.append(news)
        return news

    def _load(self) -> None:
        fragments: list[Fragment] = []
        while (fragment := self._to_loader.get()) is not None:
            fragments.append(fragment)
            if sum(fragment.env_steps for fragment in fragments) >= self.config.train_batch_size:
                batch = Batch.of(fragments)
                self._callbacks.on_batch_loaded(len(batch.ends))
                self._to_learner.put((fragments, batch))
                fragments = []

    def _learn(self) -> None:
        while (work := self._to_learner.get()) and not self._error:
            fragments, batch = work
            losses = self._learner.update(batch)
            self._callbacks.on_batch_learned(len(batch.ends))
            self.workers.post(Learnt(fragments, self._learner.state(), losses))

    def _start_thread(self, name: str, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except BaseException as cause:
                self._thread_died(name, cause)

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return thread

    def _thread_died(self, name: str, cause: BaseException) -> None:
        death = ThreadDiedError(f"the {name} thread died: {cause!r}")
        death.__cause__, self._death = cause, death
        self.workers.post(None)

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._threads:
                self._to_loader.put(None)
                self._to_learner.put(None)
            for thread in self._threads:
                thread.join(self.config.close_timeout_s)
