"""Run the twins that measures ask for, side by side, and keep what the measures read of their recordings."""

import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import msgspec

from faulty_envs.probes import records
from harness.history import audit_archive
from harness.history import events as ev
from harness.history.audit_events import NetworkMade, TwinProgress, WeightsWatched
from harness.history.audit_twins import TwinRequest, TwinSource
from harness.history.file_events import ConnectionStopped
from harness.history.model import History
from harness.history.probe_events import ProcessEnded, Update
from harness.history.run_dir import TWINS, read_history
from harness.runner import folders
from harness.runner.parallel import Abandoned
from harness.runner.scratch import Lessons
from harness.runner.script import Script, run_script, standard_probes
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job
from harness.trials.audit.turns import Turn, Turns

#: How many observations a script may take before its first gradient: with a torch network, and with none.
MOST_ROWS, MOST_ROWS_WITHOUT_TORCH = 300_000, 30_000
# Sets of names must have one order in all twins.
_VARIABLES = {"PYTHONHASHSEED": "0"}
_POLL_SECONDS = 0.02  # a twin that has shown enough stands idle until it is seen to
_MOST_AT_ONCE = 4  # each place pays for the imports


class RunningTwins(TwinSource):
    def __init__(self, job: Job, run: Path, watcher: Watcher | None) -> None:
        super().__init__()
        self._job, self._folder, self._watcher = job, run, watcher
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._pool = ThreadPoolExecutor(min(max(cores, 2), _MOST_AT_ONCE))
        self._started: dict[str, Future[History]] = {}
        self._parts_read: defaultdict[str, dict[str, list[bytes]]] = defaultdict(dict)  # by role, then by part
        self._lessons = Lessons()
        self._closed = threading.Event()
        self._turns = Turns()
        self._troubles_alone: set[str] = set()  # those that the script meets with no other twin beside it

    def start(self, role: str, request: TwinRequest) -> None:
        self._started[role] = self._pool.submit(self._run_twin, role, request)

    def history_of(self, role: str) -> History:
        while not wait([self._started[role]], 0.5).done:  # on Windows, an endless wait ignores Ctrl-C
            pass
        return self._started[role].result()

    def part_of(self, role: str, part: str) -> list[bytes]:
        self.history_of(role)
        files = sorted((self._folder / TWINS / role / records.FOLDER).glob(f"*{part}"))
        self._parts_read[role][part] = [path.read_bytes() for path in files]
        return self._parts_read[role][part]

    def keep_what_was_read(self) -> None:
        for role, parts in self._parts_read.items():
            audit_archive.write(self._folder / TWINS / role, parts)

    def close(self) -> None:
        """End every twin that still runs."""
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
        for role in self._started:
            shutil.rmtree(self._folder / TWINS / role / records.FOLDER, ignore_errors=True)

    def _run_twin(self, role: str, request: TwinRequest) -> History:
        """A twin that meets trouble beside others is run again alone. If that helps, all later ones take turns."""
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
        folder = folders.new_twin(self._folder, role, self._job).resolve()
        recording, settings = folder / records.FOLDER, request.settings

        def attempt(script: Script) -> None:
            recording.mkdir()
            scenario = script.job.scenario
            seeded = {"seed": scenario.seed}
            audit = {"networks": {}, "no_jit": {}, "chance": seeded, **settings, "tape": seeded | settings["tape"]}
            patience = _Patience(recording, request.most_rows)

            def see(events: Sequence[ev.Event]) -> None:
                # It may have come to the other twin's port, and would try that again until its time is up.
                refused = {event.place for event in events if isinstance(event, ConnectionStopped)}
                if patience.runs_out(events) or (turn.had_company and refused - self._troubles_alone):
                    script.supervisor.record(ev.Enough())
                self._see([TwinProgress(role=role, rows=patience.played, learns=patience.learns)])

            script.start(
                audit | standard_probes(scenario),
                watcher=see,
                variables=_VARIABLES,
                warm=True,
                poll_seconds=_POLL_SECONDS,
            )

        lessons = run_script(self._job, folder, attempt, lessons=self._lessons, watcher=self._see)
        self._lessons |= lessons
        self._see([TwinProgress(role=role, rows=0, learns=True, is_over=True)])
        (folder / audit_archive.REQUEST).write_bytes(msgspec.json.encode(request))
        return read_history(folder)

    def _see(self, events: Sequence[ev.Event]) -> None:
        if self._closed.is_set():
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
    """For a twin that does not stop itself."""

    def __init__(self, recording: Path, most_rows: int | None) -> None:
        self._recording, self._most_rows = recording, most_rows
        self._has_network = self.learns = False
        self.played = 0

    def runs_out(self, events: Sequence[ev.Event]) -> bool:
        self._has_network |= any(isinstance(event, NetworkMade) for event in events)
        self.learns |= any(isinstance(event, WeightsWatched | Update) for event in events)
        self.learns = self.learns or any(self._recording.glob(f"*{records.GRADIENTS}"))
        self.played = records.rows_played(self._recording)
        if self._most_rows:
            return self.played > self._most_rows
        return not self.learns and self.played > (MOST_ROWS if self._has_network else MOST_ROWS_WITHOUT_TORCH)
