"""The driver's end of one worker process."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver
from queue import SimpleQueue
from typing import Any

import psutil

from harness.system.launch import FORKS_SAFELY, ONE_THREAD
from harness.trainer.config import Config
from harness.trainer.messages import Gauges, Identity, Reply, Request
from harness.trainer.rollouts import Sampler
from harness.trainer.worker import serve

BOOTED, GONE = "booted", "gone"
_PRELOAD = ["harness.trainer.worker", "gymnasium.envs.classic_control", "numpy.random"]


def warm_context(config: Config, preload: list[str]) -> Any:
    """Begin the fork server's imports, so that they overlap the driver's and no restart repeats them."""
    method = config.start_method or ("forkserver" if FORKS_SAFELY else "spawn")
    if sys.platform == "win32" or method == "spawn":
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*_PRELOAD, *preload, "harness.trainer.fork_server"])
    with _one_thread_each():
        forkserver.ensure_running()
    return context


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """For processes that start meanwhile. With a pool of BLAS threads each, workers fight for the cores."""
    unset = {name: value for name, value in ONE_THREAD.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


class Actor:
    """A thread does all the talking, because a frozen or half-dead worker blocks both `send` and `recv`.

    It is a spare until it is told which worker to `become`. Then it puts (actor, news) in `inbox`: BOOTED, each
    Reply, and at last GONE.
    """

    def __init__(self, context: Any, inbox: SimpleQueue[Any], sampler: type[Sampler], config: Config) -> None:
        self.worker, self._inbox = 0, inbox
        self.gauges: Gauges = context.RawValue(Gauges)
        self.request: Request | None = None  # the one that it has yet to answer
        self.received = self.episodes_asked = 0
        self.error: str | None = None
        self._last_reading = 0
        self._requests: SimpleQueue[Identity | Request | None] = SimpleQueue()
        near, far = context.Pipe()
        # Not a daemon: those may not have children, and simulators do.
        self._process = context.Process(target=serve, args=(far, sampler, config, self.gauges), name="worker")
        with far, _one_thread_each():
            self._process.start()
        self.pid: int = self._process.pid
        self._thread = threading.Thread(target=self._talk, args=(near,), name=f"actor-{self.pid}", daemon=True)
        self._thread.start()

    def become(self, identity: Identity) -> None:
        self.worker = identity.worker
        self._requests.put(identity)

    def ask(self, request: Request) -> None:
        self.request = request
        self._requests.put(request)

    def ask_to_close(self) -> None:
        self._requests.put(None)

    def has_moved(self) -> bool:
        before, self._last_reading = self._last_reading, self.gauges.beats + self.gauges.produced
        return bool(self._last_reading != before)

    @property
    def exited(self) -> bool:
        return self._process.exitcode is not None

    def kill(self) -> None:
        """End it and its simulators. Its last words, and then GONE, still reach the inbox."""
        # Once it has exited, a process with its id is a stranger.
        if sys.platform != "win32" and not (self.exited and psutil.pid_exists(self.pid)):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join(10)
        self.ask_to_close()
        self._thread.join(1)  # a simulator in a session of its own may still hold the pipe
        self._inbox.put((self, GONE))

    def finish(self, grace: float) -> int:
        """Give it time to exit, end what is left, and free its descriptors. Returns its exit code."""
        self._process.join(grace)
        self.kill()
        code: int | None = self._process.exitcode
        if code is not None:
            self._process.close()
        return code or 0

    def _talk(self, pipe: Any) -> None:
        with pipe, suppress(EOFError, OSError):
            pipe.recv()
            pipe.send(self._requests.get())
            self._inbox.put((self, BOOTED))
            while True:
                reply: Reply = pipe.recv()
                self._inbox.put((self, reply))
                if not reply.fatal:
                    pipe.send(self._requests.get())
        self._inbox.put((self, GONE))
