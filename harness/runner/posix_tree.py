"""A run's processes on POSIX: all that live under one keeper."""

import atexit
import json
import os
import selectors
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from faulty_envs.journal import JOURNALS
from faulty_envs.stacks import STACKS
from harness.history.run_dir import OUTPUT
from harness.processes import command_line, kill_all
from harness.runner.keeper import descendants
from harness.runner.launch import environment, python_calling

assert sys.platform != "win32"


class Tree:
    """Get one from `acquire`, and `release` it: the keeper then serves this process's next run."""

    def __init__(self) -> None:
        self._keeper = subprocess.Popen(
            python_calling("harness.runner.keeper"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment(),
            start_new_session=True,
        )
        self._root = psutil.Process(self._keeper.pid)
        self._unread, self._running = b"", False
        self.driver_pid = 0

    @classmethod
    def acquire(cls) -> "Tree":
        with suppress(IndexError):
            while (tree := _idle[os.getpid()].pop())._keeper.poll() is not None:
                tree._end()
            return tree
        return cls()

    def release(self) -> None:
        if self._running or self._keeper.poll() is not None:  # a driver may yet be forked, or its exit be told
            self._end()
        else:
            self.kill()
            _idle[os.getpid()].append(self)

    def start(self, run: Path, imports: list[str]) -> None:
        assert self._keeper.stdin
        self._unread, self._running, self.driver_pid = b"", True, 0
        request = {"imports": imports, "output": str(run / OUTPUT), "environment": environment(run)}
        self._keeper.stdin.write(json.dumps(request).encode() + b"\n")
        self._keeper.stdin.flush()

    def wait(self, seconds: float) -> int | None:
        """The driver's exit code, once it has one."""
        assert self._keeper.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(self._keeper.stdout, selectors.EVENT_READ)
            if not selector.select(seconds):
                return None
        if not (news := os.read(self._keeper.stdout.fileno(), 4096)):
            raise RuntimeError(f"the run's keeper process {self._keeper.pid} died, so the run has no verdict")
        self._unread += news
        pid, *code = map(int, self._unread.split())
        self.driver_pid, self._running = pid, not code
        return code[0] if code else None

    def processes(self) -> list[psutil.Process]:
        return descendants(self._root)

    def kill(self) -> None:
        kill_all(self.processes)

    def save_stacks(self, run: Path) -> None:
        armed = {name.partition("-")[0] for name in os.listdir(run / JOURNALS)}
        with (run / STACKS).open("ab", buffering=0) as file:
            for process in self.processes():
                file.write(f"\nprocess {process.pid}: {command_line(process)}\n".encode(errors="replace"))
                if str(process.pid) in armed:
                    with suppress(psutil.Error):
                        _ask_for_stack(process, file.fileno())

    def _end(self) -> None:
        self._keeper.terminate()
        try:
            self._keeper.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.kill()
            self._keeper.kill()
            self._keeper.communicate(timeout=10)


def _ask_for_stack(process: psutil.Process, file: int) -> None:
    """One process at a time, since they all write to one file: wait until it has grown, and then stopped."""
    sizes = [os.fstat(file).st_size]
    process.send_signal(signal.SIGURG)
    process.send_signal(signal.SIGCONT)
    while len(sizes) < 50 and (sizes[-1] == sizes[0] or sizes[-1] != sizes[-2]):
        time.sleep(0.02)
        sizes.append(os.fstat(file).st_size)


_idle: defaultdict[int, list[Tree]] = defaultdict(list)  # by owner, since a fork must not share its parent's


@atexit.register
def _end_idle_keepers() -> None:
    for tree in _idle.pop(os.getpid(), []):
        tree._end()
