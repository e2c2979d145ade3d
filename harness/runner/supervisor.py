"""Watch one run from outside: enforce its deadlines, fire the outside faults, and leave no process."""

import errno
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Literal

import msgspec
import psutil

from faulty_envs.journal import Journal
from faulty_envs.probes.listeners.guard.ledger import Ledger
from harness.history import events as ev
from harness.history.file_events import ListenerSought, WriteDenied
from harness.history.journals import JournalTail
from harness.history.run_dir import read_text
from harness.runner.deadlines import Deadlines
from harness.runner.outside_faults import OutsideFaults
from harness.runner.stacks import save_stacks
from harness.scenario.model import Scenario
from harness.system import kernel
from harness.system.launch import Launch
from harness.system.listeners import is_foreign
from harness.system.processes import command_line, to_each
from harness.system.tree import Tree
from pytest_rl_harness.deadline import within_limit

#: Called several times a second with the new events. An exception from it ends the run.
Watcher = Callable[[Sequence[ev.Event]], None]

POLL_SECONDS = 0.1
# How long a process may outlive the first: at rest, and while it is still at work on its exit.
_GRACE_SECONDS, _BUSY_GRACE_SECONDS = 2.0, 10.0
# For a script that has used up its steps to wind down.
_STOP_SECONDS = 5.0


class Supervisor:
    """A context manager: the run's clock starts as it is entered, and no process is left when it is left."""

    def __init__(self, scenario: Scenario, run: Path, watcher: Watcher | None = None) -> None:
        self._scenario, self._run, self._watcher = scenario, run, watcher
        self._tail = JournalTail(run)
        self._steps_left = scenario.step_limit if scenario.is_script else None
        self._end_at: float | None = None  # set once the run has done what it was for
        self._owes_interrupt = False
        self._next_tree: Tree | None = None
        #: A watcher may set this for the start that is under way: the job ends with its first process, as a container
        #: does, or with its last. Otherwise the others get a moment after the first.
        self.ends_with: Literal["first", "last"] | None = None

    def __enter__(self) -> "Supervisor":
        with ExitStack() as cleanup:
            self._journal = Journal(self._run)
            cleanup.callback(self._journal.close)
            self.tree = Tree.acquire()
            cleanup.callback(self.tree.release)
            self.outside = OutsideFaults(self._scenario, self._run, self.tree, self.record)
            self.record(ev.Launched())
            self._deadlines = Deadlines(
                self._scenario, time.perf_counter(), within_limit(self._scenario.budget.seconds)
            )
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._cleanup:
            if error is None:
                self.record(ev.Ended())

    def prepare(self, launch: Launch) -> None:
        """Have another keeper import the libraries of a warm launch meanwhile. It serves from the next start on."""
        self._next_tree = Tree.acquire()
        self._cleanup.callback(self._next_tree.release)
        self._next_tree.start(launch._replace(command=(sys.executable, "-S", "-c", "")))

    def record(self, event: ev.Event) -> None:
        self._journal.write(msgspec.to_builtins(event), ev.encode)

    def watch(self, launch: Launch, poll_seconds: float = POLL_SECONDS) -> int | None:
        """Run a first process to its end. Its exit code, or None if it was ended here."""
        self.outside.driver_hit, self._end_at, self.ends_with = False, None, None
        self._deadlines.begin_a_life()
        if self._next_tree:
            while self._next_tree.wait(POLL_SECONDS) is None:
                pass
            self.tree, self._next_tree = self._next_tree, None
        self.tree.start(launch)
        while (code := self.tree.wait(poll_seconds)) is None:
            self._read_journals()
            now = time.perf_counter()
            if self._end_at is not None:
                if self._wind_down(now):
                    return None
            elif late := self._passed_deadline(now):
                self.record(late)
                save_stacks(self.tree.processes(), self._run)
                self._kill_all()
                return None
            elif self.outside.driver_hit:  # a frozen one would stay for ever
                to_each([each for each in self.tree.processes() if each.pid == self.tree.pid], psutil.Process.kill)
        self._read_journals()
        self.record(ev.Exited(pid=self.tree.pid, code=code))
        if code > 0 and launch.guard and launch.guard["writes"] and not kernel.abilities().listening:
            self._look_for_a_denial(Path(launch.output))
        if self.outside.driver_hit:
            to_each(self.tree.processes(), psutil.Process.resume)  # a worker that we froze could not notice the death
        if self.ends_with == "last":
            self._watch_the_rest(poll_seconds)
        elif self.ends_with == "first":
            self._cut_off_the_rest()
        elif self._end_at is None:
            self._end_leaks()
        self.tree.kill()
        return code

    def _watch_the_rest(self, poll_seconds: float) -> None:
        while self.tree.processes() and self._end_at is None and not self._passed_deadline(time.perf_counter()):
            time.sleep(poll_seconds)
            self._read_journals()
        self._read_journals()

    def _cut_off_the_rest(self) -> None:
        for process in self.tree.processes():
            self.record(ev.Leaked(pid=process.pid, command=command_line(process)))
        self.tree.kill()
        self._read_journals()

    def _passed_deadline(self, now: float) -> ev.TimedOut | None:
        if self._deadlines.passed(now):
            self._deadlines.forget_the_dead({process.pid for process in self.tree.processes()})
        return self._deadlines.passed(now)

    def _read_journals(self) -> None:
        events = self._tail.read()
        for event in events:
            self._deadlines.see(event)
            self.outside.see(event)
            if isinstance(event, ev.Enough):
                self._end_at = event.t
            elif isinstance(event, ListenerSought):
                Ledger(str(self._run)).answer(event.question, not is_foreign(self.tree.processes, event.place))
            elif isinstance(event, ev.Stopped) and self._end_at is None:
                self._end_at = event.t + _STOP_SECONDS
            elif isinstance(event, ev.Episode | ev.Counted) and self._steps_left is not None:
                self._steps_left -= event.steps
        if self._steps_left is not None and self._steps_left < 0 and self._end_at is None:
            self.record(ev.Stopped())
            self._owes_interrupt = True
            self._end_at = time.perf_counter() + (0 if sys.platform == "win32" else _STOP_SECONDS)
        if self._watcher:
            self._watcher(events)

    def _look_for_a_denial(self, output: Path) -> None:
        """Landlock alone leaves no trace of a refusal but the program's own complaint."""
        for line in read_text(output).splitlines():
            if os.strerror(errno.EACCES) in line:
                self.record(WriteDenied(line=line[:300]))
                return

    def _wind_down(self, now: float) -> bool:
        """A script that cannot be stopped from inside gets what Ctrl-C would send. True once all are ended."""
        assert self._end_at is not None
        if now >= self._end_at:
            self._kill_all()
            return True
        if self._owes_interrupt:
            self._owes_interrupt = False
            to_each(self.tree.processes(), lambda process: process.send_signal(signal.SIGINT))
        return False

    def _kill_all(self) -> None:
        self.tree.kill()
        self.tree.wait(1)

    def _end_leaks(self) -> None:
        start = time.monotonic()
        while left := self.tree.processes():
            waited = time.monotonic() - start
            if waited > _GRACE_SECONDS and (waited > _BUSY_GRACE_SECONDS or not any(map(_at_work, left))):
                for process in left:
                    self.record(ev.Leaked(pid=process.pid, command=command_line(process)))
                return
            time.sleep(min(0.005 + waited / 10, POLL_SECONDS))


def _at_work(process: psutil.Process) -> bool:
    """Windows calls every process that is not suspended running, so there the long grace always holds."""
    with suppress(psutil.Error):
        return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return True
