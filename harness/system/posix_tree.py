"""A tree of processes on POSIX: all that live under one keeper."""

import atexit
import json
import os
import selectors
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress

import psutil

from harness.system.keeper import descendants
from harness.system.launch import FORKS_SAFELY, Launch, environment, python_calling
from harness.system.processes import kill_all

assert sys.platform != "win32"


class Tree:
    """Get one from `acquire`, and `release` it: the keeper then serves this process's next run."""

    def __init__(self) -> None:
        self._start_keeper()

    def _start_keeper(self) -> None:
        self._has_lazy_imports = False
        self._keeper = subprocess.Popen(
            python_calling("harness.system.keeper"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PYTHONHASHSEED": "0", **environment()},  # so that forks of any two keepers can be twins
            start_new_session=True,
        )
        self._root = psutil.Process(self._keeper.pid)
        self._unread, self._running = b"", False
        self.pid = 0

    @classmethod
    def acquire(cls) -> "Tree":
        with suppress(IndexError):
            while (tree := _idle[os.getpid()].pop())._keeper.poll() is not None:
                tree._end()
            return tree
        return cls()

    def release(self) -> None:
        if self._running or self._keeper.poll() is not None:  # a process may yet be forked, or its exit be told
            self._end()
        else:
            self.kill()
            _idle[os.getpid()].append(self)

    def start(self, launch: Launch) -> None:
        if launch.module and not FORKS_SAFELY:
            launch = launch._replace(command=tuple(python_calling(launch.module)), module="")
        if launch.module and self._has_lazy_imports and not launch.lazy_imports:
            # Those libraries hold the variables of a script's run, and this fork would not put them right.
            self._end()
            self._start_keeper()
        self._has_lazy_imports |= bool(launch.lazy_imports)
        assert self._keeper.stdin
        self._unread, self._running, self.pid = b"", True, 0
        self._keeper.stdin.write(json.dumps(launch).encode() + b"\n")
        self._keeper.stdin.flush()

    def wait(self, seconds: float) -> int | None:
        """The first process's exit code, once it has one."""
        assert self._keeper.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(self._keeper.stdout, selectors.EVENT_READ)
            if not selector.select(seconds):
                return None
        if not (news := os.read(self._keeper.stdout.fileno(), 4096)):
            raise RuntimeError(f"the keeper process {self._keeper.pid} died, so there is no verdict")
        self._unread += news
        pid, *code = map(int, self._unread.split())
        self.pid, self._running = pid, not code
        return code[0] if code else None

    def processes(self) -> list[psutil.Process]:
        return descendants(self._root)

    def kill(self) -> None:
        kill_all(self.processes)

    def _end(self) -> None:
        self._keeper.terminate()
        try:
            self._keeper.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.kill()
            self._keeper.kill()
            self._keeper.communicate(timeout=10)


_idle: defaultdict[int, list[Tree]] = defaultdict(list)  # by owner, since a fork must not share its parent's


@atexit.register
def _end_idle_keepers() -> None:
    for tree in _idle.pop(os.getpid(), []):
        tree._end()
