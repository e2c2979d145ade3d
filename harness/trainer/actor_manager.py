"""Keep the workers alive: replace those that die or fall silent, and keep a history of it."""

import atexit
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from harness.system.processes import exit_status
from harness.trainer.actor import BOOTED, GONE, Actor
from harness.trainer.callbacks import Callbacks
from harness.trainer.config import Config
from harness.trainer.errors import WorkerFailedError
from harness.trainer.messages import Fragment, Identity, Played, PlayEpisode, Reply, Request, Sample
from harness.trainer.policy import Spaces, Weights
from harness.trainer.rollouts import Sampler
from harness.trainer.roster import Roster, State

_POLL_SECONDS = 0.05
_log = logging.getLogger(__name__)


class Restoration(NamedTuple):
    pid: int
    iteration: int  # those that were complete then
    weights_version: int


class Lost(NamedTuple):
    """An evaluation episode whose worker died. Unless it had `begun`, it has not cost a reset."""

    request: PlayEpisode
    begun: bool


class ActorManager:
    """Everything happens inside `poll`, in the caller's thread, and so do the callbacks."""

    sampler = Sampler

    def __init__(
        self, config: Config, context: Any, callbacks: Callbacks, standing: Callable[[], tuple[int, int]]
    ) -> None:
        """`standing` gives the trainer's iteration and weights version."""
        self._config, self._context, self._callbacks, self._standing = config, context, callbacks, standing
        self.restorations: dict[int, list[Restoration]] = {worker: [] for worker in range(1, config.workers + 1)}
        self.roster = Roster(config, time.monotonic)
        self.actors: dict[int, Actor] = {}
        self.spaces: Spaces | None = None
        self._inbox: SimpleQueue[tuple[Actor | None, Any]] = SimpleQueue()
        self._lengths = dict.fromkeys(self.restorations, config.fragment_length)
        self._next_look = 0.0
        self._spare: Actor | None = None  # a process that has booted already makes a replacement several times quicker
        atexit.register(self.close)  # or multiprocessing would wait for the workers for ever

    def idle(self) -> list[int]:
        return self.roster.those(State.IDLE)

    def sample(self, worker: int, weights: Weights, env_steps: int) -> None:
        self._ask(worker, Sample(weights, min(env_steps, self._lengths[worker])))
        self._callbacks.on_weights_sent(worker)

    def play(self, worker: int, request: PlayEpisode) -> None:
        self.actors[worker].episodes_asked += 1
        self._ask(worker, request)

    def post(self, item: object) -> None:
        """From any thread: have `poll` return `item`."""
        self._inbox.put((None, item))

    def poll(self) -> Any:
        """Handle one piece of news, or wait a moment. Returns a Fragment, a Played, a Lost, a post, or None."""
        for worker in self.roster.to_launch():
            self._launch(worker)
        # Only with an empty inbox, since a worker whose answer is waiting there is not silent.
        if self._inbox.empty() and time.monotonic() >= self._next_look:
            self._look_for_trouble()
        try:
            actor, news = self._inbox.get(timeout=min(_POLL_SECONDS, self.roster.seconds_to_next_decision() + 0.001))
        except Empty:
            return None
        if actor is None:
            return news
        if self.actors.get(actor.worker) is not actor:
            return None
        if news is GONE:
            return self._bury(actor)
        if news is BOOTED:
            self.roster.booted(actor.worker)
            return None
        return self._receive(actor, news)

    def close(self) -> None:
        atexit.unregister(self.close)
        for actor in self.actors.values():
            actor.ask_to_close()
        if spare := self._take_spare():
            spare.finish(0)
        deadline = time.monotonic() + self._config.close_timeout_s
        for actor in list(self.actors.values()):
            self._finish(actor, max(0.0, deadline - time.monotonic()))
        with suppress(Empty):
            while True:
                sender, news = self._inbox.get_nowait()
                if sender and isinstance(news, Reply):
                    self._report(sender.worker, *news.errors)

    def _launch(self, worker: int) -> None:
        seed = self._config.seed, worker, self._standing()[0], self.roster.launched(worker)
        self.actors[worker] = self._take_spare() or self._new_actor()
        self.actors[worker].become(Identity(worker, seed))

    def _new_actor(self) -> Actor:
        return Actor(self._context, self._inbox, self.sampler, self._config)

    def _take_spare(self) -> Actor | None:
        spare, self._spare = self._spare, None
        if spare and spare.exited:
            spare.finish(0)
            return None
        return spare

    def _ask(self, worker: int, request: Request) -> None:
        self.roster.asked(worker)
        self.actors[worker].ask(request)

    def _look_for_trouble(self) -> None:
        self._next_look = time.monotonic() + _POLL_SECONDS
        for worker, actor in self.actors.items():
            if actor.exited:
                actor.kill()
            elif actor.has_moved():
                self.roster.heard(worker, building=bool(actor.gauges.building))
        for worker in self.roster.overdue():
            actor = self.actors[worker]
            if not (actor.error or actor.exited):
                actor.error = f"it was silent past worker_timeout_s ({self._config.worker_timeout_s:g} s)"
                self._report(worker, actor.error)
            actor.kill()
        if not self._spare and self._config.restart_failed_workers and not self.roster.those(State.BOOTING):
            self._spare = self._new_actor()

    def _receive(self, actor: Actor, reply: Reply) -> Fragment | Played | None:
        worker, value = actor.worker, reply.value
        self._report(worker, *reply.errors)
        if isinstance(value, Spaces):
            self.spaces = self.spaces or value
            if self.roster.ready(worker):
                self._restored(actor)
            return None
        self.roster.answered(worker, useful=value is not None)
        if reply.fatal:
            actor.error = reply.errors[-1]
            self.roster.failing(worker)
        else:
            actor.request = None
        if isinstance(value, Fragment):
            actor.received += len(value)
            if actor.received >= 4 * self._lengths[worker]:
                self._lengths[worker] = min(2 * self._lengths[worker], self._config.fragment_length)
        return value

    def _restored(self, actor: Actor) -> None:
        self.restorations[actor.worker].append(Restoration(actor.pid, *self._standing()))
        self._callbacks.on_workers_recreated([actor.worker])

    def _bury(self, actor: Actor) -> Lost | None:
        worker, code = actor.worker, self._finish(actor, self._config.close_timeout_s)
        if not actor.error:
            actor.error = f"its process {actor.pid} died: it {exit_status(code)}"
            self._report(worker, actor.error)
        # A worker that always dies before its fragment is full would never deliver, so ask it for less.
        if actor.gauges.produced and not actor.received:
            self._lengths[worker] = max(1, min(self._lengths[worker], actor.gauges.produced) // 2)
        if why_not := self.roster.died(worker):
            *frames, last = actor.error.strip().splitlines()
            trace = "".join(f"\n  | {line}" for line in frames)
            raise WorkerFailedError(f"worker {worker} failed, and {why_not}: {last}{trace}")
        if isinstance(actor.request, PlayEpisode):
            return Lost(actor.request, begun=actor.gauges.episodes_begun == actor.episodes_asked)
        return None

    def _finish(self, actor: Actor, grace: float) -> int:
        del self.actors[actor.worker]
        code = actor.finish(grace)
        if dropped := actor.gauges.produced - actor.received:
            self._callbacks.on_steps_dropped(actor.worker, actor.pid, dropped)
        return code

    def _report(self, worker: int, *errors: str) -> None:
        for error in errors:
            _log.warning("worker %d failed: %s", worker, error.strip().splitlines()[-1])
            self._callbacks.on_worker_failed(worker, error)
