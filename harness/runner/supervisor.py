"""Watch one run from outside: enforce its deadlines, resume a killed driver, and leave no process."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import psutil

from faulty_envs.journal import Journal
from harness.conformance.log_check import LogSnapshot, check_logs, read_logs
from harness.history import events as ev
from harness.history.run_dir import OUTPUT, TARGET_FILES, JournalTail
from harness.history.verdict import Verdict
from harness.runner.deadlines import Deadlines
from harness.runner.stacks import save_stacks
from harness.scenario.model import Scenario
from harness.system.launch import Launch, environment
from harness.system.processes import command_line
from harness.system.tree import Tree

#: Called several times a second with the new events. An exception from it ends the run.
Watcher = Callable[[Sequence[ev.Event]], None]

_POLL_SECONDS = 0.1
# How long a process may outlive the driver: at rest, and while it is still at work on its exit.
_GRACE_SECONDS, _BUSY_GRACE_SECONDS = 2.0, 10.0


class Supervisor:
    def __init__(self, scenario: Scenario, run: Path, watcher: Watcher | None) -> None:
        self._scenario, self._run, self._watcher = scenario, run, watcher
        self._tail = JournalTail(run)
        self._logs: LogSnapshot | None = None
        self._driver_hit = False

    def run(self, seconds: float, imports: list[str]) -> None:
        with ExitStack() as cleanup:
            self._journal = Journal(self._run)
            cleanup.callback(self._journal.close)
            self._tree = Tree.acquire()
            cleanup.callback(self._tree.release)
            self._record(ev.Launched())
            self._deadlines = Deadlines(self._scenario, time.perf_counter(), seconds)
            while self._run_driver(imports):
                pass
            self._record(ev.Ended())

    def _run_driver(self, imports: list[str]) -> bool:
        """True if the scenario killed it, so that another is due."""
        self._driver_hit = False
        self._tree.start(
            Launch(
                str(self._run / OUTPUT), environment(self._run), module="harness.runner.driver", imports=tuple(imports)
            )
        )
        while (code := self._tree.wait(_POLL_SECONDS)) is None:
            frozen = self._driver_hit  # since the last round, so it has had the time to die or to stop
            self._read_journals()
            if late := self._deadlines.passed(time.perf_counter()):
                self._record(late)
                save_stacks(self._tree.processes(), self._run)
                self._tree.kill()
                self._tree.wait(1)
                return False
            if frozen:
                self._to_all(psutil.Process.kill, only=self._tree.pid)
        self._read_journals()
        self._record(ev.Exited(pid=self._tree.pid, code=code))
        if self._driver_hit:
            self._to_all(psutil.Process.resume)  # a worker that we froze could not notice the death
        self._end_leaks()
        if self._scenario.kills_driver or "logs_kept" in self._scenario.expect.checks:
            self._read_logs()
        return self._driver_hit

    def _read_journals(self) -> None:
        events = self._tail.read()
        for event in events:
            self._deadlines.see(event)
            self._driver_hit |= isinstance(event, ev.Fault) and event.worker == 0
        if self._watcher:
            self._watcher(events)

    def _to_all(self, action: Callable[[psutil.Process], None], only: int | None = None) -> None:
        for process in self._tree.processes():
            if only in (None, process.pid):
                with suppress(psutil.Error):
                    action(process)

    def _end_leaks(self) -> None:
        start = time.monotonic()
        while left := self._tree.processes():
            waited = time.monotonic() - start
            if waited > _GRACE_SECONDS and (waited > _BUSY_GRACE_SECONDS or not any(map(_at_work, left))):
                for process in left:
                    self._record(ev.Leaked(pid=process.pid, command=command_line(process)))
                self._tree.kill()
                return
            time.sleep(min(0.005 + waited / 10, _POLL_SECONDS))

    def _read_logs(self) -> None:
        folder = self._run / TARGET_FILES
        finding = check_logs(folder, since=self._logs)
        self._logs = read_logs(folder)
        problems = (finding.reason, *finding.evidence) if finding.verdict is Verdict.FAIL else ()
        self._record(ev.LogsRead(rows=self._logs.counts, problems=problems))

    def _record(self, event: ev.Event) -> None:
        self._journal.write(msgspec.to_builtins(event))


def _at_work(process: psutil.Process) -> bool:
    """Windows calls every process that is not suspended running, so there the long grace always holds."""
    with suppress(psutil.Error):
        return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return True
