"""Processes that can be killed: a fork for each task, or where there is no fork, a worker that serves until it dies."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from harness.conformance.saves import subject
from harness.conformance.saves.model import Setup
from harness.system.launch import FORKS_SAFELY

T = TypeVar("T")

_START_SECONDS = 180.0  # to import what the saver needs, on a busy machine
# New interpreters are most of a sweep's time, so the next is always on its way.
_STARTS_AT_ONCE = 1 if FORKS_SAFELY else 2


class Died(Exception):
    def __init__(self, status: int | None) -> None:
        super().__init__(f"the process died with status {status}")
        self.status = status


class Hung(Exception):
    pass


class Workers:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._idle: list[_Worker] = []
        self._starting: list[_Worker] = []
        self._alive: set[_Worker] = set()

    def start(self, function: Callable[..., T], *arguments: Any) -> "Task[T]":
        if self._idle:
            worker = self._idle.pop()
        else:
            while len(self._starting) < _STARTS_AT_ONCE:
                self._starting.append(_Worker(self._setup))
                self._alive.add(self._starting[-1])
            worker = self._starting.pop(0)
            worker.receive(_START_SECONDS)
        worker.pipe.send((function, arguments))
        return Task(self, worker, self._setup.timeout)

    def give_back(self, worker: "_Worker", usable: bool) -> None:
        if usable and not FORKS_SAFELY:
            self._idle.append(worker)
        else:
            worker.kill()
            self._alive.discard(worker)

    def close(self) -> None:
        while self._alive:
            self._alive.pop().kill()


class Task(Generic[T]):
    def __init__(self, workers: Workers, worker: "_Worker", timeout: float) -> None:
        self._workers, self._worker, self._timeout = workers, worker, timeout
        self.pid: int = worker.process.pid

    def ended_within(self, seconds: float) -> bool:
        return self._worker.has_ended(seconds)

    def result(self) -> T:
        usable = False
        try:
            answer: T = self._worker.receive(self._timeout)
            usable = True
            return answer
        finally:
            self._workers.give_back(self._worker, usable)

    def kill(self) -> None:
        self._workers.give_back(self._worker, usable=False)


class _Worker:
    def __init__(self, setup: Setup) -> None:
        context: Any = multiprocessing.get_context("fork" if FORKS_SAFELY else "spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(setup, theirs))
        self.process.start()
        theirs.close()

    def has_ended(self, seconds: float) -> bool:
        try:
            return bool(self.pipe.poll(seconds))
        except OSError:  # how Windows reports a closed pipe
            return True

    def receive(self, seconds: float) -> Any:
        if not self.has_ended(seconds):
            raise Hung(f"it did not end within {seconds:g} s")
        try:
            succeeded, answer = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(10)
            raise Died(self.process.exitcode) from None
        if not succeeded:
            raise answer
        return answer

    def kill(self) -> None:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)  # with strace, and whatever the saver started
        self.process.kill()
        self.process.join(10)
        self.pipe.close()


def _serve(setup: Setup, pipe: Any) -> None:
    if sys.platform != "win32":
        os.setpgid(0, 0)
    silence = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):  # they lead to a file, where a saver's prints would count as writes of the save
        os.dup2(silence, stream)
    task: tuple[Callable[..., Any], tuple[Any, ...]] = (_get_ready, (setup,))
    with suppress(EOFError, OSError):
        while True:
            try:
                answer = True, task[0](*task[1])
            except Exception as error:
                answer = False, error
            pipe.send(answer)
            task = pipe.recv()


def _get_ready(setup: Setup) -> None:
    subject.prepare(setup)
