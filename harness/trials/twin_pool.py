"""Run the twins that a trial's measures ask for, side by side. The audit and `compare` are made of nothing else."""

import math
import shutil
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import msgspec

from faulty_envs.journal import Journal
from faulty_envs.probes import records
from faulty_envs.spec import FaultSpec
from harness.history import audit_archive
from harness.history import events as ev
from harness.history.audit_events import TwinProgress
from harness.history.audit_twins import TwinRequest, TwinSource
from harness.history.file_events import ConnectionStopped
from harness.history.model import History
from harness.history.probe_events import ProcessEnded
from harness.history.run_dir import OUTPUT, TWINS, read_history
from harness.measures import Measure, NoSubject, Unmeasurable
from harness.runner import folders
from harness.runner.parallel import Abandoned
from harness.runner.scratch import Lessons
from harness.runner.script import STARTED, Probes, Script, run_script
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.turns import Turn, Turns

#: Runs a twin's script with these probes, until it ends or the function says of its new events that it has done enough.
Start = Callable[[Probes, Callable[[Sequence[ev.Event]], bool]], None]

_POLL_SECONDS = 0.02  # a twin that has shown enough stands idle until it is seen to
# For a twin that nobody needs to stop in the usual way. To abandon it would cost the next run its warm imports.
_GRACE_SECONDS = 1.0


class TwinPool(TwinSource):
    def __init__(self, job: Job, run: Path, watcher: Watcher | None, at_once: int) -> None:
        super().__init__()
        self._job, self._folder, self._watcher = job, run.resolve(), watcher
        self._pool = ThreadPoolExecutor(at_once)
        self._started: dict[str, Future[History]] = {}
        self._lessons: dict[str, Lessons] = {}  # by role
        self._closed_at = math.inf
        self._turns = Turns()
        self._troubles_alone: set[str] = set()  # those that the script meets with no other twin beside it

    @abstractmethod
    def _play(self, role: str, request: TwinRequest, script: Script, start: Start) -> None:
        """Call `start` once."""

    def _job_for(self, request: TwinRequest) -> Job:
        return self._job

    def _leader_of(self, request: TwinRequest) -> str | None:
        """The role of a twin that must have ended first."""
        return None

    def _hash_seed_for(self, request: TwinRequest) -> int:
        """Sets of names must have one order in all twins, unless that is what differs."""
        return 0

    def _keep_recordings(self) -> None:
        """They are removed next."""

    def conduct(self, measures: Iterable[Measure[object]], output_of: str, *known: ev.Event) -> History:
        """The finished run's history. It remembers what was measured, so judging it does not measure again."""
        with closing(Journal(self._folder)) as journal:
            for event in (ev.Launched(), STARTED, *known):
                journal.write(msgspec.to_builtins(event), ev.encode)
            running = History(self._job.scenario, known)
            running.twin_source = self
            with closing(self):
                for measure in measures:
                    with suppress(NoSubject, Unmeasurable):
                        measure(running)
                self._keep_recordings()
            if (output := self._folder / TWINS / output_of / OUTPUT).exists():
                shutil.copyfile(output, self._folder / OUTPUT)
            journal.write(msgspec.to_builtins(ev.Ended()), ev.encode)
        finished = read_history(self._folder)
        finished.measured = running.measured
        return finished

    def start(self, role: str, request: TwinRequest) -> None:
        self._started[role] = self._pool.submit(self._run_twin, role, request)

    def history_of(self, role: str) -> History:
        while not wait([self._started[role]], 0.5).done:  # on Windows, an endless wait ignores Ctrl-C
            pass
        return self._started[role].result()

    def close(self) -> None:
        """End every twin that still runs."""
        self._closed_at = time.monotonic()
        self._pool.shutdown(cancel_futures=True)
        for role in self._started:
            shutil.rmtree(self._recording_of(role), ignore_errors=True)

    def _recording_of(self, role: str) -> Path:
        return self._folder / TWINS / role / records.FOLDER

    def _run_twin(self, role: str, request: TwinRequest) -> History:
        """A twin that meets trouble beside others is run again alone. If that helps, all later ones take turns."""
        if leader := self._leader_of(request):
            self.history_of(leader)
        with self._turns.take() as turn:
            history = self._run_once(role, request, turn)
            trouble = _trouble(history) - self._troubles_alone
        if not (trouble and turn.had_company):
            return history
        with self._turns.take(alone=True) as turn:
            shutil.rmtree(self._folder / TWINS / role)
            history = self._run_once(role, request, turn)
            self._troubles_alone |= _trouble(history)
            self._turns.one_at_a_time |= bool(trouble - self._troubles_alone)
        return history

    def _run_once(self, role: str, request: TwinRequest, turn: Turn) -> History:
        job, hash_seed = self._job_for(request), self._hash_seed_for(request)
        folder = folders.new_twin(self._folder, role, job)

        def attempt(script: Script) -> None:
            def start(probes: Probes, has_done_enough: Callable[[Sequence[ev.Event]], bool]) -> None:
                def see(events: Sequence[ev.Event]) -> None:
                    if has_done_enough(events) or self._is_closed or self._meets_another(events, turn):
                        script.supervisor.record(ev.Enough())

                how: dict[str, Any] = {"watcher": see, "poll_seconds": _POLL_SECONDS}
                # A fork has its keeper's hashes.
                script.start(probes, variables={"PYTHONHASHSEED": str(hash_seed)}, warm=not hash_seed, **how)

            self._recording_of(role).mkdir()
            self._play(role, request, script, start)

        # A follower must find the same old files as its leader did, whatever other twins have shown since.
        leader = self._leader_of(request)
        lessons = self._lessons[leader] if leader else reduce(or_, list(self._lessons.values()), Lessons())
        self._lessons[role] = run_script(job, folder, attempt, lessons=lessons, watcher=self._tell)
        if self._is_closed:  # it may have been cut short, and is no evidence
            raise Abandoned
        self._tell([TwinProgress(role=role, rows=None, learns=True, is_over=True)])
        (folder / audit_archive.REQUEST).write_bytes(msgspec.json.encode(request))
        return read_history(folder)

    @property
    def _is_closed(self) -> bool:
        return self._closed_at < math.inf

    def _meets_another(self, events: Sequence[ev.Event], turn: Turn) -> bool:
        """It may have come to the other twin's port, and would try that again until its time is up."""
        refused = {event.place for event in events if isinstance(event, ConnectionStopped)}
        return turn.had_company and bool(refused - self._troubles_alone)

    def _tell(self, events: Sequence[ev.Event]) -> None:
        if time.monotonic() > self._closed_at + _GRACE_SECONDS:
            raise Abandoned
        if self._watcher:
            self._watcher(events)


def _trouble(twin: History) -> set[str]:
    """The kinds of error that ended its processes, a bad exit, and the places that it could not reach."""
    refused = {refusal.place for refusal in twin.of(ConnectionStopped)}
    if twin.of(ev.Enough):
        return refused
    errors = {ended.errors[0].kind for ended in twin.of(ProcessEnded) if ended.errors}
    return refused | errors | {str(exited.code) for exited in twin.of(ev.Exited) if exited.code}


def refuse_what_twins_lack(job: Job, trial: str) -> None:
    """`trial` is as in "an audit"."""
    scenario = job.scenario
    if scenario.faults != FaultSpec():
        raise Unsupported(job.source, "faults", f"{trial} injects none; use trial: faults")
    if not scenario.twin:
        raise Unsupported(job.source, "twin", f"{trial} is made of twins; leave it out")
    if scenario.expect.min_return is not None:
        raise Unsupported(job.source, "expect.min_return", f"nothing is learnt in {trial}; use trial: faults")
    for key in scenario.options:
        raise Unsupported(job.source, f"options.{key}", "a script has no options; put them in its command")
