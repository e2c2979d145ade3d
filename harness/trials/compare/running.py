"""Run the twins of a comparison. A follower starts once its leader has ended, and reads the trace that it left."""

import math
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from faulty_envs.probes import records
from faulty_envs.probes.listeners.lockstep import trace
from harness.history import audit_archive
from harness.history import compare_events as ce
from harness.history import events as ev
from harness.history.audit_events import NetworkMade
from harness.history.audit_twins import TwinRequest, TwinSource
from harness.history.file_events import ConnectionStopped
from harness.history.model import History
from harness.history.probe_events import ProcessEnded
from harness.history.run_dir import TWINS, read_history
from harness.measures.compare.lanes import COMMAND, HASH_SEED, SIDE, UNTIL_UNEQUAL
from harness.runner import folders
from harness.runner.parallel import Abandoned
from harness.runner.scratch import Lessons
from harness.runner.script import Script, run_script, standard_probes
from harness.runner.supervisor import Watcher
from harness.trials.audit.turns import Turn, Turns
from harness.trials.compare.sides import Sides
from harness.trials.compare.traces import contents_of

#: How much a leader's envs may write before its first update: with a torch network, and with none.
_MOST_BYTES, _MOST_BYTES_WITHOUT_TORCH = 2**28, 2**22
_NOT_IDENTICAL = (ce.Unequal, ce.EnvUnmatched, ce.WeightUnmatched)
# For a twin that nobody needs to stop in the usual way. To abandon it would cost the next run its warm imports.
_GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.02  # twins are short, and each waits for the last


class RunningTwins(TwinSource):
    def __init__(self, sides: Sides, run: Path, watcher: Watcher | None) -> None:
        super().__init__()
        self._sides, self._folder, self._watcher = sides, run.resolve(), watcher
        self._pool = ThreadPoolExecutor(2)  # so a large model takes twice its memory at most
        self._started: dict[str, Future[History]] = {}
        self._lessons: dict[str, Lessons] = {}  # by role
        self._closed_at = math.inf
        self._turns = Turns()
        self._troubles_alone: set[str] = set()  # those that the script meets with no other twin beside it

    def start(self, role: str, request: TwinRequest) -> None:
        self._started[role] = self._pool.submit(self._run_twin, role, request)

    def history_of(self, role: str) -> History:
        while not wait([self._started[role]], 0.5).done:  # on Windows, an endless wait ignores Ctrl-C
            pass
        return self._started[role].result()

    def part_of(self, role: str, part: str) -> list[bytes]:
        return []

    def close(self) -> None:
        """End every twin that still runs."""
        self._closed_at = time.monotonic()
        self._pool.shutdown(cancel_futures=True)
        for role in self._started:
            shutil.rmtree(self._trace_of(role), ignore_errors=True)

    @property
    def _is_closed(self) -> bool:
        return self._closed_at < math.inf

    def _trace_of(self, role: str) -> Path:
        return self._folder / TWINS / role / records.FOLDER

    def _run_twin(self, role: str, request: TwinRequest) -> History:
        """A twin that meets trouble beside others is run again alone. If that helps, all later ones take turns."""
        for leader in filter(None, map(request.settings["lockstep"].get, ("follow", "follow_envs"))):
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
        settings = dict(request.settings)
        side, command, hash_seed = settings.pop(SIDE), settings.pop(COMMAND, None), settings.pop(HASH_SEED, None)
        until_unequal = settings.pop(UNTIL_UNEQUAL, False)
        job = self._sides.old if side == "old" else self._sides.new
        job = replace(job, scenario=replace(job.scenario, command=tuple(command))) if command else job
        folder = folders.new_twin(self._folder, role, job)
        recording, leads = self._trace_of(role), "lead" in settings["lockstep"]

        def attempt(script: Script) -> None:
            recording.mkdir()
            patience = _Patience(recording)

            def see(events: Sequence[ev.Event]) -> None:
                # It may have come to the other twin's port, and would try that again until its time is up.
                refused = {event.place for event in events if isinstance(event, ConnectionStopped)}
                is_settled = until_unequal and any(isinstance(event, _NOT_IDENTICAL) for event in events)
                is_settled = is_settled or self._is_closed
                if is_settled or patience.runs_out(events) or (turn.had_company and refused - self._troubles_alone):
                    script.supervisor.record(ev.Enough())

            probes = self._listeners(settings, side) | standard_probes(script.job.scenario)
            del probes["updates"]
            variables = {"PYTHONHASHSEED": str(hash_seed or 0)}  # a fork has its keeper's, which is 0
            script.start(probes, watcher=see, variables=variables, warm=not hash_seed, poll_seconds=_POLL_SECONDS)
            if leads:
                script.supervisor.record(contents_of(recording))

        # A follower must find the same old files as its leader did, whatever other twins have shown since.
        leader = settings["lockstep"].get("follow") or settings["lockstep"].get("follow_envs")
        lessons = self._lessons[leader] if leader else reduce(or_, list(self._lessons.values()), Lessons())
        self._lessons[role] = run_script(job, folder, attempt, lessons=lessons, watcher=self._see)
        if self._is_closed:  # it may have been cut short, and is no evidence
            raise Abandoned
        (folder / audit_archive.REQUEST).write_bytes(msgspec.json.encode(request))
        return read_history(folder)

    def _listeners(self, settings: dict[str, Any], side: str) -> dict[str, Any]:
        """With all that depends on this machine, or on the user's files."""
        edits, seeded = self._sides.edits, {"seed": self._sides.new.scenario.seed}
        listeners: dict[str, Any] = {"networks": {}, "no_jit": {}, "chance": {}} | settings
        listeners["chance"] = seeded | listeners["chance"]
        leaders = {key: role for key in ("follow", "follow_envs") if (role := settings["lockstep"].get(key))}
        listeners["lockstep"] = settings["lockstep"] | {key: str(self._trace_of(role)) for key, role in leaders.items()}
        if "own_chance" in listeners:
            listeners["own_chance"] = {"shared_lines": edits.shared_lines}
        if edits.to_trace[side] and "placebo" not in listeners:
            listeners["lines"] = {"files": edits.to_trace[side]}
        return listeners

    def _see(self, events: Sequence[ev.Event]) -> None:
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


class _Patience:
    """For a leader that never comes to an update."""

    def __init__(self, recording: Path) -> None:
        self._recording = recording
        self._has_network = self._learns = False

    def runs_out(self, events: Sequence[ev.Event]) -> bool:
        self._has_network |= any(isinstance(event, NetworkMade) for event in events)
        self._learns |= any(isinstance(event, ce.UpdateBegan) for event in events)
        most = _MOST_BYTES if self._has_network else _MOST_BYTES_WITHOUT_TORCH
        return not self._learns and trace.size(self._recording) > most
